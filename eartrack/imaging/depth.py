"""Deep pictures as bytes. Cameras put 10 or 12 bits into 16, which would look black as they are."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Image

_BRIGHTEST_UNIT_FLOAT = 16
"""Floats up to this are taken to have white at 1, with highlights above it."""
_HOT_SHARE = 1e-4
"""So many of a sensor's pixels may be stuck at their highest."""


def white_level(pixels: NDArray[Any]) -> float:
    """The highest value of the fewest bits, from eight on, that hold all but a few hot pixels."""

    def hold(level: float) -> bool:
        return bool(np.count_nonzero(pixels > level) <= _HOT_SHARE * pixels.size)

    if pixels.dtype.kind == "f" and hold(_BRIGHTEST_UNIT_FLOAT):
        return 1
    bits = max(math.ceil(math.log2(min(max(float(np.nanmax(pixels)), 0), 2**32) + 1)), 8)
    while bits > 8 and hold(2 ** (bits - 1) - 1):
        bits -= 1
    return float(2**bits - 1)


def as_bgr_bytes(pixels: NDArray[Any], least_white: float = 0) -> Image:
    """From grey or BGR. A video gives its first frame's white, so that dim frames stay dim."""
    if pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / max(white_level(pixels), least_white))
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels  # type: ignore[return-value]
