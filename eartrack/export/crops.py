"""Ear crops, as PNG files."""

from pathlib import Path

import cv2
import numpy as np

from eartrack.core.columns import saved_box, saved_quality
from eartrack.core.results import Box, Ear, FrameResult, Image
from eartrack.export.best import BestPictures, earlier_best
from eartrack.export.picture_folder import PictureFolder, frame_name, frames_in, write_png

_MARGIN = 0.1
_SHARPNESS_SIZE = (48, 80)


class CropSink(PictureFolder):
    """`track-N-SIDE/FRAME.png` for each ear that was seen, or for the best of each track."""

    def __init__(self, folder: Path, *, sharpest_only: bool) -> None:
        super().__init__(folder)
        self._sharpest_only = sharpest_only
        self._best: dict[int | None, tuple[tuple[float, float], Path]] = {}

    def earlier_pictures(self) -> set[Path]:
        return {*frames_in(self.folder, "track-[0-9]*-*t/"), *earlier_best(self.folder)}

    def write(self, result: FrameResult) -> None:
        if result.image is None:
            return
        for ear in (ear for ear in result.ears if ear.seen):
            path = self.folder / _track_folder(ear) / frame_name(result.index)
            crop = crop_ear(result.image, ear)
            if not crop.size:
                continue  # Someone has typed a box that lies outside the picture.
            if not self._sharpest_only:
                write_png(path, crop)
                continue
            merit, (best, beaten) = _merit(ear, crop), self._best.get(ear.track_id, ((), None))
            if merit > best:
                write_png(path, crop)
                self._best[ear.track_id] = merit, path
                if beaten:
                    beaten.unlink(missing_ok=True)


class BestCropSink(CropSink):
    """`person-N-SIDE/FRAME.png` for the best few. An ear that is nobody's goes by its track."""

    def __init__(self, folder: Path, *, count: int) -> None:
        super().__init__(folder, sharpest_only=False)
        self._pictures = BestPictures(folder, count)

    def write(self, result: FrameResult) -> None:
        for ear in result.ears if result.image is not None else ():
            subfolder = person_folder(ear.person_id, ear) if ear.person_id else _track_folder(ear)
            path = self.folder / subfolder / frame_name(result.index)
            self._pictures.offer(path, self.source, result, ear)

    def finish(self) -> None:
        self._pictures.finish()
        super().finish()


def person_folder(person_id: int, ear: Ear) -> str:
    return f"person-{person_id:03}-{ear.side}"


def _track_folder(ear: Ear) -> str:
    return f"track-{ear.track_id:03}-{ear.side}"


def crop_ear(image: Image, ear: Ear) -> Image:
    """The ear with a small margin; or, if it has a mask, on a transparent background."""
    saved = saved_box(ear)
    margin = 0 if ear.mask is not None else 2 * _MARGIN * saved.size
    box = Box.around(*saved.centre, saved.width + margin, saved.height + margin)
    inside = box.within(Box(0, 0, image.shape[1], image.shape[0])) if margin else ear.box
    crop = image[inside.slices]
    if ear.mask is None:
        return crop
    # Cleared as well as hidden, so that the file holds nothing of the face.
    cleared: Image = np.dstack([crop, np.full_like(crop[..., 0], 255)]) * ear.mask[..., None]
    return cleared


def _merit(ear: Ear, crop: Image) -> tuple[float, float]:
    """Its quality. Ears with none, drawn or saved without it, come last and go by sharpness."""
    quality = saved_quality(ear)
    return (-1, _sharpness(crop)) if quality is None else (quality, 0)


def _sharpness(crop: Image) -> float:
    # At one size, so that a near ear beats a far one and fine noise counts for little.
    grey = cv2.cvtColor(crop[..., :3], cv2.COLOR_BGR2GRAY)
    sized = cv2.resize(grey, _SHARPNESS_SIZE, interpolation=cv2.INTER_AREA)
    return float(cv2.Laplacian(cv2.GaussianBlur(sized, (3, 3), 0), cv2.CV_32F).var())
