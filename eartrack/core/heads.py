"""A head's pose, and where its ears are."""

import math
from typing import NamedTuple

from eartrack.core.results import Box, Side

Point = tuple[float, float]

# Fitted to the training photos by `python -m benchmarks.heads --only anatomy`.
_ACROSS = (0.37, 0.14, -0.16)
"""A left ear's distance right of the head's centre, in widths. These multiply the yaw's cosine,
its sine, and their product."""
EAR_DOWN = 0.075
"""Its distance below the centre, in heights."""
_SPREAD = 0.055
"""The usual error of both."""
EAR_SHARE = 0.22
"""An ear's usual size, as a share of its head's."""
EAR_ASPECT = 0.55
"""Its usual width over its height."""
_HIDDEN = -0.77
"""The far ear of a head that is turned 50° from the front or the back can't be seen."""
_TURN_STEP_DEG = 45.0
"""The networks cope with half of this, and most heads are then looked at with no turn at all."""


class Head(NamedTuple):
    box: Box
    """As it would be if the head were turned upright about its centre. It may reach beyond the
    picture's edge."""
    roll_deg: float
    """How far the head is turned clockwise from upright, from -180 to 180."""
    yaw_deg: float
    """0 faces the camera, 90 shows it the left ear, -90 the right, and ±180 the back."""
    score: float = 0.0
    """From 0 to 1."""
    mirrored: bool = False
    """The picture is a mirror image. The yaw and the sides are still the person's own."""

    @property
    def turn_deg(self) -> float:
        """The turn at which to look for its ears."""
        return _TURN_STEP_DEG * round(self.roll_deg / _TURN_STEP_DEG) % 360

    def offset_of(self, point: Point) -> Point:
        """From the centre along the head's own axes, in its widths and heights."""
        (x, y), (cos, sin) = self.box.centre, cos_and_sin(self.roll_deg)
        across, down = point[0] - x, point[1] - y
        return (
            (cos * across + sin * down) / self.box.width,
            (cos * down - sin * across) / self.box.height,
        )

    def point_at(self, offset: Point) -> Point:
        """The reverse of `offset_of`."""
        (x, y), (cos, sin) = self.box.centre, cos_and_sin(self.roll_deg)
        across, down = offset[0] * self.box.width, offset[1] * self.box.height
        return x + cos * across - sin * down, y + sin * across + cos * down

    def usual_offset(self, side: Side) -> Point:
        """Where most heads in this pose have that ear, whether it shows or not."""
        cos, sin = cos_and_sin(self.yaw_deg if side is Side.LEFT else -self.yaw_deg)
        across = _ACROSS[0] * cos + _ACROSS[1] * sin + _ACROSS[2] * cos * sin
        return (across if (side is Side.LEFT) != self.mirrored else -across), EAR_DOWN

    def misfit(self, side: Side, point: Point) -> float:
        """How far a point is from that place, in usual errors."""
        return math.dist(self.offset_of(point), self.usual_offset(side)) / _SPREAD

    def can_show(self, side: Side) -> bool:
        return facing(self.yaw_deg, side) > _HIDDEN


def facing(yaw_deg: float, side: Side) -> float:
    """1 if this side of a head faces the camera, 0 if it is edge-on, and -1 if it faces away."""
    return math.sin(math.radians(yaw_deg if side is Side.LEFT else -yaw_deg))


def cos_and_sin(degrees: float) -> Point:
    radians = math.radians(degrees)
    return math.cos(radians), math.sin(radians)


def wrapped(degrees: float) -> float:
    """The same angle, from -180 to 180."""
    return (degrees + 180) % 360 - 180
