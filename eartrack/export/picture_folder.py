"""Outputs that are a folder of PNG files."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2

from eartrack.core.results import Image
from eartrack.formats.record import SourceFacts
from eartrack.formats.safe_files import naming_faults, unfinished_mark, write_whole
from eartrack.formats.sink import Sink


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


def write_png(path: Path, image: Image) -> None:
    write_whole(path, cv2.imencode(".png", image)[1].tobytes(), durable=False)
