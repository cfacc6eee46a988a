"""From what a user typed to an open source."""

import os
import re
from pathlib import Path
from urllib.request import url2pathname

from eartrack.core.urls import is_url, public_name
from eartrack.sources.base import WHOLE, Source, Span
from eartrack.sources.camera import Camera, CameraMode
from eartrack.sources.files import is_sequence
from eartrack.sources.live import LiveSource
from eartrack.sources.series import PictureSeries, is_series, numbered_files
from eartrack.sources.video import Video

Address = Path | CameraMode | str
"""A file, a camera or a URL."""


def parse_address(source: str | int | os.PathLike[str]) -> Address:
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal()):
        return CameraMode(int(source))
    if isinstance(source, str) and source.startswith("file://"):
        # Not `urlsplit`, which raises for a stray bracket before the path.
        return Path(url2pathname(re.sub(r"^file://([\w.-]*(?=/))?|[?#].*", "", source)))
    return source if isinstance(source, str) and is_url(source) else Path(source)


def name_of(address: Address) -> str:
    """As its source will be called. It is safe to show."""
    return address.name if isinstance(address, CameraMode) else public_name(address)


def files_of(address: Address) -> list[Path]:
    """Those that opening it would read."""
    if not isinstance(address, Path):
        return []
    if is_sequence(address):
        return [page.path for page in numbered_files(address).values()]
    return [address]


def open_file(path: Path, span: Span = WHOLE, threads: int | None = None) -> Video | PictureSeries:
    return PictureSeries(path, span) if is_series(path) else Video(path, span, threads)


def open_source(address: Address, span: Span = WHOLE, threads: int | None = None) -> Source:
    if isinstance(address, Path):
        return open_file(address, span, threads)

    def connect() -> Source:
        return Camera(address) if isinstance(address, CameraMode) else Video(address, span, threads)

    source = connect()
    return LiveSource(source, connect, span) if source.live else source
