"""An ear's mask, its measurements, and keeping it steady in video."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Box, Ear, FrameResult

_GRID = (64, 96)
"""Width and height of a track's mean shape: finer than the SegNet's view of the ear."""
_MEMORY_S = 0.12
"""The mean's time constant: a few frames, which stops flicker and still keeps up with a turn."""
_FORGET_S = 5 * _MEMORY_S
"""By then an old shape would weigh under 1%."""


def with_mask(ear: Ear, mask: NDArray[np.bool_]) -> Ear:
    moments = cv2.moments(mask.view(np.uint8), True)
    tilt = math.atan2(-2 * moments["mu11"], moments["mu02"] - moments["mu20"]) / 2
    return replace(
        ear, mask=mask, mask_area=int(moments["m00"]), tilt_deg=round(math.degrees(tilt), 1)
    )


def resample(grid: NDArray[np.float32], area: Box, wanted: Box) -> NDArray[np.float32]:
    """Values that span `area` of a picture, at the whole pixels of `wanted`."""
    left, top, width, height = wanted.pixels
    across, down = grid.shape[1] / area.width, grid.shape[0] / area.height
    shift_x, shift_y = (left + 0.5 - area.x) * across - 0.5, (top + 0.5 - area.y) * down - 0.5
    to_grid = np.array([(across, 0, shift_x), (0, down, shift_y)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    values = cv2.warpAffine(grid, to_grid, (width, height), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(values, np.float32)


class MaskSteadier:
    """Averages each track's shape over time, within its box, so that movement doesn't smear it."""

    def __init__(self) -> None:
        self._shapes: dict[int | None, tuple[float, NDArray[np.float32]]] = {}

    def update(self, result: FrameResult) -> FrameResult:
        """Fit each mask, which comes on the detector's box, to the smoothed box."""
        if not self._shapes and all(ear.mask is None for ear in result.ears):
            return result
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
        return ear if shape is None else with_mask(ear, resample(shape, ear.box, ear.box) > 0.5)
