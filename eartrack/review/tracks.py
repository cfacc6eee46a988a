"""A whole video's results, stored by track and compact enough for hours."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Box, Ear, Floats, FrameResult, Side, State
from eartrack.formats.summary import TrackSummary

FRAME, BOX, SCORE, RAW_BOX, CORRECTED, MASK_SHAPE = (
    0,
    slice(1, 5),
    5,
    slice(6, 10),
    10,
    slice(11, 13),
)


@dataclass(frozen=True, eq=False)
class TrackRows:
    """Never changed, so that undo can keep old ones at no cost."""

    side: Side
    rows: Floats
    """One for each frame that shows it, in order, with NaN for an empty cell."""

    @cached_property
    def frames(self) -> NDArray[np.int64]:
        return self.rows[:, FRAME].astype(np.int64)

    @cached_property
    def extent(self) -> range:
        return range(self.frames[0], self.frames[-1] + 1)

    @cached_property
    def scores(self) -> tuple[int, float]:
        """How many frames have a score, and their sum."""
        scores = self.rows[:, SCORE]
        return int(np.isfinite(scores).sum()), float(np.nansum(scores))

    def position(self, frame: int) -> int | None:
        """Which row is this frame's, if any is."""
        if frame not in self.extent:
            return None
        position = int(self.frames.searchsorted(frame))
        return position if self.frames[position] == frame else None


Tracks = Mapping[int, TrackRows]


def row_of(frame: int, ear: Ear) -> tuple[float, ...]:
    cells = (ear.score, *(ear.raw_box or [None] * 4), ear.corrected, ear.mask_area, ear.tilt_deg)
    return (frame, *ear.box, *(math.nan if cell is None else cell for cell in cells))


@dataclass
class Results:
    """Of consecutive frames, which need not be all of the video's."""

    first: int = 0
    times: list[float] = field(default_factory=list)
    tracks: Tracks = field(default_factory=dict)
    skipped: set[int] = field(default_factory=set)
    wall_times: dict[int, datetime] = field(default_factory=dict)
    masks: dict[tuple[int, Box], bytes] = field(default_factory=dict)

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.times))

    def extend(self, results: Iterable[FrameResult]) -> None:
        """Add the frames that follow those it has."""
        added: dict[tuple[int, Side], list[tuple[float, ...]]] = defaultdict(list)
        for result in results:
            self.times.append(result.time_s)
            for ear in result.ears:
                added[ear.track_id or 0, ear.side].append(row_of(result.index, ear))
                if ear.mask is not None:
                    self.masks[result.index, ear.box] = np.packbits(ear.mask).tobytes()
        tracks = dict(self.tracks)
        for (number, side), rows in added.items():
            before = [tracks[number].rows] if number in tracks else []
            tracks[number] = TrackRows(side, np.vstack([*before, np.array(rows)]))
        self.tracks = tracks

    def between(self, start: int, stop: int) -> Iterator[FrameResult]:
        """The results that it has for these frames."""
        wanted = range(max(start, self.frames.start), min(stop, self.frames.stop))
        for offset in range(0, len(wanted), 256):
            frames = wanted[offset : offset + 256]
            nearby = [
                (number, track)
                for number, track in sorted(self.tracks.items())
                if track.extent.start < frames.stop and frames.start < track.extent.stop
            ]
            for frame in frames:
                ears = tuple(
                    self._ear(number, track, position)
                    for number, track in nearby
                    if (position := track.position(frame)) is not None
                )
                time_s, wall_time = self.times[frame - self.first], self.wall_times.get(frame)
                yield FrameResult(
                    frame, time_s, ears, frame in self.skipped and not ears, wall_time
                )

    def summary(self, track: TrackRows) -> TrackSummary:
        first, last = track.extent[0], track.extent[-1]
        first_s, last_s = self.times[first - self.first], self.times[last - self.first]
        return TrackSummary(track.side, first, last, first_s, last_s, *track.scores)

    def _ear(self, number: int, track: TrackRows, position: int) -> Ear:
        row = [None if math.isnan(cell) else cell for cell in track.rows[position].tolist()]
        box, mask = Box(*track.rows[position, BOX].tolist()), None
        area, tilt = row[MASK_SHAPE]
        if packed := self.masks.get((int(track.frames[position]), box)):
            _, _, width, height = box.pixels
            bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=width * height)
            mask = bits.reshape(height, width).astype(np.bool_)
        return Ear(
            box,
            track.side,
            row[SCORE],
            number,
            State.PREDICTED if row[SCORE] is None else State.DETECTED,
            None if None in row[RAW_BOX] else Box(*track.rows[position, RAW_BOX].tolist()),
            mask,
            None if area is None else int(area),
            tilt,
            bool(row[CORRECTED]),
        )
