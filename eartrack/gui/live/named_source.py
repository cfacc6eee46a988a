"""A camera or stream on the operator's desk, and what may be remembered of it."""

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from eartrack.core.file_names import numbered
from eartrack.core.urls import is_url, public_name
from eartrack.sources.camera import CameraMode

MOST_SOURCES = 4
LONGEST_NAME = 40
LiveAddress = CameraMode | str

_HIDDEN = "***"
_SCHEMES = re.compile(r"https?|rtsps?|rtmp[est]*|s?rtp|srt|rist|tcp|tls|udp|udplite|mms[ht]|ftp")
_NEED_A_PORT = ("rtp", "srtp", "srt", "rist", "tcp", "tls", "udp", "udplite")
"""These have no usual port. They can also listen, and then need no host."""


class NamedSource(msgspec.Struct, frozen=True):
    number: Annotated[int, msgspec.Meta(ge=1, le=MOST_SOURCES)]
    """Its place on the desk, and its number in OSC. Removing another source doesn't change it."""
    name: str
    address: LiveAddress
    mirrored: bool = False
    lacks_secret: bool = False
    """A part of its URL was not stored, so it can't connect until that is typed again."""

    def less_secrets(self) -> "NamedSource":
        if isinstance(self.address, CameraMode) or public_name(self.address) == self.address:
            return self
        # The tag that ends a public name would only be in the way of whoever completes it.
        public = public_name(self.address).partition("#")[0]
        return msgspec.structs.replace(self, address=public, lacks_secret=True)

    def is_at(self, address: LiveAddress) -> bool:
        if isinstance(address, CameraMode) and isinstance(self.address, CameraMode):
            return address.number == self.address.number
        return address == self.address


def usual_name(address: LiveAddress, others: Sequence[NamedSource]) -> str:
    """One that none of the others has."""
    if isinstance(address, CameraMode):
        wanted = f"Camera {address.number}"
    else:
        host = re.search(r"://(\[[^]]+\]|[\w.-]+)", public_name(address))
        wanted = host[1][: LONGEST_NAME - 3] if host else "Stream"
    return next(name for name in numbered(wanted, " #") if not name_problem(name, others))


def name_problem(name: str, others: Sequence[NamedSource]) -> str | None:
    if "://" in name:
        return "A name can't be an address, since it is stored and put in the names of files."
    if any(other.name.casefold() == name.casefold() for other in others):
        return f"Another source is called {name}."
    return None


def address_problem(address: LiveAddress, others: Sequence[NamedSource]) -> str | None:
    """Why it can't be used, as far as that shows without connecting. It never repeats a URL."""
    if same := next((other for other in others if other.is_at(address)), None):
        return f"That source is already open, as {same.name}."
    return _url_problem(address) if isinstance(address, str) else None


def _url_problem(url: str) -> str | None:
    if not is_url(url):
        return "An address starts with its protocol, such as rtsp:// or http://."
    scheme = url.partition(":")[0]
    if scheme.lower() == "file":
        return "That is a file. Open it with File > Open video."
    if not _SCHEMES.fullmatch(scheme):
        return "Unknown protocol. Use rtsp, http, https, rtmp, srt, udp or tcp, in small letters."
    if _HIDDEN in url:
        return f"Replace {_HIDDEN} with the part of the address that was not stored."
    if re.search(r"\s", url):
        return "An address can't hold a space. Write it as %20."
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return (
            "The host or port is not valid; a port is a number up to 65535. "
            "In a password, write / ? # [ ] as %2F %3F %23 %5B %5D."
        )
    if scheme in _NEED_A_PORT:
        return None if port else f"Give a port, as in {scheme}://192.168.1.20:5000."
    return None if host else f"Give the camera's host name or IP address after {scheme}://."
