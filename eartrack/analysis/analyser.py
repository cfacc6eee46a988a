"""The worker's job: detect, refine and track, frame after frame."""

from collections.abc import Iterator

from eartrack.analysis.models import Models
from eartrack.analysis.scanner import Scanned, Scanner
from eartrack.core.results import Box, FrameResult
from eartrack.core.settings import Settings
from eartrack.segmentation.shape import MaskSteadier
from eartrack.sources.base import Frame
from eartrack.tracking.tracker import FileTracker, LiveTracker


class Analyser:
    """Depends on the frames and the settings alone, never on the clock."""

    def __init__(
        self,
        models: Models,
        width: int,
        height: int,
        *,
        live: bool,
        track_numbers: Iterator[int] | None = None,
    ) -> None:
        """A live one keeps no frame's pixels once `update` has been run through."""
        self._models = models
        self._scanner = Scanner(models.detector, live=live)
        tracker = LiveTracker if live else FileTracker
        self._tracker = tracker(Box(0.0, 0.0, width, height), track_numbers)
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
        threshold = self._models.detector.threshold(settings)
        found = [scanned.ears for scanned in batch]
        if settings.masks and batch:
            found = self._models.segmenter.refine([(s.picture, s.ears) for s in batch], settings)
        for scanned, ears in zip(batch, found, strict=True):
            detected = scanned.frame.result(tuple(ears))
            results = self._tracker.update(detected, threshold, settings.smoothing, cut=scanned.cut)
            yield from map(self._steadier.update, results)
