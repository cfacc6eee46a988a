"""Keeping landmarks steady in video, and carrying them through frames that have none."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from eartrack.core import tuning
from eartrack.core.results import Ear, Floats, FrameResult, QualityParts
from eartrack.landmarks.outline import axes_of
from eartrack.landmarks.quality import quality_of

_MEMORY_S = 0.5
"""At a smoothing of 1, the time over which a still ear's points are averaged."""
_JITTER = 0.02
"""Of the ear's size. A smaller move is mostly the network's noise, and a larger one is followed."""
_LONGEST_WAIT_S = tuning.INTERPOLATE_S + 2 * tuning.SHORTEST_SHOWING_S
"""Between two measurements of an ear that shows throughout."""


@dataclass(slots=True)
class _Measured:
    time_s: float
    points: Floats
    centre: tuple[float, float]
    """Of the track's box."""
    parts: QualityParts


@dataclass(slots=True)
class _Track:
    last: _Measured | None = None
    rows: list[tuple[float, list[Ear], int]] = field(default_factory=list)
    """Since then: each frame's time, its ears, and this one's position among them."""


class LandmarkSteadier:
    """An ear's shape changes slowly, so a file's landmarks are measured only in key frames. In the
    others they move with the track's box, and turn from one key frame's shape to the next one's.
    """

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._tracks: dict[int | None, _Track] = {}
        self._held: deque[tuple[FrameResult, list[Ear]]] = deque()

    def update(self, result: FrameResult, smoothing: float) -> list[FrameResult]:
        """Take a frame's tracks, and return the frames in which all now have their landmarks."""
        now, ears = result.time_s, list(result.ears)
        self._held.append((result, ears))
        for position, ear in enumerate(result.ears):
            track = self._tracks.setdefault(ear.track_id, _Track())
            track.rows.append((now, ears, position))
            if ear.landmarks is not None and ear.quality_parts:
                found = _Measured(now, ear.landmarks, ear.box.centre, ear.quality_parts)
                _fill(track, _steadied(track.last, found, ear.box.size, smoothing))
        shown = {ear.track_id for ear in ears}
        for number, track in list(self._tracks.items()):
            if track.rows and (self._live or now - track.rows[0][0] > _LONGEST_WAIT_S):
                _fill(track, track.last)
            is_stale = not track.last or now - track.last.time_s > _LONGEST_WAIT_S
            if is_stale and not track.rows and number not in shown:
                del self._tracks[number]
        return self._release()

    def finish(self) -> list[FrameResult]:
        for track in self._tracks.values():
            _fill(track, track.last)
        return self._release()

    def _release(self) -> list[FrameResult]:
        waiting_s = min((t.rows[0][0] for t in self._tracks.values() if t.rows), default=math.inf)
        released = []
        while self._held and self._held[0][0].time_s < waiting_s:
            result, ears = self._held.popleft()
            released.append(replace(result, ears=tuple(ears)) if ears else result)
        return released


def _steadied(last: _Measured | None, new: _Measured, size: float, smoothing: float) -> _Measured:
    """Place and shape are averaged apart, so that a moving ear keeps a steady shape."""
    if not (last and smoothing):
        return new
    least = 1 - math.exp((last.time_s - new.time_s) / (smoothing * _MEMORY_S))
    noise = smoothing * (_JITTER * size) ** 2

    def gain(squared: float) -> float:
        return max(least, squared / (squared + noise))

    moves = new.points - last.points
    shift = moves.sum(axis=0) / len(moves)
    bends = moves - shift
    bent = float(np.vdot(bends, bends)) / len(bends)
    return replace(new, points=last.points + gain(shift @ shift) * shift + gain(bent) * bends)


def _fill(track: _Track, end: _Measured | None) -> None:
    """Give the rows since the last measurement their share of the way to this one."""
    rows, start, track.rows, track.last = track.rows, track.last or end, [], end
    if not (rows and start and end):
        return
    span_s = end.time_s - start.time_s
    shares = [(time_s - start.time_s) / span_s if span_s else 1.0 for time_s, _, _ in rows]
    first, last = start.points - start.centre, end.points - end.centre
    centres = np.array([[ears[position].box.centre] for _, ears, position in rows])
    points = centres + first + np.multiply.outer(shares, last - first)
    tilts, _ = axes_of(points)
    for (_, ears, position), share, its_points, tilt in zip(
        rows, shares, points, tilts, strict=True
    ):
        ear, parts = ears[position], None
        if ear.score is not None:
            pairs = zip(start.parts, end.parts, strict=True)
            # By ratios, so that their product never beats both frames that were measured.
            parts = QualityParts(*(a ** (1 - share) * b**share for a, b in pairs))
        quality = quality_of(parts) if parts else None
        ears[position] = replace(
            ear, landmarks=its_points, tilt_deg=tilt, quality=quality, quality_parts=parts
        )
