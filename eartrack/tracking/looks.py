"""How a head looks, coarsely enough to tell apart the few people in one scene and no more.

A look is 48 colours. It stays in memory while its head is followed, and is never stored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from eartrack.core import tuning
from eartrack.core.heads import Head, cos_and_sin, wrapped
from eartrack.core.results import Floats
from eartrack.imaging.views import Picture

_ROWS, _COLUMNS = 8, 6
_FLAT = 4.0
"""Added to the contrast, so that a blank patch's noise is not blown up."""


class Look(NamedTuple):
    colours: Floats
    """With brightness and contrast taken out, so that a change of exposure hardly shows."""
    yaw_deg: float

    def distance(self, other: "Look") -> float:
        return cv2.norm(self.colours, other.colours, cv2.NORM_L1) / self.colours.size

    def surprise(self, other: "Look") -> float:
        """The distance, less what a turn of the head explains."""
        turn_deg = min(abs(wrapped(self.yaw_deg - other.yaw_deg)), tuning.WHOLE_TURN_DEG)
        return self.distance(other) - tuning.TURNED_LOOK * turn_deg / tuning.WHOLE_TURN_DEG


def looks_of(picture: Picture, heads: Sequence[Head]) -> list[Look]:
    if not heads:
        return []
    places = []
    for head in heads:
        cos, sin = (term * head.box.size / (2 * _ROWS) for term in cos_and_sin(head.roll_deg))
        places.append((head.box.centre, (cos, -sin, sin, cos)))
    views = picture.views(places, 2 * _ROWS, 2 * _COLUMNS).reshape(-1, 2 * _COLUMNS, 3)
    cells = cv2.resize(views, None, fx=0.5, fy=0.5).reshape(len(heads), -1).astype(np.float64)
    looks = []
    for colours, head in zip(cells, heads, strict=True):
        mean, deviation = cv2.meanStdDev(colours)
        looks.append(Look((colours - mean.item()) / (deviation.item() + _FLAT), head.yaw_deg))
    return looks


class Gallery:
    """The last few distinct looks of one head."""

    def __init__(self, first: Look) -> None:
        self._distinct = [first]
        self._latest = first

    def surprise(self, look: Look) -> float:
        return min(look.surprise(known) for known in (self._latest, *self._distinct))

    def distance(self, look: Look) -> float:
        return min(look.distance(known) for known in (self._latest, *self._distinct))

    def add(self, look: Look) -> None:
        self._latest = look
        if all(look.distance(known) > tuning.NEW_LOOK for known in reversed(self._distinct)):
            self._distinct = [*self._distinct[1 - tuning.MOST_LOOKS :], look]
