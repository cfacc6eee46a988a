"""Opening a file or a URL in FFmpeg."""

import errno
from pathlib import Path
from typing import Any
from urllib.error import URLError

import av
from av.container import InputContainer

from eartrack.core.errors import SourceError
from eartrack.core.settings import MAX_PIXELS
from eartrack.core.urls import public_name
from eartrack.sources.files import require_content
from eartrack.sources.https import open_url

TIMEOUT_S = 5.0
_SEGMENT_TIMEOUT_S = 30.0
"""A live playlist is silent until its next segment is complete."""
SEGMENTED = {"hls", "dash"}
_LIMIT = {"max_pixels": str(MAX_PIXELS)}
_STREAMING = {
    "rtsp_flags": "prefer_tcp",
    "analyzeduration": "500000",
    # FFmpeg can abort the process if a playlist's segment fails on a connection that it reuses.
    "http_persistent": "0",
    "http_multiple": "0",
}
_CAMERA = {"fpsprobesize": "5"}
"""Frames that arrive while FFmpeg guesses the rate are stale when it ends, and get skipped."""


def open_container(address: Path | str) -> InputContainer:
    """Open a file, or a URL given as text."""
    try:
        if isinstance(address, Path):
            require_content(address)
            # Absolute, so that a colon in a name is not taken for a protocol.
            return av.open(str(address.absolute()), options=_LIMIT)
        container = _open_url(address, TIMEOUT_S)
        if container.format.name in SEGMENTED and not container.duration:
            container.close()
            return _open_url(address, _SEGMENT_TIMEOUT_S)
        return container
    except (av.FFmpegError, UnicodeError, URLError) as error:
        cause = _cause(error, str(address))
    # Raised out here, so that it holds no link to FFmpeg's error, which repeats the address.
    raise SourceError(f"{public_name(address)}: {cause}")


def _open_url(url: str, read_timeout_s: float) -> InputContainer:
    camera = _CAMERA if url.lower().startswith("rtsp") else {}
    return open_url(url, _LIMIT | _STREAMING | camera, (TIMEOUT_S, read_timeout_s))


def _cause(error: Any, address: str) -> str:
    if isinstance(error, URLError):
        return str(error.reason)
    if isinstance(error, UnicodeError):
        return "its name is not valid text"
    if isinstance(error, av.error.InvalidDataError | av.error.EOFError):
        return "damaged, or not a video"
    if isinstance(error, av.error.ExitError):
        return f"no answer within {TIMEOUT_S:g} s"
    if error.errno == errno.EIO and address.lower().startswith("https:"):
        return f"{error.strerror}; the host may be unknown, or its certificate not trusted"
    return str(error.strerror)
