"""Measuring an ear by its outline."""

import math

from eartrack.core.results import Floats

OUTLINE = slice(20)


def axes_of(landmarks: Floats) -> tuple[list[float], list[float]]:
    """For each ear's points: its long axis's clockwise tilt, and its width over its length."""
    outlines = landmarks[:, OUTLINE]
    centred = outlines - outlines.mean(axis=1, keepdims=True)
    tilts, aspects = [], []
    # In plain Python: with an ear or two, NumPy's calls would cost more than the sums.
    for (xx, xy), (_, yy) in (centred.swapaxes(1, 2) @ centred).tolist():
        mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        tilts.append(round(math.degrees(math.atan2(-2 * xy, yy - xx)) / 2, 1))
        aspects.append(math.sqrt(max(mean - spread, 0) / (mean + spread + 1e-9)))
    return tilts, aspects
