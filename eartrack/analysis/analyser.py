"""The worker's job: detect, refine and track, frame after frame."""

from collections.abc import Iterator

from eartrack.analysis.scanner import Scanned, Scanner
from eartrack.core.results import Box, FrameResult
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector
from eartrack.segmentation.loading import load_segmenter
from eartrack.segmentation.shape import MaskSteadier
from eartrack.sources.base import Frame
from eartrack.tracking.tracker import FileTracker, LiveTracker


class Analysis:
    """Depends on the frames and the settings alone, never on the clock."""

    def __init__(self, detector: Detector, width: int, height: int, *, live: bool) -> None:
        self._detector = detector
        self._scanner = Scanner(detector, live=live)
        bounds = Box(0.0, 0.0, width, height)
        self._tracker = LiveTracker(bounds) if live else FileTracker(bounds)
        self._steadier = MaskSteadier()

    def update(self, frame: Frame, settings: Settings) -> Iterator[FrameResult]:
        """The results that are now final: live, this frame's; for a file, any earlier ones'."""
        return self._track(self._scanner.update(frame, settings), settings)

    def finish(self, settings: Settings) -> Iterator[FrameResult]:
        yield from self._track(self._scanner.finish(settings), settings)
        yield from self.salvage()

    def salvage(self) -> Iterator[FrameResult]:
        """The results that can still be given without running a network."""
        return map(self._steadier.update, self._tracker.finish())

    def _track(self, batch: list[Scanned], settings: Settings) -> Iterator[FrameResult]:
        threshold = self._detector.threshold(settings)
        found = [scanned.ears for scanned in batch]
        if settings.masks and batch:
            found = load_segmenter(settings).refine([(s.picture, s.ears) for s in batch], settings)
        for scanned, ears in zip(batch, found, strict=True):
            detected = scanned.frame.result(tuple(ears))
            results = self._tracker.update(detected, threshold, settings.smoothing, cut=scanned.cut)
            yield from map(self._steadier.update, results)
