"""Letting FFmpeg verify servers by this system's certificates, wherever they are kept."""

import io
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import (
    HTTPBasicAuthHandler,
    HTTPPasswordMgrWithDefaultRealm,
    HTTPSHandler,
    OpenerDirector,
    Request,
    build_opener,
)

import certifi

_FFMPEGS_CERTIFICATES = Path("/etc/pki/tls/cert.pem")
"""The only place where PyAV's Linux build looks by itself, which is Red Hat's."""


def trust_options(url: str, timeout_s: float) -> tuple[dict[str, str], Callable[..., Any] | None]:
    """FFmpeg's options for this URL, and a function for `io_open` if it needs one."""
    if sys.platform != "linux":
        return {}, None
    certificates = ssl.get_default_verify_paths().cafile or certifi.where()
    is_playlist = url.lower().startswith("https:") and ".m3u" in url.lower()
    if not is_playlist or _FFMPEGS_CERTIFICATES.exists():
        return {"ca_file": certificates}, None
    # FFmpeg doesn't pass `ca_file` on to a playlist's segments, so Python fetches those.
    handler = HTTPSHandler(context=ssl.create_default_context(cafile=certificates))
    logins = HTTPPasswordMgrWithDefaultRealm()
    opener = build_opener(handler, HTTPBasicAuthHandler(logins))
    one_by_one = {"http_persistent": "0", "http_multiple": "0"}
    return one_by_one, partial(_open_part, opener, logins, timeout_s)


def _open_part(
    opener: OpenerDirector, logins: Any, timeout_s: float, url: str, *_: object
) -> "_Download":
    return _Download(opener, logins, timeout_s, url)


class _Download(io.RawIOBase):
    """A part that can't be fetched ends early, and FFmpeg then goes on to the next."""

    def __init__(self, opener: OpenerDirector, logins: Any, timeout_s: float, url: str) -> None:
        self._opener, self._logins, self._timeout_s, self._url = opener, logins, timeout_s, url
        self._position = 0
        self._response: Any = None

    def read(self, size: int = -1) -> bytes:
        content = b""
        with suppress(OSError, ValueError, HTTPException):
            self._response = self._response or self._request()
            content = self._response.read(size)
        self._position += len(content)
        return content

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """For playlists of byte ranges. The length is not known."""
        if whence == io.SEEK_END:
            return -1
        position = offset + self._position * (whence == io.SEEK_CUR)
        if position != self._position:
            self.close()
            self._position = position
        return position

    def close(self) -> None:
        if self._response:
            self._response.close()
        self._response = None

    def _request(self) -> Any:
        parts = urlsplit(self._url)
        if parts.scheme not in ("http", "https"):
            raise ValueError("a playlist on the web may not name local files")
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        if parts.username:
            self._logins.add_password(
                None, url, unquote(parts.username), unquote(parts.password or "")
            )
        headers = {"Range": f"bytes={self._position}-"} if self._position else {}
        return self._opener.open(Request(url, headers=headers), timeout=self._timeout_s)
