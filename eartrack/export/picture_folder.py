"""Outputs that are a folder of PNG files."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2
from PIL.PngImagePlugin import putchunk

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.formats.record import SourceFacts
from eartrack.formats.safe_files import naming_faults, unfinished_mark, write_whole
from eartrack.formats.sink import Sink
from eartrack.sources.stills import naming_damage, open_picture

_ORIGIN = "eartrack origin"
_HEADER_BYTES = 33
"""A PNG's signature and first chunk."""


class PictureFolder(Sink):
    """Holds a file that says so until it is finished."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._is_begun = False

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        if self._is_begun:
            return
        self._is_begun = True
        with naming_faults(self.folder):
            unfinished_mark(self.folder).touch()
            # When overwriting, an earlier run's pictures would otherwise pass for this one's.
            earlier = list(self.earlier_pictures())
            for picture in earlier:
                picture.unlink()
        for emptied in {picture.parent for picture in earlier} - {self.folder}:
            with suppress(OSError):
                emptied.rmdir()

    def earlier_pictures(self) -> Iterable[Path]:
        """The files in the folder that bear names which this output gives."""
        return ()

    def finish(self) -> None:
        with naming_faults(self.folder):
            unfinished_mark(self.folder).unlink(missing_ok=True)


def frame_name(index: int) -> str:
    return f"{index:06}.png"


def frames_in(folder: Path, below: str = "") -> list[Path]:
    named = folder.glob(below + "[0-9]" * 6 + "*")
    return [file for file in named if re.fullmatch(r"\d+\.png(\.partial)?", file.name)]


def write_png(path: Path, image: Image, origin: str | None = None) -> None:
    """`read_origin` gives the `origin` back."""
    png, note = cv2.imencode(".png", image)[1].tobytes(), io.BytesIO()
    if origin:
        putchunk(note, b"tEXt", f"{_ORIGIN}\0{origin}".encode("ascii"))
    write_whole(path, png[:_HEADER_BYTES] + note.getvalue() + png[_HEADER_BYTES:], durable=False)


def read_origin(path: Path) -> str:
    """Empty for a file that was written without one, or by another program."""
    with suppress(SourceError), naming_damage(path), open_picture(path) as picture:
        return str(picture.info.get(_ORIGIN, ""))
    return ""
