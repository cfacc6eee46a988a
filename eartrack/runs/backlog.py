"""The frames of a live source that wait for its worker."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from statistics import median

from eartrack.core.results import FrameResult
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import Frame

MOST_FRAMES = 4
CATCHING_UP_S = 0.015
"""How long the newest frame may be kept waiting by those before it."""
_TIMED_FRAMES = 9


class Backlog(Handoff[Frame | FrameResult]):
    """Never makes the camera wait. A frame that it gives up comes out as a skipped result.

    A worker that is usually quick catches up after a slow frame or a burst from the network. One
    that is usually slow gets only the newest frame.
    """

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        super().__init__(capacity=2**63)
        self._clock = clock
        self._spent_s = deque[float](maxlen=_TIMED_FRAMES)

    def put(self, item: Frame | FrameResult) -> bool:
        with self._changed:
            is_taken = super().put(item)
            if len(self._items) > MOST_FRAMES:
                self._items[-MOST_FRAMES - 1] = _skipped(self._items[-MOST_FRAMES - 1])
            return is_taken

    def __iter__(self) -> Iterator[Frame | FrameResult]:
        for item in super().__iter__():
            if isinstance(item, Frame) and self._is_in_time():
                began = self._clock()
                yield item
                self._spent_s.append(self._clock() - began)
            else:
                yield _skipped(item)

    def _is_in_time(self) -> bool:
        newer, usual_s = len(self._items), median(self._spent_s or [math.inf])
        return not newer or newer * usual_s <= CATCHING_UP_S


def _skipped(item: Frame | FrameResult) -> FrameResult:
    return item.result(skipped=True) if isinstance(item, Frame) else item
