"""A whole video's results, stored by track and compact enough for hours."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eartrack.core.columns import (
    EAR_FIELDS,
    PERSON_TERMS,
    POINTS,
    Field,
    person_from,
    person_terms,
    rounded_box,
    saved_points,
)
from eartrack.core.results import Box, Ear, Floats, FrameResult, Person, Side, State
from eartrack.formats.shape_blocks import ShapeStore, entry_of
from eartrack.formats.summary import TrackSummary

# A track has one number and side, and a row's state follows from its score.
_APART = ("track_id", "side", "state", POINTS.attribute)
_FIELDS = (
    *(each for each in EAR_FIELDS if each.attribute not in _APART),
    Field("drawn", bool),
)
ROW = np.dtype(
    [
        ("frame", np.int64),
        ("shape", float),
        *(
            (
                each.attribute,
                bool if each.kind is bool else float,
                (len(each.parts),) * bool(each.parts),
            )
            for each in _FIELDS
        ),
    ]
)
"""An ear in one frame, by the names of `Ear`'s attributes, with NaN for None.

`shape` is the position of its landmarks in `Results.shapes`. They are fitted to the row's box and
side when it is read, so corrections copy none of them.
"""
Rows = NDArray[np.void]
_FRAMES_AT_A_TIME = 256
_FRAME, _SHAPE = Field("frame", int), Field("shape", int)
_NAMES = tuple(each.attribute for each in _FIELDS)
_attributes = attrgetter(*_NAMES)


@dataclass(frozen=True, eq=False)
class TrackRows:
    """Never changed, so that undo can keep old ones at no cost."""

    side: Side
    rows: Rows
    """One for each frame that shows it, in order."""

    @cached_property
    def frames(self) -> NDArray[np.int64]:
        return self.rows["frame"].astype(np.int64)

    @cached_property
    def extent(self) -> range:
        return range(self.frames[0], self.frames[-1] + 1)

    @cached_property
    def person_id(self) -> int | None:
        """The first that it has. It has none while its head is out of the picture."""
        numbers = self.rows["person_id"]
        return next((int(number) for number in numbers[np.isfinite(numbers)][:1]), None)

    @cached_property
    def totals(self) -> dict[str, Any]:
        """The fields of its `TrackSummary` that take a pass over its rows."""
        rows = self.rows
        scored = int(np.isfinite(rows["score"]).sum())
        return {
            "seen_frames": scored + int(rows["drawn"].sum()),
            "scored_frames": scored,
            "total_score": float(np.nansum(rows["score"])),
            "corrected_frames": int(rows["corrected"].sum()),
            "person_id": self.person_id,
        }

    def position(self, frame: int) -> int | None:
        """Which row is this frame's, if any is."""
        if frame not in self.extent:
            return None
        position = int(self.frames.searchsorted(frame))
        return position if self.frames[position] == frame else None

    def ears(self, number: int, frames: range, shapes: ShapeStore) -> Iterator[tuple[int, Ear]]:
        """Those in these frames, each with its frame."""
        rows = self.rows[slice(*self.frames.searchsorted([frames.start, frames.stop]))]
        # A column at a time, since NumPy is slow to take a single row apart.
        columns = [_values(each, rows[each.attribute]) for each in (_FRAME, _SHAPE, *_FIELDS)]
        for frame, shape, *cells in zip(*columns, strict=True):
            values = dict(zip(_NAMES, cells, strict=True))
            if shape is not None:
                fitted = shapes[shape].fitted(rounded_box(values["box"]), self.side)
                values[POINTS.attribute] = saved_points(fitted)
            state = State.PREDICTED if values["score"] is None else State.DETECTED
            yield frame, Ear(track_id=number, side=self.side, state=state, **values)


Tracks = Mapping[int, TrackRows]


def as_rows(ears: Iterable[tuple[int, int | None, Ear]]) -> Rows:
    """From ears with their frames and the positions of their shapes."""
    # NumPy takes None for NaN.
    return np.array([(frame, shape, *_attributes(ear)) for frame, shape, ear in ears], ROW)


def _values(each: Field, column: NDArray[Any]) -> list[Any]:
    if each.parts:
        return [None if math.isnan(cell[0]) else each.kind(*cell) for cell in column.tolist()]
    return [None if math.isnan(cell) else each.kind(cell) for cell in column.tolist()]


@dataclass
class Results:
    """Of consecutive frames, which need not be all of the video's."""

    first: int = 0
    times: list[float] = field(default_factory=list)
    tracks: Tracks = field(default_factory=dict)
    skipped: list[int] = field(default_factory=list)
    """In order."""
    wall_times: dict[int, datetime] = field(default_factory=dict)
    masks: dict[tuple[int, Box], bytes] = field(default_factory=dict)
    people: Floats = field(default_factory=lambda: np.empty((0, 1 + PERSON_TERMS)))
    """A row for each person in each frame, in order: the frame, and then `person_terms`."""
    shapes: ShapeStore = field(default_factory=ShapeStore)

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.times))

    def extend(self, results: Iterable[FrameResult]) -> None:
        """Add the frames that follow those it has."""
        added: dict[tuple[int, Side], list[tuple[int, int | None, Ear]]] = defaultdict(list)
        people = []
        for result in results:
            people += [(result.index, *person_terms(person)) for person in result.people]
            self.times.append(result.time_s)
            if result.skipped:
                self.skipped.append(result.index)
            if result.wall_time:
                self.wall_times[result.index] = result.wall_time
            for ear in result.ears:
                has_shape = ear.landmarks is not None
                shape = self.shapes.add(entry_of(ear, result.index)) if has_shape else None
                added[ear.track_id or 0, ear.side].append((result.index, shape, ear))
                if ear.mask is not None:
                    self.masks[result.index, ear.box] = np.packbits(ear.mask).tobytes()
        tracks = dict(self.tracks)
        for (number, side), ears in added.items():
            before = [tracks[number].rows] if number in tracks else []
            tracks[number] = TrackRows(side, joined(*before, as_rows(ears)))
        self.tracks = tracks
        self.people = np.vstack([self.people, *([people] if people else [])])

    def between(self, start: int, stop: int) -> Iterator[FrameResult]:
        """The results that it has for these frames."""
        wanted = range(max(start, self.frames.start), min(stop, self.frames.stop))
        for offset in range(0, len(wanted), _FRAMES_AT_A_TIME):
            frames = wanted[offset : offset + _FRAMES_AT_A_TIME]
            shown: dict[int, list[Ear]] = defaultdict(list)
            for number, track in sorted(self.tracks.items()):
                if track.extent.start < frames.stop and frames.start < track.extent.stop:
                    for frame, ear in track.ears(number, frames, self.shapes):
                        shown[frame].append(self._with_mask(frame, ear))
            people_by_frame = self._terms_in(frames)
            for frame in frames:
                ears = tuple(shown[frame])
                is_skipped = not ears and bool(self._skipped_in(range(frame, frame + 1)))
                time_s, wall_time = self.times[frame - self.first], self.wall_times.get(frame)
                people = tuple(person_from(terms, ears) for terms in people_by_frame[frame])
                yield FrameResult(frame, time_s, ears, is_skipped, wall_time, people=people)

    def people_in(self, frame: int) -> tuple[Person, ...]:
        """With no ear seen."""
        return tuple(
            person_from(each, ()) for each in self._terms_in(range(frame, frame + 1))[frame]
        )

    def _terms_in(self, frames: range) -> dict[int, list[list[float]]]:
        # Not NumPy's search, which would first copy the whole column.
        start, stop = (bisect_left(self.people[:, 0], end) for end in (frames.start, frames.stop))
        by_frame = defaultdict(list)
        for frame, *terms in self.people[start:stop].tolist():
            by_frame[int(frame)].append(terms)
        return by_frame

    def frames_by_person(self) -> dict[int, NDArray[np.int64]]:
        """Those in which each is in view."""
        frames, numbers = self.people[:, :2].astype(np.int64).T
        order = numbers.argsort(kind="stable")
        people, starts = np.unique(numbers[order], return_index=True)
        return dict(zip(people.tolist(), np.split(frames[order], starts)[1:], strict=True))

    def summary(self, track: TrackRows) -> TrackSummary:
        first, last = track.extent[0], track.extent[-1]
        first_s, last_s = self.times[first - self.first], self.times[last - self.first]
        skipped = self._skipped_in(track.extent)
        unfilled = len(np.setdiff1d(skipped, track.frames, assume_unique=True)) if skipped else 0
        return TrackSummary(track.side, first, last, first_s, last_s, unfilled, **track.totals)

    def _skipped_in(self, frames: range) -> list[int]:
        start, stop = (bisect_left(self.skipped, end) for end in (frames.start, frames.stop))
        return self.skipped[start:stop]

    def _with_mask(self, frame: int, ear: Ear) -> Ear:
        if not (packed := self.masks.get((frame, ear.box))):
            return ear
        _, _, width, height = ear.box.pixels
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=width * height)
        return replace(ear, mask=bits.reshape(height, width).astype(np.bool_))


def joined(*parts: Rows) -> Rows:
    """As bytes, since NumPy copies rows field by field, which is ten times slower."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(ROW)
