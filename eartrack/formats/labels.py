"""Labelled photos, whatever format they came in."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eartrack.core.errors import DatasetError
from eartrack.core.results import LANDMARKS, Box, Floats, Side
from eartrack.sources.stills import read_image


@dataclass(frozen=True, slots=True)
class Label:
    box: Box
    side: Side | None
    """None where the side is unknown."""
    unsure: bool = False
    """Counts neither as an ear nor as background."""
    yaw_deg: float | None = None
    """For a head, where it is known: 0 faces the camera, and 90 shows it the left ear."""
    landmarks: Floats | None = field(default=None, compare=False)
    """An ear's 55 points, with NaN for any that is not labelled."""
    covered: float | None = None
    """The share of an ear that is hidden, where it is known."""


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path
    folder: Path
    labels: tuple[Label, ...]
    subject: str
    """Photos of one subject stay on one side of the validation split."""

    mask: Path | None = None
    """A picture of the same size that is not 0 on ears."""

    def is_held_out(self, share: float) -> bool:
        """Whether it is in the validation split, which depends on no seed and no other photo."""
        return zlib.crc32(self.subject.encode()) % 1000 < share * 1000


def side_named(name: str, where: object) -> Side | None:
    """The side of a class called "left_ear", "Right ear", "ear-left", "ears" and so on."""
    words = re.findall(r"left|right|ears?|[a-z]+", name.lower())
    sides = [Side(word) for word in words if word in tuple(Side)]
    if not words or len(sides) > 1 or not set(words) <= {*Side, "ear", "ears"}:
        raise DatasetError(f"{where} has the class {name!r}; use left_ear, right_ear or ear")
    return sides[0] if sides else None


def landmarks_from(terms: ArrayLike, per_point: int) -> Floats | None:
    """From each keypoint's x, y and perhaps visibility. Other schemes than iBUG's give None."""
    rows = np.array(terms, np.float64)
    if rows.size != LANDMARKS * per_point or per_point < 2:
        return None
    rows = rows.reshape(LANDMARKS, per_point)
    is_labelled = (rows[:, 2] > 0 if per_point > 2 else rows.any(axis=1))[:, None]
    is_labelled &= np.isfinite(rows).all(axis=1, keepdims=True)
    return np.where(is_labelled, rows[:, :2], np.nan) if is_labelled.any() else None


def subject_of(name: str) -> str:
    """Roboflow's altered copies of one photo share what comes before ".rf." in their names."""
    return name.split(".rf.")[0]


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f"{file}: is not UTF-8 text; save it as that") from error


def read_mask(photo: Photo, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    assert photo.mask
    mask = read_image(photo.mask)
    if mask.shape[:2] != shape[:2]:
        raise DatasetError(f"{photo.mask}: is not the same size as {photo.path.name}")
    return np.asarray(mask.any(axis=2))
