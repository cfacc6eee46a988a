"""Estimating where a hidden ear is."""

import math
from collections.abc import Iterable

from eartrack.core import tuning
from eartrack.core.heads import Head, Point, wrapped
from eartrack.core.results import Ear, EarPlace, Person, Side

_LEARNING = 0.2
"""The weight of each new sighting. The last ones before an ear is hidden are the worst."""


class Anatomy:
    """How one person's ears lie on their head, against how most people's do."""

    def __init__(self) -> None:
        self._quirks: dict[Side, tuple[Point, float]] = {}
        """Each ear's offset from its usual place when it was lately seen, and the yaw then."""

    def person(self, number: int, head: Head, ears: Iterable[Ear]) -> Person:
        """Learns from those of the ears that are this person's, and estimates the others."""
        own = [ear for ear in ears if ear.person_id == number]
        for ear in (ear for ear in own if ear.seen):
            (x, y), (usual_x, usual_y) = head.offset_of(ear.box.centre), head.usual_offset(ear.side)
            across, down = x - usual_x, y - usual_y
            (old_across, old_down), _ = self._quirks.get(ear.side, ((across, down), 0))
            quirk = (
                old_across + _LEARNING * (across - old_across),
                old_down + _LEARNING * (down - old_down),
            )
            self._quirks[ear.side] = quirk, head.yaw_deg
        left, right = (EarPlace(*self.place(head, side)) for side in Side)
        return Person(number, head.box, head.yaw_deg, head.roll_deg, left, right).with_ears(own)

    def place(self, head: Head, side: Side) -> Point:
        x, y = head.usual_offset(side)
        if side in self._quirks:
            (across, down), yaw_deg = self._quirks[side]
            # An ear's height holds from any angle, but its place across only from a similar one.
            likeness = math.exp(-abs(wrapped(head.yaw_deg - yaw_deg)) / tuning.WHOLE_TURN_DEG)
            x, y = x + likeness * across, y + down
        elif side.opposite in self._quirks:
            (_, down), _ = self._quirks[side.opposite]
            y += down / 2  # The other half may be an error in the roll, which works the other way.
        return head.point_at((x, y))
