"""The values that every stage speaks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Height × width × 3, in BGR order."""

Floats = NDArray[np.float64]


class Side(StrEnum):
    """The person's own side: a head facing image-left shows its left ear."""

    LEFT = "left"
    RIGHT = "right"

    @property
    def opposite(self) -> "Side":
        return Side.RIGHT if self is Side.LEFT else Side.LEFT


class State(StrEnum):
    DETECTED = "detected"
    PREDICTED = "predicted"


class PlaceState(StrEnum):
    SEEN = "seen"
    ESTIMATED = "estimated"


class Box(NamedTuple):
    """A rectangle from its top-left corner, in pixels of the picture as a player shows it."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre_x: float, centre_y: float, width: float, height: float) -> "Box":
        return cls(centre_x - width / 2, centre_y - height / 2, width, height)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def size(self) -> float:
        """The longer side, which stays about the same when a head turns or tilts."""
        return max(self.width, self.height)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def pixels(self) -> tuple[int, int, int, int]:
        """Left, top, width and height in whole pixels, and at least one of them."""
        left, top = int(self.x + 0.499), int(self.y + 0.499)
        right, bottom = int(self.x + self.width + 0.499), int(self.y + self.height + 0.499)
        return (
            min(left, right - 1),
            min(top, bottom - 1),
            max(right - left, 1),
            max(bottom - top, 1),
        )

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of those pixels, which are also the ones that a mask covers."""
        left, top, width, height = self.pixels
        return slice(top, top + height), slice(left, left + width)

    def within(self, other: "Box") -> "Box":
        """The part of this box inside another; of no area if they don't meet."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(right - x, 0.0), max(bottom - y, 0.0))

    def overlaps(self, other: "Box") -> bool:
        """Whether most of the smaller one lies within the other."""
        if self.x >= other.x + other.width or other.x >= self.x + self.width:
            return False  # Most pairs end here, which matters in a crowd.
        return self.within(other).area > 0.5 * min(self.area, other.area)

    def iou(self, other: "Box") -> float:
        shared = self.within(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0


class Stance(NamedTuple):
    turn_deg: float = 0.0
    """The clockwise roll that is undone."""
    stretch: float = 1.0
    """How many times wider the picture is then made."""


UPRIGHT = Stance()

LANDMARKS = 55
"""The points of the iBUG ear scheme: 0–19 the outline from the front of the helix round to the
lobe, 20–34 the inner helix, 35–38 the tragus, 39–49 the concha, and 50–54 the upper antihelix."""
TOP, LOBE, TRAGUS = 3, 17, 37


class QualityParts(NamedTuple):
    """What makes a picture of an ear good. Each is from 0 to 1, and 1 is best."""

    sharpness: float
    size: float
    exposure: float
    squareness: float
    """How squarely the ear faces the camera."""
    uncovered: float
    """How little of it is behind hair or anything else, or beyond the picture's edge."""


@dataclass(frozen=True, slots=True)
class Ear:
    """One ear in one picture."""

    box: Box
    side: Side
    score: float | None
    """From 0 to 1; None when predicted."""
    track_id: int | None = None
    """From 1 in each source, in order of appearance; None in a still."""
    state: State = State.DETECTED
    raw_box: Box | None = None
    """The detector's box before smoothing; None when predicted."""
    mask: NDArray[np.bool_] | None = field(default=None, hash=False)
    """The ear's pixels within its box; None from a detector that gives boxes only."""
    mask_area: int | None = None
    """The number of those pixels."""
    tilt_deg: float | None = None
    """How far its long axis is turned clockwise from upright, from -90 to 90: its mask's, or with
    no mask its outline's."""
    corrected: bool = False
    """True if a person changed or drew it."""
    drawn: bool = False
    """True if a person put a box where the detector saw nothing. It has no score."""
    person_id: int | None = None
    """Whose it is: from 1 in each source or still. None for an ear with no head round it."""
    head_yaw_deg: float | None = None
    """That person's `yaw_deg`."""
    landmarks: Floats | None = field(default=None, hash=False, repr=False)
    """The x and y of each of the `LANDMARKS`, in the picture's pixels."""
    quality: float | None = None
    """How good a picture of the ear this is, from 0 to 1; None when it was not detected."""
    quality_parts: QualityParts | None = field(default=None, compare=False)
    """What the quality is made of. They are not saved."""
    stance: Stance = field(default=UPRIGHT, compare=False, repr=False)
    """How the networks look at it. It is not saved."""

    def __eq__(self, other: object) -> bool:
        """Written out, since `==` on two masks gives an array and not a verdict."""
        if not isinstance(other, Ear):
            return NotImplemented
        names = (each.name for each in fields(self) if each.compare)
        return all(_are_equal(getattr(self, name), getattr(other, name)) for name in names)

    @property
    def seen(self) -> bool:
        """By the detector or by a person, and not just predicted."""
        return self.score is not None or self.drawn

    @property
    def strength(self) -> float:
        """The score, with 0 for an ear that has none."""
        return self.score or 0.0


def _are_equal(first: object, second: object) -> bool:
    """Landmarks that a file does not give are NaN, and an ear must still equal itself."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return np.ndarray not in (type(first), type(second)) and first == second


class EarPlace(NamedTuple):
    """An ear's centre, in pixels: where it was seen, or where its head says that it is."""

    x: float
    y: float
    state: PlaceState = PlaceState.ESTIMATED


@dataclass(frozen=True, slots=True)
class Person:
    """One person's head in one picture, whether an ear shows or not."""

    person_id: int
    """From 1 in each source or still, in order of appearance."""
    head: Box
    """As it would be if the head were turned upright about its centre. It may reach beyond the
    picture's edge."""
    yaw_deg: float
    """0 faces the camera, 90 shows it the left ear, -90 the right, and 180 the back of the head."""
    roll_deg: float
    """How far the head is turned clockwise from upright, from -180 to 180."""
    left: EarPlace
    right: EarPlace

    def with_ears(self, ears: Iterable[Ear]) -> "Person":
        """With the places of its own among these ears. Any other place is kept, as an estimate."""
        places = {Side.LEFT: EarPlace(*self.left[:2]), Side.RIGHT: EarPlace(*self.right[:2])}
        for ear in ears:
            if ear.person_id == self.person_id:
                state = PlaceState.SEEN if ear.seen else PlaceState.ESTIMATED
                places[ear.side] = EarPlace(*ear.box.centre, state)
        return Person(self.person_id, self.head, self.yaw_deg, self.roll_deg, *places.values())


@dataclass(frozen=True, slots=True)
class FrameResult:
    """The ears and the people in one frame of a video."""

    index: int
    time_s: float
    ears: tuple[Ear, ...] = ()
    skipped: bool = False
    """True for a live frame that was not analysed, because a newer one had arrived."""
    wall_time: datetime | None = None
    """When a live frame was captured; None for a file that is not eartrack's recording."""
    image: Image | None = field(default=None, compare=False, repr=False)
    """The frame's picture, if that was asked for and the frame was analysed."""
    people: tuple[Person, ...] = ()
    """Everyone whose head shows, by number."""
