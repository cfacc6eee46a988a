"""From each frame's detections to numbered, steady tracks."""

import itertools
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from eartrack.core import tuning
from eartrack.core.results import Box, Ear, FrameResult, State
from eartrack.tracking.association import associate
from eartrack.tracking.track import Sighting, Track


class KalmanTracker(ABC):
    """Joins each frame's detections into numbered tracks, with smooth boxes.

    Each track has a Kalman filter (`Motion`) that says where its ear should be now. In a frame,
    detections are paired with tracks at the least total cost (`associate`), each pair updates
    its filter, and a detection that is left over starts a new track. A track is tentative until
    it has lasted a moment and been clear once; only then does it get a number and show. It ends
    at a cut, or when its ear has been hidden for too long.

    The two subclasses differ in how long results may wait: not at all, or about a second.
    """

    def __init__(self, bounds: Box, numbers: Iterator[int] | None = None) -> None:
        """`numbers` are given to the tracks as they first show; by default, from 1."""
        self._bounds = bounds
        self._numbers = numbers or itertools.count(1)
        self._tracks: list[Track] = []
        self._pending: deque[FrameResult] = deque()
        self._previous_index = -1

    def update(
        self, detected: FrameResult, threshold: float, smoothing: float, *, cut: bool = False
    ) -> list[FrameResult]:
        """Take one frame's detections, and return the frames whose results are now final.

        A detection under the threshold can continue a track, but not start one. `cut` says
        that this frame begins a new scene.
        """
        index, time_s = detected.index, detected.time_s
        for track in self._tracks:
            track.ended = track.ended or cut or track.is_lost(self._previous_index, time_s)
        self._previous_index = index
        alive = [track for track in self._tracks if not track.ended]
        paired = associate(alive, detected.ears, time_s)
        for position, ear in enumerate(detected.ears):
            if position in paired:
                paired[position].add(Sighting(index, time_s, ear), threshold, smoothing)
            elif ear.strength >= threshold:
                self._tracks.append(Track(Sighting(index, time_s, ear)))
        self._pending.append(detected)
        return self._release(self._ready())

    def finish(self) -> list[FrameResult]:
        """The frames still held back, when the source has ended."""
        return self._release(len(self._pending))

    @abstractmethod
    def _ready(self) -> int:
        """How many of the pending frames are final."""

    @abstractmethod
    def _place(
        self, track: Track, frames: list[FrameResult]
    ) -> list[tuple[Box, Ear | None] | None]:
        """For each frame: the track's box and its detection, or None where it doesn't show."""

    def _release(self, count: int) -> list[FrameResult]:
        if not count:
            return []
        frames = [self._pending.popleft() for _ in range(count)]
        places = {track: self._place(track, frames) for track in self._tracks if track.confirmed}
        results = []
        for position, frame in enumerate(frames):
            ears = [self._show(t, *place) for t, its in places.items() if (place := its[position])]
            shown = sorted((ear for ear in ears if ear.box.area), key=lambda e: e.track_id or 0)
            results.append(replace(frame, ears=tuple(shown)))
        done = frames[-1].index
        self._tracks = [t for t in self._tracks if not t.ended or t.last.index > done]
        for track in self._tracks:
            track.forget_before(done)
        return results

    def _show(self, track: Track, box: Box, detection: Ear | None) -> Ear:
        track.number = track.number or next(self._numbers)
        box = box.within(self._bounds)
        if detection is None:
            return Ear(box, track.side, None, track.number, State.PREDICTED)
        return Ear(
            box,
            track.side,
            detection.score,
            track.number,
            raw_box=detection.box,
            mask=detection.mask,
        )


class LiveTracker(KalmanTracker):
    """Answers at once, from the past alone."""

    def _ready(self) -> int:
        return len(self._pending)

    def _place(
        self, track: Track, frames: list[FrameResult]
    ) -> list[tuple[Box, Ear | None] | None]:
        (frame,) = frames
        if track.last.index == frame.index:
            return [(track.motion.box, track.last.ear)]
        if track.ended or frame.time_s - track.last.time_s > tuning.BRIDGE_S:
            return [None]
        return [(track.motion.expected(frame.time_s), None)]


class FileTracker(KalmanTracker):
    """Looks ahead: smooths both ways, fills gaps, and shows a track from end to end."""

    def _ready(self) -> int:
        horizon_s = self._pending[-1].time_s - tuning.LOOK_AHEAD_S
        # Releasing a second at a time shares each smoothing pass among many frames.
        if self._pending[0].time_s > horizon_s - 1:
            return 0
        return sum(frame.time_s <= horizon_s for frame in self._pending)

    def _place(
        self, track: Track, frames: list[FrameResult]
    ) -> list[tuple[Box, Ear | None] | None]:
        sightings, boxes = list(track.sightings), track.motion.smoothed()
        places: list[tuple[Box, Ear | None] | None] = [None] * len(frames)
        for position, frame in enumerate(frames):
            after = bisect_left(sightings, frame.index, key=lambda sighting: sighting.index)
            if after == len(sightings):
                break
            start_s, end_s = sightings[after - 1].time_s, sightings[after].time_s
            if sightings[after].index == frame.index:
                places[position] = boxes[after], sightings[after].ear
            elif after and end_s - start_s <= tuning.INTERPOLATE_S:
                share = (frame.time_s - start_s) / (end_s - start_s)
                ends = zip(boxes[after - 1], boxes[after], strict=True)
                places[position] = Box(*(a + (b - a) * share for a, b in ends)), None
        return places
