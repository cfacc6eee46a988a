"""Telling whether a place still looks as it did, at a small part of a network's cost."""

import cv2
import numpy as np

from eartrack.core.results import Box
from eartrack.imaging.planes import Plane
from eartrack.imaging.views import Picture

_ROWS, _COLUMNS = 16, 12


def patch_at(picture: Picture, box: Box) -> Plane:
    """Samples of the brightness in a box, with their mean and their contrast taken out."""
    axes = box.width / _COLUMNS, 0, 0, box.height / _ROWS
    samples = picture.grey_samples((box.centre, axes), _ROWS, _COLUMNS).astype(np.float32).ravel()
    samples -= cv2.mean(samples)[0]
    return samples / (cv2.norm(samples) or 1)


def likeness(patch: Plane, other: Plane) -> float:
    """Their correlation: 1 if they are the same, and 0 if they are unrelated or blank."""
    return float(patch.dot(other))


class Stillness[Key]:
    """Remembers how places looked when a network last judged them."""

    def __init__(self, least_likeness: float) -> None:
        self._least_likeness = least_likeness
        self._noted: dict[Key, tuple[Box, Plane]] = {}

    def note(self, key: Key, picture: Picture, box: Box) -> None:
        self._noted[key] = box, patch_at(picture, box)

    def holds(self, key: Key, picture: Picture) -> bool:
        """Whether the place that was noted under this key looks the same in this picture."""
        if key not in self._noted:
            return False
        box, patch = self._noted[key]
        return likeness(patch, patch_at(picture, box)) >= self._least_likeness

    def clear(self) -> None:
        self._noted.clear()
