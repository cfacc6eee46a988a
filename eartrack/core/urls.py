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
_MISTYPED_SCHEME = r"(https?|rtmps?|rtsps?|rtp|srt|tcp|udp)[:;/]+"
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|\Z)", re.IGNORECASE)
_SCHEME_OR_LOGIN = re.compile(r"\w\w:/|:.*@", re.DOTALL)
_QUERY_OR_HOST = re.compile(
    r"""
    \?.*= | /.*\? | @.*/
    | (^[\s:]*(//)? | @) (localhost | \d+(\.\d+){3} | \[\w*:[\w:.]+\] | [\w.-]+:\d+) [:/?#]
    | @(localhost | \d+(\.\d+){3} | [\w.-]+:\d+)\Z
    | ^[\s:]*(//)? ([\w-]+\.)+[a-z]{2,}[/?]
    | ^\s*"""
    + _MISTYPED_SCHEME,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
"""What else marks an address that has lost its scheme, though a new file could be named so too."""
_USUAL_WORDS = (
    "amp|api|axis|bin|cam|camera|cgi|ch|channels?|flv|h264|h265|hls|index|live|m3u8|main|media|"
    "mjpe?g|mp4|playlist|preview|profile|realmonitor|sdp|stream|streaming|sub|subtype|ts|video"
)
_CHANNEL = r"(\d0\d|\d\d?)"
_HARMLESS_FOLDER = re.compile(
    rf"(({_USUAL_WORDS})({_CHANNEL}(?!\d))?[._-]?)*{_CHANNEL}?", re.IGNORECASE
)
_HARMLESS_PARAMETER = re.compile(rf"({_USUAL_WORDS})={_CHANNEL}", re.IGNORECASE)
_LONGEST_HARMLESS, _LONGEST_PATH = 32, 4096
_TAG = re.compile(r"#[0-9a-f]{8}\Z")


def is_url(text: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", text) is not None


def is_address(name: object, *, surely: bool = False) -> bool:
    """Whether this is a URL, also a mistyped one or one made into a path, and not a file."""
    text = str(name)
    marks = [_SCHEME_OR_LOGIN] if surely else [_SCHEME_OR_LOGIN, _QUERY_OR_HOST]
    if not any(mark.search(text) for mark in marks) or os.path.lexists(text):
        return False
    # A folder that exists may be called anything.
    ends = (slash.end() for slash in re.finditer(r"[/\\]+", text[:_LONGEST_PATH]))
    known = max((end for end in ends if _is_local_folder(text[:end])), default=0)
    return any(mark.search(text[known:]) for mark in marks)


def _is_local_folder(name: str) -> bool:
    # Asking about a name that starts with two slashes would make Windows contact that machine.
    return not name.startswith("//") and os.path.lexists(name)


def public_name(name: object) -> str:
    """A file's name as it is; an address without anything that could be a secret."""
    text = str(name)
    if not is_address(text):
        return text
    # A public name is its own public name.
    untagged = _TAG.sub("", text)
    if untagged != text and _HIDDEN in untagged and _split_off_secrets(untagged)[0] == untagged:
        return text
    shown, hidden = _split_off_secrets(text)
    return shown if hidden is None else f"{shown}#{_tag(hidden)}"


def _split_off_secrets(text: str) -> tuple[str, str | None]:
    """What may be shown, and what its tag must stand for, if it needs one."""
    if scheme := _SCHEME.match(text):
        start, rest = f"{scheme[1]}://", text[scheme.end() :]
    else:
        rest = re.sub(rf"(?i)\A\s*({_MISTYPED_SCHEME}|:?//)?", "", text)
        start = text.removesuffix(rest)
    # People leave "@", "/" and "#" unescaped in passwords, so the host may follow any "@".
    starts = [0, *(at.end() for at in re.finditer("@", rest))]
    hosts = [host for at in starts if (host := _HOST.match(rest, at))]
    if len(hosts) != 1:
        return start + _HIDDEN, rest
    tail = rest[hosts[0].end() :]
    path, mark, query = tail.partition("?")
    kept = _kept(path, "/", _HARMLESS_FOLDER) + mark
    kept += _kept(query, "&", _HARMLESS_PARAMETER) if query else ""
    return start + hosts[0][0] + kept, None if kept == tail else tail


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
