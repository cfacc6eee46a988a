"""An ear's mask, its measurements, and keeping it steady in video."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.results import Ear, FrameResult

_GRID = (64, 96)
_MEMORY_S = 0.08
_FORGET_S = 0.6


def with_mask(ear: Ear, mask: NDArray[np.bool_]) -> Ear:
    moments = cv2.moments(mask.view(np.uint8), True)
    tilt = math.atan2(-2 * moments["mu11"], moments["mu02"] - moments["mu20"]) / 2
    return replace(
        ear, mask=mask, mask_area=int(moments["m00"]), tilt_deg=round(math.degrees(tilt), 1)
    )


class MaskSteadier:
    """Averages each track's shape over time, within its box, so that movement doesn't smear it."""

    def __init__(self) -> None:
        self._shapes: dict[int | None, tuple[float, NDArray[np.float32]]] = {}

    def update(self, result: FrameResult) -> FrameResult:
        """Fit each mask, which comes on the detector's box, to the smoothed box."""
        now = result.time_s
        self._shapes = {n: kept for n, kept in self._shapes.items() if now - kept[0] < _FORGET_S}
        return replace(result, ears=tuple(self._steady(ear, now) for ear in result.ears))

    def _steady(self, ear: Ear, time_s: float) -> Ear:
        seen_s, shape = self._shapes.get(ear.track_id, (0.0, None))
        if ear.mask is not None:
            fresh = np.asarray(cv2.resize(ear.mask.astype(np.float32), _GRID), np.float32)
            kept = math.exp((seen_s - time_s) / _MEMORY_S)
            shape = fresh if shape is None else fresh + np.float32(kept) * (shape - fresh)
            self._shapes[ear.track_id] = time_s, shape
        return ear if shape is None else with_mask(ear, cv2.resize(shape, ear.box.pixels[2:]) > 0.5)
