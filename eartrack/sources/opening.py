"""From what a user typed to an open source."""

import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from eartrack.sources.base import WHOLE, Source, Span
from eartrack.sources.camera import Camera, CameraMode
from eartrack.sources.live import LiveSource
from eartrack.sources.urls import is_url
from eartrack.sources.video import Video

Address = Path | CameraMode | str
"""A file, a camera or a URL."""


def parse_address(source: str | int | os.PathLike[str]) -> Address:
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal()):
        return CameraMode(int(source))
    if isinstance(source, str) and source.startswith("file://"):
        return Path(url2pathname(urlsplit(source).path))
    return source if isinstance(source, str) and is_url(source) else Path(source)


def open_source(address: Address, span: Span = WHOLE) -> Source:
    def connect() -> Source:
        return Camera(address) if isinstance(address, CameraMode) else Video(address, span)

    source = connect()
    return LiveSource(source, connect, span) if source.live else source
