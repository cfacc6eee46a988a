"""The worker's job: detect, refine and track, frame after frame."""

import logging
from collections.abc import Iterator

from eartrack.analysis.following import Scanned
from eartrack.analysis.marking import with_landmarks
from eartrack.analysis.masking import with_masks
from eartrack.analysis.models import Models
from eartrack.analysis.scanner import Scanner
from eartrack.core.errors import DeviceError
from eartrack.core.results import Box, FrameResult
from eartrack.core.settings import Settings
from eartrack.detection.ownership import as_vouched
from eartrack.landmarks.steadier import LandmarkSteadier
from eartrack.segmentation.shape import MaskSteadier
from eartrack.sources.base import Frame
from eartrack.tracking.people import People
from eartrack.tracking.tracker import KalmanTracker, Numbers

_log = logging.getLogger(__name__)


class Analyser:
    """Depends on the frames and the settings alone, never on the clock."""

    _scanner: Scanner
    _tracker: KalmanTracker

    def __init__(
        self,
        models: Models,
        width: int,
        height: int,
        *,
        live: bool,
        numbers: Numbers | None = None,
        people: People | None = None,
    ) -> None:
        """A live one keeps no frame's pixels once `update` has been run through."""
        self._models = models
        self._bounds, self._live = Box(0.0, 0.0, width, height), live
        self._numbers = numbers or Numbers()
        self._masks = MaskSteadier()
        self._landmarks = LandmarkSteadier(live=live)
        self._mirrored: bool | None = None
        self._smoothing = 0.0
        self._start(people or People(self._bounds))

    def update(self, frame: Frame, settings: Settings) -> Iterator[FrameResult]:
        """The results that are now final: live, this frame's; for a file, any earlier ones'."""
        if self._live and self._mirrored is (not settings.mirrored):
            self._start(People(self._bounds))  # Every side and yaw so far now means the opposite.
        self._mirrored, self._smoothing = settings.mirrored, settings.smoothing
        try:
            yield from self._track(self._scanner.update(frame, settings), settings)
        except DeviceError as error:
            # A file can be analysed again, but a live source's frames would be lost.
            if not self._live:
                raise
            _log.warning("Carrying on with the CPU, as %s", str(error).partition(";")[0])
            self._models = self._models.on_cpu
            self._scanner = Scanner(self._models.finder, self._people, live=True)
            threshold = self._models.detector.threshold(settings)
            yield from self._steadied(
                self._tracker.update(frame.result(), threshold, settings.smoothing)
            )

    def finish(self, settings: Settings) -> Iterator[FrameResult]:
        yield from self._track(self._scanner.finish(settings), settings)
        yield from self.salvage()

    def salvage(self) -> Iterator[FrameResult]:
        """The results that can still be given without running a network."""
        yield from self._steadied(self._tracker.finish())
        yield from map(self._masks.update, self._landmarks.finish())

    def _start(self, people: People) -> None:
        self._people = people
        self._scanner = Scanner(self._models.finder, people, live=self._live)
        self._tracker = KalmanTracker(self._bounds, people, live=self._live, numbers=self._numbers)

    def _track(self, batch: list[Scanned], settings: Settings) -> Iterator[FrameResult]:
        threshold = self._models.detector.threshold(settings)
        found = [as_vouched(scanned.ears) for scanned in batch]
        found = with_landmarks(self._models.landmarker, batch, found, mirrored=settings.mirrored)
        if settings.masks and batch:
            found = with_masks(self._models.segmenter, batch, found, settings)
        for scanned, ears in zip(batch, found, strict=True):
            detected = scanned.frame.result(tuple(ears))
            results = self._tracker.update(
                detected, threshold, settings.smoothing, cut=scanned.change.is_cut
            )
            yield from self._steadied(results)

    def _steadied(self, results: list[FrameResult]) -> Iterator[FrameResult]:
        for result in results:
            yield from map(self._masks.update, self._landmarks.update(result, self._smoothing))
