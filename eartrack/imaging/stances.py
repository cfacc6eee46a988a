"""Looking at ears as the networks know them best, and at those of several pictures at once."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from eartrack.core.heads import EAR_ASPECT, Point, cos_and_sin
from eartrack.core.results import UPRIGHT, Box, Image, Stance
from eartrack.imaging.octaves import Axes, Place
from eartrack.imaging.views import Picture

_PITCH = 2.0**20
"""Between a strip's slots, which is far more than any picture's width."""


class Viewable(Protocol):
    def views(self, places: Sequence[Place], height: int, width: int) -> Image: ...


class Slot(NamedTuple):
    """A picture, in coordinates where an ear of this stance is upright and of its usual width."""

    picture: Picture
    stance: Stance = UPRIGHT

    def from_picture(self, point: Point) -> Point:
        (x, y), (cos, sin) = point, cos_and_sin(self.stance.turn_deg)
        return (cos * x + sin * y) * self.stance.stretch, cos * y - sin * x

    def to_picture(self, point: Point) -> Point:
        x, y = point[0] / self.stance.stretch, point[1]
        cos, sin = cos_and_sin(self.stance.turn_deg)
        return cos * x - sin * y, sin * x + cos * y

    def place_in_picture(self, centre: Point, axes: Axes) -> Place:
        if self.stance == UPRIGHT:
            return centre, axes
        (xx, yx), (xy, yy) = self.to_picture(axes[::2]), self.to_picture(axes[1::2])
        return self.to_picture(centre), (xx, xy, yx, yy)

    def box_in_picture(self, box: Box) -> Box:
        """The bounds of the ellipse in this box, which fit an ear better than its corners' do."""
        if self.stance == UPRIGHT:
            return box
        (cos, sin), width = cos_and_sin(self.stance.turn_deg), box.width / self.stance.stretch
        across = math.hypot(width * cos, box.height * sin)
        down = math.hypot(width * sin, box.height * cos)
        return Box.around(*self.to_picture(box.centre), across, down)

    def box_from_picture(self, box: Box) -> Box:
        """The reverse. At 45° the bounds don't tell a shape, so it takes an ear's usual one."""
        if self.stance == UPRIGHT:
            return box
        height = math.hypot(box.width, box.height) / math.hypot(EAR_ASPECT / self.stance.stretch, 1)
        return Box.around(*self.from_picture(box.centre), EAR_ASPECT * height, height)


class Strip:
    """Slots side by side in one plane, so that the networks take all their windows in one batch.

    A call costs them more than a window does. No pixel is touched until a view is asked for.
    """

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = slots

    def row(self, position: int, box: Box) -> tuple[float, float, float, float]:
        """Centre x, centre y, width and height on the strip, of a box in one of its slots."""
        x, y = box.centre
        return x + position * _PITCH, y, box.width, box.height

    def box(self, box: Box) -> tuple[int, Box]:
        """The reverse, with the slot's position."""
        position = round(box.x / _PITCH)
        return position, Box(box.x - position * _PITCH, box.y, box.width, box.height)

    def views(self, places: Sequence[Place], height: int, width: int) -> Image:
        located = []
        for (x, y), axes in places:
            slot = self.slots[position := round(x / _PITCH)]
            located.append((slot.picture, slot.place_in_picture((x - position * _PITCH, y), axes)))
        views = [
            picture.views([place for _, place in some], height, width)
            for picture, some in groupby(located, lambda each: each[0])
        ]
        return views[0] if len(views) == 1 else np.concatenate(views)
