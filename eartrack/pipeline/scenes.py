"""Noticing cuts from one scene to another."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.results import Image

Thumbnail = NDArray[np.float32]

_CUT_CHANGE = 10.0
_CUT_JUMP = 3.0
_CUT_LIKENESS = 0.75


def thumbnail(image: Image) -> Thumbnail:
    sampled = cv2.resize(image, (96, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32)


class CutFinder:
    def __init__(self) -> None:
        self._previous: Thumbnail | None = None
        self._usual_change: float | None = None

    def is_cut(self, image: Image) -> bool:
        """Whether this frame changes far more than those before it, and not only in brightness."""
        previous, current = self._previous, thumbnail(image)
        self._previous = current
        if previous is None:
            return False
        change = cv2.norm(current, previous, cv2.NORM_L1) / current.size
        usual = change if self._usual_change is None else self._usual_change
        self._usual_change = (usual + change) / 2
        if change < max(_CUT_CHANGE, _CUT_JUMP * usual):
            return False
        return (
            float(cv2.matchTemplate(current, previous, cv2.TM_CCOEFF_NORMED)[0, 0]) < _CUT_LIKENESS
        )
