"""A capture thread and a worker, from a source to its results."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

from eartrack.analysis.analyser import Analysis
from eartrack.core.errors import DeviceError, SettingsError, SourceError
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector, load_detector
from eartrack.runs.handoff import Handoff
from eartrack.segmentation.loading import load_segmenter
from eartrack.sources.base import Frame, Source

QUEUED_FRAMES = 16
"""Enough that the decoder need not wait while the worker scans."""
_QUEUED_RESULTS = 256
_STOP_WAIT_S = 2.0


class Analysed(NamedTuple):
    result: FrameResult
    frame: Frame | None = None
    """The picture, for a live frame that was analysed. A file's can be read again."""


def load_models(settings: Settings) -> Detector:
    """Best done before a live source is opened, or its frames would pile up meanwhile."""
    detector = load_detector(settings)
    if settings.masks and not load_segmenter(settings).config.crop:
        raise SettingsError("a whole-picture SegNet is for still pictures only")
    return detector


class Pipeline:
    """Runs while it is entered, and closes its source. Iterate it for each frame's result."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        on_capture: Callable[[Frame], object] | None = None,
    ) -> None:
        """`on_capture` sees every frame, analysed or not, in the capture thread."""
        self.source = source
        self.settings = settings
        """May be replaced while it runs; only the model and the device stay."""
        try:
            self.detector = load_models(settings)
        except BaseException:
            source.close()
            raise
        self._on_capture = on_capture
        self._frames = Handoff[Frame | FrameResult](QUEUED_FRAMES, _skip if source.live else None)
        self._results = Handoff[Analysed](1 if source.live else _QUEUED_RESULTS)
        self._threads = [
            # Daemons, so that a driver that never returns can't keep the program from ending.
            threading.Thread(target=self._capture, name="eartrack capture", daemon=True),
            threading.Thread(target=self._work, name="eartrack worker", daemon=True),
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __iter__(self) -> Iterator[Analysed]:
        return iter(self._results)

    def finish(self) -> None:
        """From any thread: capture no more, but still deliver every frame captured so far."""
        self._frames.end()
        self.source.interrupt()

    def __exit__(self, *_: object) -> None:
        self.finish()
        self._results.end()
        for thread in self._threads:
            thread.join(_STOP_WAIT_S)

    def _capture(self) -> None:
        with self.source:
            self._frames.feed(self._captured())

    def _captured(self) -> Iterator[Frame]:
        for frame in self.source.frames():
            if self._on_capture:
                self._on_capture(frame)
            yield frame

    def _work(self) -> None:
        self._results.feed(self._analysed())

    def _analysed(self) -> Iterator[Analysed]:
        source = self.source
        analysis = Analysis(self.detector, source.width, source.height, live=source.live)
        try:
            try:
                for item in self._frames:
                    if isinstance(item, Frame):
                        for result in analysis.update(item, self.settings):
                            yield Analysed(result, item if source.live else None)
                    else:
                        yield Analysed(item)
            except SourceError:
                yield from map(Analysed, analysis.finish(self.settings))
                raise
            yield from map(Analysed, analysis.finish(self.settings))
        except DeviceError:
            yield from map(Analysed, analysis.salvage())
            raise


def _skip(item: Frame | FrameResult) -> FrameResult:
    return item.result(skipped=True) if isinstance(item, Frame) else item
