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
from urllib.error import URLError
from urllib.parse import unquote, urlsplit
from urllib.request import (
    HTTPBasicAuthHandler,
    HTTPPasswordMgrWithDefaultRealm,
    HTTPSHandler,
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
    return {}, _Fetcher(certificates, timeout_s).open


class _Fetcher:
    def __init__(self, certificates: str, timeout_s: float) -> None:
        secure = HTTPSHandler(context=ssl.create_default_context(cafile=certificates))
        self._logins = HTTPPasswordMgrWithDefaultRealm()
        self._opener = build_opener(secure, HTTPBasicAuthHandler(self._logins))
        self._timeout_s = timeout_s
        self._has_connected = False

    def open(self, url: str, *_: object) -> "_Download":
        """Only the playlist's first failure is raised, since that would end all reading."""
        first = None if self._has_connected else self._request(url, 0)
        self._has_connected = True
        return _Download(partial(self._request, url), first)

    def _request(self, url: str, start: int) -> Any:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https"):
                raise URLError("a playlist on the web may not name local files")
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            if parts.username:
                login = unquote(parts.username), unquote(parts.password or "")
                self._logins.add_password(None, url, *login)
            request = Request(url, headers={"Range": f"bytes={start}-"} if start else {})
            return self._opener.open(request, timeout=self._timeout_s)
        except URLError:
            raise
        # Their own words may quote the address.
        except (OSError, ValueError, HTTPException):
            raise URLError("no usable answer") from None


class _Download(io.RawIOBase):
    """A part that can't be fetched ends early, and FFmpeg then goes on to the next."""

    def __init__(self, request: Callable[[int], Any], response: Any) -> None:
        self._request, self._response = request, response
        self._position = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        content = b""
        with suppress(OSError, HTTPException):
            self._response = self._response or self._request(self._position)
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
