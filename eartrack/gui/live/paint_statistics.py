"""How many of a live source's frames reach the screen, and how late."""

import statistics
import time
from collections import deque

from eartrack.sources.base import Frame


class PaintStatistics:
    def __init__(self) -> None:
        self.dropped = 0
        self._index = -1
        self._paints: deque[tuple[float, float]] = deque(maxlen=60)
        """When each of the last frames was painted, and how old it was."""

    def note(self, frame: Frame) -> float | None:
        """The age of a frame that has just been painted; None if it was painted before."""
        if frame.index == self._index:
            return None
        now = time.monotonic()
        self.dropped += max(frame.index - self._index - 1, 0)
        self._index = frame.index
        self._paints.append((now, now - frame.captured_at))
        return now - frame.captured_at

    def pause(self) -> None:
        """The picture has gone, and the wait for it is no part of its rate."""
        self._paints.clear()

    @property
    def rate(self) -> float | None:
        if len(self._paints) < 2:
            return None
        return (len(self._paints) - 1) / max(self._paints[-1][0] - self._paints[0][0], 1e-3)

    @property
    def latency_s(self) -> float:
        return statistics.median(age for _, age in self._paints)
