"""The best and distinct pictures of each ear, upright and at one size, and their list."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.columns import Cell, saved_points, saved_quality, saved_score, time_cell
from eartrack.core.results import Ear, FrameResult, Image
from eartrack.export.picture_folder import read_origin, write_png
from eartrack.formats.record import SourceFacts, printable
from eartrack.formats.safe_files import naming_faults
from eartrack.formats.sink import TextFile, as_text
from eartrack.imaging.upright import upright_ear

COLUMNS = ("file", "source", "frame", "time_s", "person_id", "track_id", "side", "rank", "quality")
_ORIGIN = "best"
_LEAST_SCORE = 0.5
"""A doubtful detection may be a sharp picture of something else."""
_MOMENT_S = 0.5
"""Only the best picture of each such stretch of a video is cut out and compared."""
_LEAST_GAP_S = _MOMENT_S / 2
"""Two pictures from either side of a stretch's end are still one moment."""
_THUMBNAIL = (24, 32)
_MOST_ALIKE = 0.95
"""The correlation of two thumbnails, above which they show the same view."""


class _Offer(NamedTuple):
    quality: float
    path: Path
    source: SourceFacts
    result: FrameResult
    ear: Ear


class _Picture(NamedTuple):
    quality: float
    path: Path
    time_s: float | None
    thumbnail: NDArray[np.float32]
    cells: list[Cell]
    """From `source` to `side`."""

    def is_like(self, other: "_Picture") -> bool:
        times = self.time_s, other.time_s
        if (
            times[0] is not None
            and times[1] is not None
            and abs(times[0] - times[1]) < _LEAST_GAP_S
        ):
            return True
        return float(self.thumbnail @ other.thumbnail) > _MOST_ALIKE


class BestPictures:
    """Pictures that share a subfolder compete. Each is written when it is among the best so far,
    and deleted when it no longer is, so that memory holds only thumbnails.
    """

    def __init__(self, folder: Path, count: int) -> None:
        self._folder, self._count = folder, count
        self._moment: object = None
        self._offers: dict[Path, _Offer] = {}
        self._kept: dict[Path, list[_Picture]] = defaultdict(list)
        """Best first, and with as many again in reserve: one picture can displace several."""

    def offer(self, path: Path, source: SourceFacts, result: FrameResult, ear: Ear) -> None:
        """`path` is where its picture would go. The result must carry its image."""
        quality = saved_quality(ear)
        if quality is None or ear.landmarks is None or saved_score(ear) < _LEAST_SCORE:
            return
        moment = source.name, result.index if source.rate is None else result.time_s // _MOMENT_S
        if moment != self._moment:
            self._settle()
            self._moment = moment
        rival = self._offers.get(path.parent)
        if not rival or quality > rival.quality:
            self._offers[path.parent] = _Offer(quality, path, source, result, ear)

    def finish(self) -> None:
        self._settle()
        with closing(TextFile(list_path(self._folder), COLUMNS)) as listing:
            for _, kept in sorted(self._kept.items()):
                _delete(kept[self._count :])
                listing.append_rows(
                    [self._name_of(picture), *picture.cells, rank, picture.quality]
                    for rank, picture in enumerate(kept[: self._count], 1)
                )
            listing.finish()

    def _settle(self) -> None:
        offers, self._offers = self._offers, {}
        for subfolder, offer in offers.items():
            self._consider(offer, self._kept[subfolder])

    def _consider(self, offer: _Offer, kept: list[_Picture]) -> None:
        quality, path, source, result, ear = offer
        room = 2 * self._count
        if len(kept) == room and quality <= kept[-1].quality:
            return
        assert result.image is not None and ear.landmarks is not None
        cut = upright_ear(result.image, saved_points(ear.landmarks))
        time_s = time_cell(result, source.rate is None)
        cells = as_text(source.name), result.index, time_s, ear.person_id, ear.track_id, ear.side
        new = _Picture(quality, path, time_s, _thumbnail(cut), list(cells))
        if any(old.quality >= quality and old.is_like(new) for old in kept):
            return
        write_png(path, cut, _ORIGIN)
        _delete([old for old in kept if old.is_like(new)])
        others = [old for old in kept if not old.is_like(new)]
        kept[:] = sorted([*others, new], key=lambda picture: -picture.quality)
        _delete(kept[room:])
        del kept[room:]

    def _name_of(self, picture: _Picture) -> str:
        return as_text(printable(picture.path.relative_to(self._folder).as_posix()))


def list_path(folder: Path) -> Path:
    return folder / "best.csv"


def earlier_best(folder: Path) -> list[Path]:
    """An earlier run's best pictures and their list, but not those of a run into a subfolder."""
    pictures = [picture for picture in _candidates(folder) if read_origin(picture) == _ORIGIN]
    return [*pictures, list_path(folder)] if pictures and list_path(folder).is_file() else pictures


def _candidates(folder: Path) -> Iterator[Path]:
    for place, subfolders, names in folder.walk():
        subfolders[:] = [
            name for name in subfolders if not os.path.lexists(list_path(place / name))
        ]
        if place.name.endswith(("-left", "-right")):
            yield from (place / name for name in names if name.endswith(".png"))


def _delete(pictures: list[_Picture]) -> None:
    for picture in pictures:
        with naming_faults(picture.path):
            picture.path.unlink(missing_ok=True)


def _thumbnail(cut: Image) -> NDArray[np.float32]:
    """Of length 1 and mean 0, so that neither light nor contrast tells two views apart."""
    grey = cv2.cvtColor(cut, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    small -= small.mean()
    return small / np.float32(np.linalg.norm(small) + 1e-6)
