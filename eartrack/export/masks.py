"""Whole pictures' masks, as PNG files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from eartrack.core.results import Ear, FrameResult, Image
from eartrack.export.picture_folder import PictureFolder, frame_name, frames_in, write_png


class MaskSink(PictureFolder):
    """`FRAME.png` for each analysed frame."""

    def earlier_pictures(self) -> list[Path]:
        return frames_in(self.folder)

    def write(self, result: FrameResult) -> None:
        if not result.skipped:
            mask = paint_masks(result.ears, self.source.width, self.source.height)
            write_png(self.folder / frame_name(result.index), mask)


def paint_masks(ears: Iterable[Ear], width: int, height: int) -> Image:
    """A whole picture's mask: 255 on ears and 0 elsewhere."""
    canvas = np.zeros((height, width), np.uint8)
    for ear in ears:
        if ear.mask is not None:
            canvas[ear.box.slices][ear.mask] = 255
    return canvas
