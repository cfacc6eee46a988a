"""A capture thread and a worker, from a source to its results."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple, Self

from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models
from eartrack.core.errors import DeviceError, SourceError
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import Frame, Source

QUEUED_FRAMES = 16
"""Enough that the decoder need not wait while the worker scans."""
_QUEUED_RESULTS = 256
_STOP_WAIT_S = 2.0


class Analysed(NamedTuple):
    result: FrameResult
    frame: Frame | None = None
    """What was analysed, if it is live or was asked for."""


class Pipeline:
    """Runs while it is entered, and closes its source. Iterate it for each frame's result."""

    def __init__(
        self,
        source: Source,
        models: Models,
        settings: Settings,
        on_capture: Callable[[Frame], object],
        *,
        keep_frames: bool,
    ) -> None:
        """`on_capture` sees every frame, analysed or not, in the capture thread."""
        self.settings = settings
        """May be replaced while it runs."""
        self._source, self._models, self._on_capture = source, models, on_capture
        self._keep_frames = keep_frames or source.live
        self._frames = Handoff[Frame | FrameResult](QUEUED_FRAMES, _skip if source.live else None)
        self._results = Handoff[Analysed](1 if self._keep_frames else _QUEUED_RESULTS)
        self._is_left = False
        # Daemons, so that a driver that never returns can't keep the program from ending.
        self._capturer = threading.Thread(target=self._capture, name="eartrack capture")
        self._worker = threading.Thread(target=self._work, name="eartrack worker")
        self._capturer.daemon = self._worker.daemon = True

    def __enter__(self) -> Self:
        self._capturer.start()
        self._worker.start()
        return self

    def __iter__(self) -> Iterator[Analysed]:
        return iter(self._results)

    def finish(self) -> None:
        """From any thread: capture no more, but still deliver every frame captured so far."""
        self._frames.end()
        self._source.interrupt()

    def __exit__(self, *_: object) -> None:
        self._is_left = True
        self.finish()
        self._results.end()
        # A thread that is inside a network or a decoder when Python exits aborts the process.
        self._worker.join()
        self._capturer.join(None if self._source.path else _STOP_WAIT_S)

    def _capture(self) -> None:
        with self._source:
            self._frames.feed(self._captured())

    def _captured(self) -> Iterator[Frame]:
        for frame in self._source.frames():
            self._on_capture(frame)
            yield frame

    def _work(self) -> None:
        waiting: deque[Frame] = deque()
        self._results.feed(
            Analysed(result, waiting.popleft() if waiting and not result.skipped else None)
            for result in self._analysed(waiting)
        )

    def _analysed(self, waiting: deque[Frame]) -> Iterator[FrameResult]:
        source = self._source
        analyser = Analyser(self._models, source.width, source.height, live=source.live)
        try:
            try:
                for item in takewhile(lambda _: not self._is_left, self._frames):
                    if isinstance(item, FrameResult):
                        yield item
                        continue
                    if self._keep_frames:
                        waiting.append(item)
                    yield from analyser.update(item, self.settings)
            except SourceError:
                yield from analyser.finish(self.settings)
                raise
            if not self._is_left:
                yield from analyser.finish(self.settings)
        except DeviceError:
            yield from analyser.salvage()
            raise


def _skip(item: Frame | FrameResult) -> FrameResult:
    return item.result(skipped=True) if isinstance(item, Frame) else item
