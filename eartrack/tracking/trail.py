"""What the tracks of an ear and of a head share: sightings, and a smooth path through them."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box, Ear, FrameResult
from eartrack.tracking.motion import Motion


class Sighting[Seen: (Ear, Head)](NamedTuple):
    frame: int
    time_s: float
    seen: Seen


class Placed[Seen: (Ear, Head)](NamedTuple):
    """Where a track is in one frame: this share of the way from one sighting to the next."""

    box: Box
    before: Sighting[Seen]
    after: Sighting[Seen]
    share: float = 0.0
    shows: bool = True
    """False in a gap that is too long to fill, and beyond the track's ends."""


class Trail[Seen: (Ear, Head)]:
    def __init__(self, first: Sighting[Seen]) -> None:
        self.motion = Motion(first.seen.box, first.time_s)
        self.sightings: deque[Sighting[Seen]] = deque([first])
        """Those that are still needed, in step with the motion's history."""
        self.born_s = first.time_s
        self.number: int | None = None
        """Given when it is first shown."""
        self.confirmed = False
        self.ended = False
        self._cuts: deque[int] = deque()
        """The first frames of later scenes. No gap is filled across one."""

    @property
    def last(self) -> Sighting[Seen]:
        return self.sightings[-1]

    def extend(self, sighting: Sighting[Seen], smoothing: float) -> None:
        self.sightings.append(sighting)
        self.motion.update(sighting.seen.box, sighting.time_s, smoothing)

    def interrupt(self, frame: int) -> None:
        if not self._is_cut(self.last.frame, frame):
            self._cuts.append(frame)

    def is_cut_off(self, frame: int) -> bool:
        """Whether a cut lies between its last sighting and this frame."""
        return self._is_cut(self.last.frame, frame)

    def forget_before(self, frame: int) -> None:
        """Keep one sighting before this frame, to bridge a gap from."""
        while len(self.sightings) > 1 and self.sightings[1].frame <= frame:
            self.sightings.popleft()
            self.motion.forget_oldest()
        while self._cuts and self._cuts[0] <= self.sightings[0].frame:
            self._cuts.popleft()

    def from_the_past(self, frame: FrameResult, searched: int) -> Placed[Seen]:
        """Its place in the newest frame, given the last one in which it was looked for."""
        last = self.last
        shows = last.frame == searched or (
            frame.time_s - last.time_s <= tuning.BRIDGE_S
            and not (self.ended or self.is_cut_off(frame.index))
        )
        return Placed(self.motion.expected(frame.time_s), last, last, 0.0, shows)

    def from_both_sides(self, frames: Sequence[FrameResult]) -> list[Placed[Seen]]:
        """Its place in each of these frames, smoothed with the sightings that follow."""
        sightings, boxes, places = list(self.sightings), self.motion.smoothed(), []
        indices = [sighting.frame for sighting in sightings]
        for frame in frames:
            later = min(bisect_left(indices, frame.index), len(indices) - 1)
            after = sightings[later]
            if not later or after.frame <= frame.index:
                places.append(Placed(boxes[later], after, after, 0.0, after.frame == frame.index))
                continue
            before = sightings[later - 1]
            gap_s = after.time_s - before.time_s
            share = (frame.time_s - before.time_s) / gap_s if gap_s else 0.0
            ends = zip(boxes[later - 1], boxes[later], strict=True)
            shows = gap_s <= tuning.INTERPOLATE_S and not self._is_cut(before.frame, after.frame)
            box = Box(*(start + (end - start) * share for start, end in ends))
            places.append(Placed(box, before, after, share, shows))
        return places

    def _is_cut(self, earlier: int, later: int) -> bool:
        return any(earlier < cut <= later for cut in self._cuts)
