"""What to scan when: known ears in every frame, and the whole picture now and then."""

import math
from dataclasses import dataclass, replace

from eartrack.analysis.scenes import CutFinder
from eartrack.core import tuning
from eartrack.core.results import Ear
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector
from eartrack.detection.grouping import non_maximum_suppression
from eartrack.imaging.views import Picture, picture_of
from eartrack.sources.base import Frame


@dataclass(slots=True)
class Scanned:
    """A frame, and the ears found in it so far."""

    frame: Frame
    picture: Picture
    cut: bool
    ears: list[Ear]
    found: list[Ear] | None = None
    """What a whole scan found, if that was done ahead."""


class Scanner:
    """Finds the ears in each frame of one source, while scanning few frames in full.

    A full scan of a frame costs tens of times more than looking again where an ear just was. So:

    1. In every frame, each known ear is looked for where its speed will have taken it.
    2. If a clear ear is not there, its neighbourhood is searched, in case it jumped.
    3. Now and then, and at every cut, the whole frame is scanned for new ears.
    4. A file's frames are held back until the next scan, and a new ear is followed backwards
       through them, so that its rows start when it appeared. Live frames are returned at once.

    It gives detections with no numbers; the Kalman tracker then joins them into tracks.
    """

    def __init__(self, detector: Detector, *, live: bool) -> None:
        self._detector = detector.for_source()
        self._live = live
        self._cuts = CutFinder()
        self._scanned_s = float("-inf")
        self._known: list[tuple[Ear, float]] = []
        """The ears seen lately, where they are expected next, and when they were seen."""
        self._previous: list[Ear] = []
        self._held: list[Scanned] = []
        """A file's frames since the last scan."""
        self._batch: list[Scanned] = []
        """Frames that wait to be scanned together."""

    def update(self, frame: Frame, settings: Settings) -> list[Scanned]:
        """Take a frame, and return those whose detections are now complete."""
        picture = picture_of(frame.pixels)
        current = Scanned(frame, picture, self._cuts.is_cut(frame.pixels), [])
        if self._live or not settings.exhaustive:
            return self._advance(current, settings)
        self._batch.append(current)
        is_ready = len(self._batch) >= self._detector.batch_size(picture.width, picture.height)
        return self._scan_batch(settings) if is_ready else []

    def finish(self, settings: Settings) -> list[Scanned]:
        """The frames still held back, when the source has ended."""
        return self._scan_batch(settings) + self._release(settings)

    def _scan_batch(self, settings: Settings) -> list[Scanned]:
        batch, self._batch = self._batch, []
        pictures = [scanned.picture for scanned in batch]
        scans = self._detector.detect_all(pictures, self._lenient(settings)) if batch else []
        finished = []
        for scanned, found in zip(batch, scans, strict=True):
            scanned.found = found
            finished += self._advance(scanned, settings)
        return finished

    def _advance(self, current: Scanned, settings: Settings) -> list[Scanned]:
        frame = current.frame
        finished = []
        if current.cut:
            finished, self._known, self._previous = self._release(settings), [], []
        current.ears = self._follow(current, [ear for ear, _ in self._known], settings)
        self._recover(current, settings)
        self._held.append(current)

        period_s = tuning.LIVE_SCAN_S if self._live else tuning.FILE_SCAN_S
        is_full = len(self._held) * frame.pixels.nbytes >= tuning.MOST_HELD_BYTES
        if (
            frame.time_s - self._scanned_s >= period_s
            or is_full
            or current.cut
            or settings.exhaustive
        ):
            self._scanned_s = frame.time_s
            finished += self._release(settings)
        elif self._live:
            finished.append(self._held.pop())

        self._known = [
            (_extrapolated(ear, self._previous), frame.time_s) for ear in current.ears
        ] + [
            (ear, seen_s)
            for ear, seen_s in self._known
            if frame.time_s - seen_s < tuning.RECHECK_S and _is_gone(ear, current.ears)
        ]
        self._previous = current.ears
        return finished

    def _release(self, settings: Settings) -> list[Scanned]:
        """Scan the newest held frame, follow its new ears back through the others, and let go."""
        held, self._held = self._held, []
        if not held:
            return []
        newest = held[-1]
        found = newest.found
        if found is None:
            found = self._detector.detect(newest.picture, self._lenient(settings), newest.ears)
        threshold = self._detector.threshold(settings)
        # Following gives the steadier box, so a scan overrules a clear ear only if they disagree.
        clear = [ear for ear in newest.ears if ear.strength >= tuning.clear_score(threshold)]
        disputed = [
            ear
            for ear in found
            if all(ear.box.iou(other.box) < tuning.SAME_BOX_IOU for other in clear)
        ]
        new = [ear for ear in found if _is_apart(ear, clear)]
        self._known += [(ear, newest.frame.time_s) for ear in new if ear.strength < threshold]
        newest.ears = non_maximum_suppression(
            newest.ears + [e for e in disputed if e.strength >= threshold]
        )
        self._follow_back(held[:-1], new, settings)
        return held

    def _follow_back(self, frames: list[Scanned], ears: list[Ear], settings: Settings) -> None:
        """Add these ears to the earlier frames that lack them."""
        for scanned in reversed(frames):
            lacking = [ear for ear in ears if _is_apart(ear, scanned.ears)]
            traced = self._follow(scanned, lacking, settings)
            scanned.ears += [ear for ear in traced if _is_apart(ear, scanned.ears)]
            seen = traced + [ear for ear in scanned.ears if not _is_apart(ear, ears)]
            ears = non_maximum_suppression(seen) + [
                ear for ear in lacking if _is_apart(ear, traced)
            ]

    def _lenient(self, settings: Settings) -> Settings:
        """A scan's settings, which also let through faint spots to try in other frames."""
        if settings.exhaustive:
            return settings  # No frame goes unscanned, so hints would only help look-alikes.
        return replace(settings, threshold=tuning.HINT_SHARE * self._detector.threshold(settings))

    def _follow(self, scanned: Scanned, near: list[Ear], settings: Settings) -> list[Ear]:
        least = tuning.HOLD_SHARE * self._detector.threshold(settings)
        ears = self._detector.follow(scanned.picture, near, settings)
        return [ear for ear in ears if ear.strength >= least]

    def _recover(self, current: Scanned, settings: Settings) -> None:
        """An ear that was clear in the last frame and is gone may have moved far: look round it."""
        threshold = self._detector.threshold(settings)
        for ear in self._previous:
            if ear.strength >= tuning.clear_score(threshold) and _is_gone(ear, current.ears):
                nearby = self._detector.search(current.picture, ear.box, settings, current.ears)
                current.ears += [found for found in nearby if _is_apart(found, current.ears)]


def _same_ear(ear: Ear, others: list[Ear]) -> Ear | None:
    """The same ear among those of a neighbouring frame."""
    centre, reach = ear.box.centre, tuning.FASTEST_MOVE * ear.box.size
    near = (e for e in others if e.side is ear.side and math.dist(e.box.centre, centre) < reach)
    return min(near, key=lambda other: math.dist(other.box.centre, centre), default=None)


def _extrapolated(ear: Ear, previous: list[Ear]) -> Ear:
    """The ear moved on as it last moved, which is where to look in the next frame."""
    box, (x, y) = ear.box, (_same_ear(ear, previous) or ear).box.centre
    across, down = box.centre[0] - x, box.centre[1] - y
    if math.hypot(across, down) < tuning.SLOWEST_MOVE * box.size:
        return ear
    return replace(ear, box=box._replace(x=box.x + across, y=box.y + down))


def _is_gone(ear: Ear, later: list[Ear]) -> bool:
    """Neither in its old place, nor within a frame's move of it."""
    return _is_apart(ear, later) and not _same_ear(ear, later)


def _is_apart(ear: Ear, others: list[Ear]) -> bool:
    return not any(ear.box.overlaps(other.box) for other in others)
