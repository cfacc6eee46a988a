"""What to look for when: everything in key frames, and only the known ears between them."""

import math

from eartrack.analysis.depth import Depth
from eartrack.analysis.finder import Finder
from eartrack.analysis.following import Scanned, check, fill_between
from eartrack.analysis.scenes import CutFinder
from eartrack.analysis.surveyor import Surveyor
from eartrack.core import tuning
from eartrack.core.results import Ear
from eartrack.core.settings import Settings
from eartrack.imaging.views import picture_of
from eartrack.sources.base import Frame
from eartrack.tracking.people import People


class Scanner:
    """Finds the ears in each frame of one source, while searching few frames in full.

    A search of a frame costs tens of times more than looking again where an ear just was. So:

    1. Often enough that no ear can come and go unseen, a frame is a key frame. The `Surveyor`
       follows the known heads and ears into it, and looks for new ones. The frames on either side
       of a sudden change are key frames too.
    2. A file's other frames are held back until the next key frame. Their ears are then looked for
       where the two key frames put them, so that a new ear's rows start when it appeared.
    3. Live frames can't wait, so the known ears are looked for where their speed has taken them.
       While a head is on the move, key frames come more often.

    It gives detections with owners but no numbers; the Kalman tracker then joins them into tracks.
    """

    def __init__(self, finder: Finder, people: People, *, live: bool) -> None:
        finder = finder.for_source()
        self._detector, self._live = finder.ears, live
        self._surveyor = Surveyor(finder, people)
        self._cuts = CutFinder()
        self._latest_s = self._glanced_s = self._searched_s = -math.inf
        """The times of the latest frame, and of the last that was searched at each depth."""
        self._key: tuple[float, list[Ear]] = 0.0, []
        """The last key frame's time and ears."""
        self._held: list[Scanned] = []
        """A file's frames since then."""
        self._batch: list[Scanned] = []
        """Frames that wait to be scanned together."""

    def update(self, frame: Frame, settings: Settings) -> list[Scanned]:
        """Take a frame, and return those whose detections are now complete."""
        picture = picture_of(frame.pixels)
        current = Scanned(frame, picture, self._cuts.change_in(frame.pixels, picture), [])
        if self._live or not settings.exhaustive:
            return self._advance(current, settings)
        self._batch.append(current)
        is_ready = len(self._batch) >= self._detector.batch_size(picture.width, picture.height)
        return self._scan_batch(settings) if is_ready else []

    def finish(self, settings: Settings) -> list[Scanned]:
        """The frames still held back, when the source has ended."""
        return self._scan_batch(settings) + self._release(Depth.GLANCE, settings)

    def _scan_batch(self, settings: Settings) -> list[Scanned]:
        batch, self._batch = self._batch, []
        if not batch:
            return []
        pictures, finished = [scanned.picture for scanned in batch], []
        alone = self._surveyor.headless_settings(pictures[0], Depth.THOROUGH, settings)
        for scanned, found in zip(batch, self._detector.detect_all(pictures, alone), strict=True):
            scanned.headless = found
            finished += self._advance(scanned, settings)
        return finished

    def _advance(self, current: Scanned, settings: Settings) -> list[Scanned]:
        is_sudden = current.change.is_cut or any(
            current.change.breaks_with(head.box) for head in self._surveyor.watch.heads.values()
        )
        finished = self._release(Depth.GLANCE, settings) if is_sudden else []
        depth = self._depth_for(current, is_sudden, settings)
        if depth is None and self._live:
            guesses = self._surveyor.expected_ears(current.frame.time_s)
            check(self._detector, [(current, ear) for ear in guesses], settings)
            return [current]
        self._held.append(current)
        return finished if depth is None else finished + self._release(depth, settings)

    def _depth_for(self, current: Scanned, is_sudden: bool, settings: Settings) -> Depth | None:
        """None if it need not be a key frame."""
        time_s = current.frame.time_s
        next_s, self._latest_s = 2 * time_s - self._latest_s, time_s
        is_due = next_s - self._glanced_s > tuning.SHORTEST_SHOWING_S
        is_stale = is_due and time_s - self._searched_s >= tuning.THOROUGH_S
        if is_stale or is_sudden or settings.exhaustive:
            self._glanced_s = self._searched_s = time_s
            return Depth.AFRESH if is_sudden or settings.exhaustive else Depth.THOROUGH
        if is_due:
            self._glanced_s = time_s
            return Depth.GLANCE
        if self._live:
            is_late = time_s - self._key[0] >= tuning.RESTLESS_S
            return Depth.FOLLOW if is_late and self._surveyor.watch.is_restless else None
        held_bytes = (len(self._held) + 1) * current.frame.pixels.nbytes
        return Depth.FOLLOW if held_bytes >= tuning.MOST_HELD_BYTES else None

    def _release(self, depth: Depth, settings: Settings) -> list[Scanned]:
        """Make the newest held frame a key frame, fill in the others, and let go of them."""
        held, self._held = self._held, []
        if held:
            *between, key = held
            key.ears, key.is_key = self._surveyor.survey(key, depth, settings), True
            if between:
                fill_between(self._detector, self._key, between, key, settings)
            self._key = key.frame.time_s, key.ears
        return held
