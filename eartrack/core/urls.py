"""Names for URLs that are safe to show and to store.

A password can be anywhere in a URL: in the login, the path or the query, under any name. So a
public name keeps only what is known to be harmless, and ends in a tag that stands for the rest:

    rtsp://ann:pw@cam.local/live/KEY?channel=2&loginpas=pw
    rtsp://cam.local/live/***?channel=2&***#3f9a1c20
"""

import hmac
import os
import re
import secrets
from contextlib import suppress
from functools import cache

from eartrack.core.user_data import data_folder

_HIDDEN = "***"
_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.-]+):/+", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|\Z)", re.IGNORECASE)
_MISTYPED = re.compile(r"\w\w:/|:.*@|\?.*=|^[\w.-]+:\d+/|^\d+(\.\d+){3}[:/]", re.DOTALL)
"""What marks an address that has lost its scheme, or a slash."""
_USUAL_WORDS = (
    "amp|api|axis|bin|cam|camera|cgi|ch|channels?|flv|h264|h265|hls|index|live|m3u8|main|media|"
    "mjpe?g|mp4|playlist|preview|profile|realmonitor|sdp|stream|streaming|sub|subtype|ts|video"
)
_CHANNEL = r"(\d0\d|\d\d?)"
_HARMLESS_FOLDER = re.compile(
    rf"(({_USUAL_WORDS})({_CHANNEL}(?!\d))?[._-]?)*{_CHANNEL}?", re.IGNORECASE
)
_HARMLESS_PARAMETER = re.compile(rf"({_USUAL_WORDS})={_CHANNEL}", re.IGNORECASE)
_LONGEST_HARMLESS = 32
_TAG = re.compile(r"#[0-9a-f]{8}\Z")


def is_url(text: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", text) is not None


def is_address(name: object) -> bool:
    """Whether this is a URL, also a mistyped one or one made into a path, and not a file."""
    return bool(_MISTYPED.search(str(name))) and not os.path.lexists(str(name))


def public_name(name: object) -> str:
    """A file's name as it is; an address without anything that could be a secret."""
    text = str(name)
    if not is_address(text) or (_HIDDEN in text and _TAG.search(text)):
        return text
    scheme = _SCHEME.match(text)
    start, rest = (f"{scheme[1]}://", text[scheme.end() :]) if scheme else ("", text)
    # People leave "@", "/" and "#" unescaped in passwords, so the host may follow any "@".
    starts = [0, *(at.end() for at in re.finditer("@", rest))]
    hosts = [host for at in starts if (host := _HOST.match(rest, at))]
    if len(hosts) != 1:
        return f"{start}{_HIDDEN}#{_tag(rest)}"
    tail = rest[hosts[0].end() :]
    path, mark, query = tail.partition("?")
    kept = _kept(path, "/", _HARMLESS_FOLDER) + mark
    kept += _kept(query, "&", _HARMLESS_PARAMETER) if query else ""
    return start + hosts[0][0] + (kept if kept == tail else f"{kept}#{_tag(tail)}")


def _kept(text: str, separator: str, harmless: re.Pattern[str]) -> str:
    """The parts up to the first unknown one, since a password in that may run on into the next."""
    parts = text.split(separator)
    for position, part in enumerate(parts):
        if len(part) > _LONGEST_HARMLESS or not harmless.fullmatch(part):
            return separator.join([*parts[:position], _HIDDEN])
    return text


def _tag(hidden: str) -> str:
    return hmac.digest(_tag_key(), hidden.encode(errors="backslashreplace"), "sha256")[:4].hex()


@cache
def _tag_key() -> bytes:
    """Without a private key, whoever saw a tag could try passwords against it."""
    fresh = secrets.token_bytes()
    with suppress(OSError):
        file = data_folder() / "url-tag.key"
        with suppress(FileExistsError), file.open("xb") as new:
            new.write(fresh)
        return file.read_bytes() or fresh
    return fresh
