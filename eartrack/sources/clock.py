"""True times for decoded frames."""

import time
from collections.abc import Iterator

import av

from eartrack.sources.base import Frame

_CATCHING_UP = 1.1
"""Paced frames come this much faster than they play, to make up for each wait for a segment."""
_LONGEST_PAUSE_S = 1.0


class Clock:
    """Seconds since the first frame, always rising, even where a file's own times don't."""

    def __init__(self, rate: float, time_base: float) -> None:
        self._period = 1 / rate
        self._time_base = time_base
        self._origin: float | None = None
        self._last: float | None = None

    def stamp(self, frame: av.VideoFrame) -> float | None:
        """The frame's time in the file's own terms, if it has one."""
        ticks = frame.best_effort_timestamp
        return None if ticks is None else ticks * self._time_base

    def tick(self, frame: av.VideoFrame) -> float:
        """The time of the next frame of the video."""
        stamp = self.stamp(frame)
        expected = 0.0 if self._last is None else self._last + self._period
        if stamp is None:
            self._last = expected
        elif self._origin is None or self._last is None or stamp - self._origin < self._last - 0.25:
            # The first frame, or recordings joined end to end, whose times start again.
            self._origin, self._last = stamp - expected, expected
        else:
            self._last = max(stamp - self._origin, self._last + 1e-4)
        return round(self._last, 6)


def paced(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Spread out frames that arrive a segment at a time, or all but the last would be skipped."""
    due, last_s = time.monotonic(), 0.0
    for frame in frames:
        pause_s = min(frame.time_s - last_s, _LONGEST_PAUSE_S) / _CATCHING_UP
        due, last_s = max(due + pause_s, time.monotonic()), frame.time_s
        time.sleep(max(due - time.monotonic(), 0))
        yield frame
