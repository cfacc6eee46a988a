"""Results as a table, with a row for each ear and one for each frame that has none.

`EAR_FIELDS` drives the CSV and its reader, JSON Lines, pandas and the review's tables. A new
column takes an attribute of `Ear`, an entry there, and a row in docs/formats.md.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eartrack.core.results import (
    LOBE,
    TOP,
    TRAGUS,
    Box,
    Ear,
    EarPlace,
    Floats,
    FrameResult,
    Person,
    Side,
    State,
)

Cell = str | int | float | None
SKIPPED = "skipped"
"""The `state` of a live frame that was not analysed."""
NAMED_POINTS = {"top": TOP, "lobe": LOBE, "tragus": TRAGUS}
"""The landmarks that have columns."""
NAMED_TERMS = np.array([2 * point + axis for point in NAMED_POINTS.values() for axis in (0, 1)])
"""Where those columns lie in the flattened landmarks."""
POINT_SCALE = 100
"""Every place is saved to a hundredth of a pixel."""
_ANGLE_SCALE, _SHARE_SCALE = 10, 10_000


@dataclass(frozen=True, slots=True)
class Field:
    """An attribute of `Ear`, and the columns that hold it."""

    attribute: str
    kind: type[Any]
    """`int`, `float`, `bool`, an enumeration of texts, a named tuple of floats, or an array."""
    scale: int = 1
    """Floats are rounded to one part in this."""
    parts: tuple[str, ...] = ()
    """The columns of a named tuple, or of the landmarks' `NAMED_TERMS`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.parts or (self.attribute,)

    def cells(self, value: Any) -> list[Cell]:
        if value is None:
            return [None] * len(self.columns)
        if self.parts:
            parts = value.take(NAMED_TERMS).tolist() if self.kind is np.ndarray else value
            return [*_rounded(parts, self.scale)]
        if self.kind is float:
            return [*_rounded((value,), self.scale)]
        return [str(value) if isinstance(value, str) else int(value)]


BOX = Field("box", Box, POINT_SCALE, Box._fields)
POINTS = Field(
    "landmarks",
    np.ndarray,
    POINT_SCALE,
    tuple(f"{name}_{axis}" for name in NAMED_POINTS for axis in "xy"),
)
EAR_FIELDS = (
    Field("track_id", int),
    Field("side", Side),
    BOX,
    Field("score", float, _SHARE_SCALE),
    Field("state", State),
    Field("raw_box", Box, POINT_SCALE, tuple(f"raw_{name}" for name in Box._fields)),
    Field("corrected", bool),
    Field("mask_area", int),
    Field("tilt_deg", float, _ANGLE_SCALE),
    Field("person_id", int),
    Field("head_yaw_deg", float, _ANGLE_SCALE),
    Field("quality", float, _SHARE_SCALE),
    POINTS,
)
EAR_COLUMNS = tuple(column for field in EAR_FIELDS for column in field.columns)
# Columns are only ever added at the end, so those of later fields follow `wall_time`.
_WALL_TIME_AT = EAR_COLUMNS.index("tilt_deg") + 1
COLUMNS = (
    *("source", "frame", "time_s"),
    *(*EAR_COLUMNS[:_WALL_TIME_AT], "wall_time", *EAR_COLUMNS[_WALL_TIME_AT:]),
)
PERSON_COLUMNS = (
    *("person_id", "name", *(f"head_{name}" for name in Box._fields), "yaw_deg", "roll_deg"),
    *(f"{side}_{name}" for side in Side for name in EarPlace._fields),
)
PERSON_TERMS = 11
"""How many numbers `person_terms` gives."""


def ear_cells(ear: Ear) -> list[Cell]:
    """In the order of `EAR_COLUMNS`, with None for an empty cell."""
    return [cell for field in EAR_FIELDS for cell in field.cells(getattr(ear, field.attribute))]


def people_cells(result: FrameResult) -> Iterator[list[Cell]]:
    """Each person's, in the order of `PERSON_COLUMNS`. Nobody has a name."""
    for person in saved_people(result):
        number, *pose, left_x, left_y, right_x, right_y = person_terms(person)
        left, right = str(person.left.state), str(person.right.state)
        yield [number, None, *pose, left_x, left_y, left, right_x, right_y, right]


def person_terms(person: Person) -> list[float]:
    """All that is stored of a person. Which of their ears were seen follows from the ears."""
    return [
        person.person_id,
        *_rounded(person.head, POINT_SCALE),
        *_rounded((person.yaw_deg, person.roll_deg), _ANGLE_SCALE),
        *_rounded((*person.left[:2], *person.right[:2]), POINT_SCALE),
    ]


def person_from(terms: Sequence[float], ears: Iterable[Ear]) -> Person:
    """The reverse, given the ears in the same frame."""
    number, x, y, width, height, yaw, roll, left_x, left_y, right_x, right_y = terms
    places = EarPlace(left_x, left_y), EarPlace(right_x, right_y)
    return Person(int(number), Box(x, y, width, height), yaw, roll, *places).with_ears(ears)


def time_cell(result: FrameResult, still: bool) -> float | None:
    return None if still else result.time_s


def wall_time_cell(result: FrameResult) -> str | None:
    return result.wall_time.isoformat(timespec="milliseconds") if result.wall_time else None


def rows_of(source: str, result: FrameResult, *, still: bool = False) -> Iterator[list[Cell]]:
    """In the order of `COLUMNS`."""
    start = source, result.index, time_cell(result, still)
    wall_time = wall_time_cell(result)
    for cells in [ear_cells(ear) for ear in result.ears] or [_no_ear(result)]:
        yield [*start, *cells[:_WALL_TIME_AT], wall_time, *cells[_WALL_TIME_AT:]]


def rounded_box(box: Box) -> Box:
    return Box(*_rounded(box, POINT_SCALE))


def saved_box(ear: Ear) -> Box:
    """Rounded as in the CSV, so that an output is the same when it is made from that."""
    return rounded_box(ear.box)


def saved_points(landmarks: Floats) -> Floats:
    """The same for landmarks."""
    # Adding zero turns -0.0 into 0.0.
    return np.rint(landmarks * POINT_SCALE) / POINT_SCALE + 0.0


def saved_quality(ear: Ear) -> float | None:
    return None if ear.quality is None else _rounded((ear.quality,), _SHARE_SCALE)[0]


def saved_people(result: FrameResult) -> list[Person]:
    """With the places that the saved boxes give."""
    ears = [
        Ear(saved_box(e), e.side, e.score, drawn=e.drawn, person_id=e.person_id)
        for e in result.ears
    ]
    return [person.with_ears(ears) for person in result.people]


def saved_score(ear: Ear) -> float:
    """The same for formats that need a score: a drawn ear is certain, and a predicted one 0."""
    return 1.0 if ear.drawn else _rounded((ear.strength,), _SHARE_SCALE)[0]


def _rounded(numbers: Iterable[float], scale: int) -> list[float]:
    # As NumPy rounds, and several times faster than `round` to a number of digits.
    return [round(number * scale) / scale for number in numbers]


def _no_ear(result: FrameResult) -> list[Cell]:
    return [SKIPPED if name == "state" and result.skipped else None for name in EAR_COLUMNS]
