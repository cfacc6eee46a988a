"""An ear's landmarks as they were found, and where they go once the ear has been corrected."""

from typing import NamedTuple

import numpy as np

from eartrack.core.results import LOBE, TOP, Box, Floats, Side

CURVES = (slice(0, 20), slice(20, 35), slice(35, 50), slice(50, 55))
"""Of the landmarks: the outline, the inner helix, the tragus with the concha, and the antihelix."""


class Shape(NamedTuple):
    """Landmarks, with the box and the side that they were found for."""

    box: Box
    side: Side
    points: Floats
    """NaN for any that is not known."""

    def fitted(self, box: Box, side: Side) -> Floats:
        """The points, mirrored for the other side, and moved and stretched as the box was."""
        points = self.points if side is self.side else _mirrored(self.points)
        if box == self.box:
            return points
        moved: Floats = (points - self.box.centre) * stretch_between(self.box, box) + box.centre
        return moved


def stretch_between(old: Box, new: Box) -> tuple[float, float]:
    return new.width / old.width if old.width else 1, new.height / old.height if old.height else 1


def upright_axes(points: Floats) -> Floats:
    """The rotation whose columns point across the ear, and from its top down to its lobe."""
    x, y = points[LOBE] - points[TOP]
    angle = np.arctan2(-x, y)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([(cos, -sin), (sin, cos)])


def _mirrored(points: Floats) -> Floats:
    """Front and back change places, within the same length and width."""
    across = upright_axes(points)[:, 0]
    places = points @ across
    mirrored: Floats = points + np.outer(np.nanmin(places) + np.nanmax(places) - 2 * places, across)
    return mirrored
