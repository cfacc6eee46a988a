"""Letting FFmpeg verify servers by this system's certificates, wherever they are kept."""

import io
import re
import ssl
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import (
    HTTPBasicAuthHandler,
    HTTPCookieProcessor,
    HTTPPasswordMgrWithDefaultRealm,
    HTTPSHandler,
    Request,
    build_opener,
)

import av
import certifi
from av.container import InputContainer

_FFMPEGS_CERTIFICATES = Path("/etc/pki/tls/cert.pem")
"""The only place where PyAV's Linux build looks by itself, which is Red Hat's."""
_PLAYLIST_MARK = b"#EXTM3U"
_NAMED_PART = re.compile(r'^[^#\s].*\S|(?<=URI=")[^"]+', re.MULTILINE)


def open_url(url: str, options: dict[str, str], timeouts_s: tuple[float, float]) -> InputContainer:
    """The time-outs are for opening and for reading."""
    connect = partial(av.open, url, timeout=timeouts_s)
    if sys.platform != "linux":
        return connect(options=options)
    certificates = ssl.get_default_verify_paths().cafile or certifi.where()
    trusting = options | {"ca_file": certificates}
    if not url.lower().startswith("https:") or _FFMPEGS_CERTIFICATES.exists():
        return connect(options=trusting)
    # FFmpeg doesn't pass `ca_file` on to a playlist's segments, so Python fetches those.
    fetcher = _Fetcher(certificates, timeouts_s[0])
    if re.search(r"\.m3u8?$", url.partition("?")[0], re.IGNORECASE):
        return connect(options=options, io_open=fetcher.open)
    try:
        return connect(options=trusting)
    except av.FFmpegError as error:
        # This is how a playlist of any other name fails, for want of its segments.
        if isinstance(error, av.error.InvalidDataError) and fetcher.is_playlist(url):
            return connect(format="hls", options=options, io_open=fetcher.open)
        raise


class _Fetcher:
    def __init__(self, certificates: str, timeout_s: float) -> None:
        secure = HTTPSHandler(context=ssl.create_default_context(cafile=certificates))
        self._logins = HTTPPasswordMgrWithDefaultRealm()
        self._opener = build_opener(
            secure, HTTPBasicAuthHandler(self._logins), HTTPCookieProcessor()
        )
        self._certificates, self._timeout_s = certificates, timeout_s
        self._has_connected = False

    def is_playlist(self, url: str) -> bool:
        with closing(_Download(partial(self._request, url), None)) as download:
            return download.read(len(_PLAYLIST_MARK)) == _PLAYLIST_MARK

    def open(self, url: str, flags: int, options: dict[str, str]) -> "_Download | io.BytesIO":
        """Only the playlist's first failure is raised, since that would end all reading."""
        if url.startswith(("crypto+http:", "crypto+https:")):
            return self._decrypted(url, options)
        first = None if self._has_connected else self._request(url, 0)
        self._has_connected = True
        return _Download(partial(self._request, url), first)

    def _decrypted(self, url: str, options: dict[str, str]) -> io.BytesIO:
        """FFmpeg does this when it is given the segment alone, with the key in the options."""
        parts: list[bytes] = []
        options = options | {"ca_file": self._certificates}
        with (
            suppress(av.FFmpegError),
            av.open(url, format="data", options=options, timeout=self._timeout_s) as segment,
        ):
            parts.extend(map(bytes, segment.demux()))
        return io.BytesIO(b"".join(parts))

    def _request(self, url: str, start: int) -> Any:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https"):
                raise URLError("a playlist on the web may not name local files")
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            if parts.username:
                login = unquote(parts.username), unquote(parts.password or "")
                self._logins.add_password(None, urljoin(url, "/"), *login)
            request = Request(url, headers={"Range": f"bytes={start}-"} if start else {})
            response = self._opener.open(request, timeout=self._timeout_s)
            if response.url != url and response.peek().startswith(_PLAYLIST_MARK):
                with response:
                    return io.BytesIO(_with_whole_urls(response.read(), response.url))
            return response
        except URLError:
            raise
        # Their own words may quote the address.
        except (OSError, ValueError, HTTPException):
            raise URLError("no usable answer") from None


def _with_whole_urls(playlist: bytes, home: str) -> bytes:
    """FFmpeg is not told of a redirection, and would look for the parts beside the first URL."""
    return _NAMED_PART.sub(lambda name: urljoin(home, name[0]), playlist.decode()).encode()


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
