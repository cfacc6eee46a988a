"""A capture thread and a worker, from a source to its results."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple, Self

from eartrack.analysis.analyser import Analyser
from eartrack.analysis.joins import Joiner, Milestone
from eartrack.analysis.models import Models
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.runs.backlog import Backlog
from eartrack.runs.file_pass import FilePass
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import Frame, Source

QUEUED_FRAMES = 16
"""Enough that the decoder need not wait while the worker scans."""
_QUEUED_PIXELS, _LEAST_QUEUED_FRAMES = 21_000_000, 4
"""Fewer large frames wait, to bound memory: ten at 1080p."""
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
        on_capture: Callable[[Frame], object] = lambda _: None,
        *,
        keep_frames: bool = False,
        part: tuple[FilePass, Joiner] | None = None,
    ) -> None:
        """`on_capture` sees every frame, analysed or not, in the capture thread.

        `part` is the rest of a file whose earlier results came from elsewhere.
        """
        self._pass, self._joiner = part or (FilePass.over(source), Joiner())
        self.settings = settings
        """May be replaced while it runs."""
        self._source, self._models, self._on_capture = source, models, on_capture
        self._keep_frames = keep_frames or source.live
        fitting = max(_QUEUED_PIXELS // (source.width * source.height), _LEAST_QUEUED_FRAMES)
        queued = min(fitting, QUEUED_FRAMES)
        self._frames = Backlog() if source.live else Handoff[Frame | FrameResult](queued)
        self._results = Handoff[Analysed | Milestone](1 if self._keep_frames else _QUEUED_RESULTS)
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
        return (item for item in self._results if isinstance(item, Analysed))

    def with_milestones(self) -> Iterator[Analysed | Milestone]:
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
        for frame in (
            self._source.frames() if self._source.live else self._pass.frames(self._source)
        ):
            self._on_capture(frame)
            yield frame

    def _work(self) -> None:
        items = takewhile(lambda _: not self._is_left, self._frames)
        self._results.feed(self._live(items) if self._source.live else self._from_file(items))

    def _live(self, items: Iterator[Frame | FrameResult]) -> Iterator[Analysed]:
        analyser = Analyser(self._models, self._source.width, self._source.height, live=True)
        for item in items:
            if isinstance(item, FrameResult):
                yield Analysed(item)
            else:
                yield from (Analysed(each, item) for each in analyser.update(item, self.settings))

    def _from_file(self, items: Iterator[Frame | FrameResult]) -> Iterator[Analysed | Milestone]:
        waiting: deque[Frame] = deque()

        def frames() -> Iterator[Frame]:
            for frame in items:
                assert isinstance(frame, Frame)
                if self._keep_frames and self._pass.span.holds(frame.time_s):
                    waiting.append(frame)
                yield frame

        pieces = self._pass.analysed(self._source, frames(), self._models, self.settings)
        for item in self._joiner.take(pieces):
            if isinstance(item, Milestone):
                yield item
            else:
                yield Analysed(item, waiting.popleft() if waiting else None)
