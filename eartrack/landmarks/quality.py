"""How good a picture of an ear is. Each part rises smoothly, so that any two can be ranked."""

import math
from collections.abc import Sequence

import cv2

from eartrack.core.results import Floats, Image, QualityParts
from eartrack.landmarks.config import BLUR, COVER

# The values at which each part is a half.
_HALF_BLUR = 1.5
"""In pixels of a 44 px ear. The folds of the inner ear have then begun to merge."""
_HALF_SIZE = 32
"""In pixels."""
_HALF_LIGHT = 55
"""Of 255."""
_HALF_ASPECT = 0.29
"""The outline's width over its length, which is about 0.5 from the side."""
_HALF_COVER = 0.27
"""The hidden share. On the validation photos it is 0.13 if mild, and 0.28 if severe."""
_BURNT_OUT = (245,) * 3, (255,) * 3


def parts_of(
    windows: Image, outputs: Floats, sizes: Sequence[float], aspects: list[float], inside: Floats
) -> list[QualityParts]:
    """From the network's windows and outputs, and each ear's share that is in its picture."""
    judged = outputs[:, [BLUR, COVER]].clip(-20, 20).tolist()
    return [
        QualityParts(
            sharpness=_rising(_HALF_BLUR / math.exp(blur), 2.5),
            size=_rising(size / _HALF_SIZE, 2.5),
            exposure=_exposure(window),
            squareness=_rising(aspect / _HALF_ASPECT, 4),
            uncovered=_rising(_HALF_COVER / (1 - share / (1 + math.exp(cover))), 2.5),
        )
        for window, (blur, cover), size, aspect, share in zip(
            windows, judged, sizes, aspects, inside.tolist(), strict=True
        )
    ]


def quality_of(parts: QualityParts) -> float:
    """A product, since no part can make up for another."""
    return math.prod(parts)


def _exposure(window: Image) -> float:
    """By the highlights of the brightest colour. The mean would count dark skin as poor light."""
    side = len(window)
    ear = window[side // 5 : -side // 5, side // 3 : -side // 3]
    means, deviations = cv2.meanStdDev(ear)
    burnt = cv2.mean(cv2.inRange(ear, *_BURNT_OUT))[0] / 255
    return _rising(float((means + 2 * deviations).max()) / _HALF_LIGHT, 3) * (1 - burnt)


def _rising(ratio: float, steepness: float) -> float:
    power = math.pow(ratio, steepness)
    return power / (1 + power)
