"""Noticing cuts from one scene to another."""

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core import tuning
from eartrack.core.results import Image
from eartrack.imaging.planes import Plane, Planes

Thumbnail = NDArray[np.float32]


def _thumbnail(pixels: Image | Planes) -> Thumbnail:
    if isinstance(pixels, Planes):
        stored = pixels.colouring.applied([_shrunk(plane) for plane in pixels.yuv])
        return pixels.turn.upright(stored).astype(np.float32)
    return _shrunk(pixels).astype(np.float32)


def _shrunk(image: Plane) -> Plane:
    # Each halving averages four samples, and costs less than `INTER_AREA`.
    sampled = cv2.resize(image, (96, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.resize(sampled, (48, 48)), (24, 24))


class CutFinder:
    def __init__(self) -> None:
        self._previous: Thumbnail | None = None
        self._usual_change: float | None = None

    def is_cut(self, pixels: Image | Planes) -> bool:
        """Whether this frame changes far more than those before it, and not only in brightness."""
        previous, current = self._previous, _thumbnail(pixels)
        self._previous = current
        if previous is None:
            return False
        change = cv2.norm(current, previous, cv2.NORM_L1) / current.size
        usual = change if self._usual_change is None else self._usual_change
        self._usual_change = (usual + change) / 2
        if change < max(tuning.CUT_CHANGE, tuning.CUT_JUMP * usual):
            return False
        return (
            float(cv2.matchTemplate(current, previous, cv2.TM_CCOEFF_NORMED)[0, 0])
            < tuning.CUT_LIKENESS
        )
