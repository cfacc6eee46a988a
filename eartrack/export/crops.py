"""Ear crops and masks, as PNG files."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.results import Box, Ear, FrameResult, Image, State
from eartrack.formats.record import SourceFacts
from eartrack.formats.safe_files import naming_faults, write_whole
from eartrack.formats.sink import Sink

_MARGIN = 0.1
_SHARPNESS_SIZE = (48, 80)


class CropSink(Sink):
    """`track-N-SIDE/FRAME.png` for each detection, or for the sharpest of each track."""

    needs_pictures = True

    def __init__(self, folder: Path, *, sharpest_only: bool) -> None:
        self._folder = folder
        self._sharpest_only = sharpest_only
        self._best: dict[int | None, tuple[float, Path]] = {}

    def begin(self, source: SourceFacts) -> None:
        _clear_frames(self._folder, "track-[0-9]*-*t/")

    def write(self, result: FrameResult, image: Image | None) -> None:
        if image is None:
            return
        for ear in result.ears:
            if ear.state is State.PREDICTED and not ear.corrected:
                continue
            path = self._folder / f"track-{ear.track_id:03}-{ear.side}" / f"{result.index:06}.png"
            crop = crop_ear(image, ear)
            if not self._sharpest_only:
                write_png(path, crop)
                continue
            sharpness, (best, beaten) = _sharpness(crop), self._best.get(ear.track_id, (-1, None))
            if sharpness > best:
                write_png(path, crop)
                self._best[ear.track_id] = sharpness, path
                if beaten:
                    beaten.unlink(missing_ok=True)


class MaskSink(Sink):
    """`FRAME.png` for each analysed frame."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        _clear_frames(self._folder)

    def write(self, result: FrameResult, image: Image | None) -> None:
        if not result.skipped:
            mask = paint_masks(result.ears, self.source.width, self.source.height)
            write_png(self._folder / f"{result.index:06}.png", mask)


def _clear_frames(folder: Path, below: str = "") -> None:
    """When overwriting, an earlier run's pictures would otherwise pass for this one's."""
    with naming_faults(folder):
        for old in list(folder.glob(f"{below}{'[0-9]' * 6}.png")):
            old.unlink()


def paint_masks(ears: Iterable[Ear], width: int, height: int) -> Image:
    """A whole picture's mask: 255 on ears and 0 elsewhere."""
    canvas = np.zeros((height, width), np.uint8)
    for ear in ears:
        if ear.mask is not None:
            canvas[ear.box.slices][ear.mask] = 255
    return canvas


def crop_ear(image: Image, ear: Ear) -> Image:
    """The ear with a small margin; or, if it has a mask, on a transparent background."""
    margin = 0 if ear.mask is not None else 2 * _MARGIN * ear.box.size
    box = Box.around(*ear.box.centre, ear.box.width + margin, ear.box.height + margin)
    inside = box.within(Box(0, 0, image.shape[1], image.shape[0])) if margin else ear.box
    crop = image[inside.slices]
    if ear.mask is None:
        return crop
    # Cleared as well as hidden, so that the file holds nothing of the face.
    return np.dstack([crop, np.full_like(crop[..., 0], 255)]) * ear.mask[..., None]


def write_png(path: Path, image: Image) -> None:
    write_whole(path, cv2.imencode(".png", image)[1].tobytes(), durable=False)


def _sharpness(crop: Image) -> float:
    # At one size, so that a near ear beats a far one and fine noise counts for little.
    grey = cv2.cvtColor(crop[..., :3], cv2.COLOR_BGR2GRAY)
    sized = cv2.resize(grey, _SHARPNESS_SIZE, interpolation=cv2.INTER_AREA)
    return float(cv2.Laplacian(cv2.GaussianBlur(sized, (3, 3), 0), cv2.CV_32F).var())
