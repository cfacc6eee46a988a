"""The work done on a key frame: following heads, finding new ones, and looking for their ears."""

from dataclasses import replace
from enum import IntEnum

from eartrack.analysis.finder import Finder, as_shown
from eartrack.analysis.following import Scanned, follow, moved, same_ear
from eartrack.analysis.scenes import ChangeFinder
from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box, Ear
from eartrack.core.settings import Settings
from eartrack.detection.grouping import non_maximum_suppression
from eartrack.detection.head_grouping import distinct
from eartrack.detection.heads import GLANCING, SEARCHING
from eartrack.detection.ownership import claim, vouched
from eartrack.imaging.views import Picture
from eartrack.tracking.looks import looks_of
from eartrack.tracking.people import People


class Depth(IntEnum):
    """How hard a key frame is searched."""

    FOLLOW = 0
    """Only for the heads and ears that are known."""
    GLANCE = 1
    """Also for plain heads where the picture has changed, and for hidden ears in their places."""
    THOROUGH = 2
    """Everywhere, also for small and faint heads, and all over each."""


class Surveyor:
    def __init__(self, finder: Finder, people: People) -> None:
        self._finder, self._people = finder, people
        self._changes = ChangeFinder()
        self._heads: dict[int, Head] = {}
        """Those of the last key frame, by their person's key."""
        self._ears: list[Ear] = []
        self._moves: list[tuple[float, float]] = []
        """How fast each of those ears was going, in pixels a second."""
        self._time_s = 0.0
        self._missed: list[tuple[Ear, float]] = []
        """Ears that have just faded, and when each was last seen."""

    def survey(self, scanned: Scanned, depth: Depth, settings: Settings) -> list[Ear]:
        """All the frame's ears, with their owners."""
        frame, picture, finder = scanned.frame, scanned.picture, self._finder
        if scanned.change.is_cut:
            self._ears, self._moves, self._missed = [], [], []
        self._people.interrupt(frame.index, scanned.change.breaks_with, scanned.change.is_cut)
        found, changed = self._find_heads(scanned, depth, settings)
        sightings = list(zip(found, looks_of(picture, found), strict=True))
        heads = self._people.update(frame.index, frame.time_s, sightings, settings.smoothing)

        ears = self._followed(scanned, heads, settings)
        threshold = finder.ears.threshold(settings)
        clear = (ear for ear in self._ears if ear.strength >= tuning.clear_score(threshold))
        bereft = {ear.person_id for ear in clear if not same_ear(ear, ears)}
        strays: list[Ear] = []
        if depth > Depth.FOLLOW or bereft:
            unsearched = bereft | (heads.keys() - self._heads.keys())
            all_over = heads.keys() if depth is Depth.THOROUGH else unsearched
            ears, strays = finder.with_missing(picture, heads, ears, all_over, settings)
        # Someone who comes close enough to show only an ear leaves no room for another's head.
        may_be_close_up = not heads and changed and changed.size >= _close_up_size(picture)
        if depth is Depth.THOROUGH or None in bereft or may_be_close_up:
            ears = self._with_headless(scanned, heads, ears, strays, depth, settings)
        ears = [ear for ear in ears if self._is_credible(ear, heads, threshold)]
        self._remember(heads, ears, frame.time_s, settings)
        return ears

    @property
    def head_boxes(self) -> list[Box]:
        """Those of the last key frame."""
        return [head.box for head in self._heads.values()]

    def headless_settings(self, picture: Picture, depth: Depth, settings: Settings) -> Settings:
        any_size = depth is Depth.THOROUGH and not self._finder.trusts_heads
        return self._finder.for_headless(picture, settings, any_size=any_size)

    def _find_heads(
        self, scanned: Scanned, depth: Depth, settings: Settings
    ) -> tuple[list[Head], Box | None]:
        """The heads, and the region that was scanned for new ones."""
        frame, picture, finder = scanned.frame, scanned.picture, self._finder
        near = [] if scanned.change.is_cut else self._people.expected(frame.time_s)
        whole, least = Box(0, 0, picture.width, picture.height), finder.min_head(picture, settings)
        heads = distinct(
            head
            for head in finder.heads.follow(picture, near)
            if head.score >= tuning.HOLD_HEAD and head.box.overlaps(whole)
        )
        changed = None
        if depth > Depth.FOLLOW:
            sure = [head for head in heads if head.score >= tuning.NEW_HEAD]
            changed = self._changes.changed(frame.pixels, whole, least, (h.box for h in sure))
            if depth is Depth.THOROUGH:
                heads += finder.heads.find(picture, least, tuning.NEW_HEAD, None, sure, SEARCHING)
            elif changed:
                plain = tuning.GLANCED_HEAD * least
                heads += finder.heads.find(picture, plain, tuning.NEW_HEAD, changed, sure, GLANCING)
        return as_shown(distinct(heads), settings), changed

    def _followed(self, scanned: Scanned, heads: dict[int, Head], settings: Settings) -> list[Ear]:
        """The known ears, each looked for where its head, or else its speed, has taken it."""
        frame, step_s = scanned.frame, scanned.frame.time_s - self._time_s
        guesses = [ear for ear, _ in self._missed]
        for ear, (across, down) in zip(self._ears, self._moves, strict=True):
            if (key := ear.person_id) and key in heads and key in self._heads:
                x, y = heads[key].point_at(self._heads[key].offset_of(ear.box.centre))
                guesses.append(moved(ear, x - ear.box.centre[0], y - ear.box.centre[1]))
            else:
                guesses.append(moved(ear, across * step_s, down * step_s))
        found = follow(self._finder.ears, [(scanned.picture, ear) for ear in guesses], settings)
        ears, others = claim(heads, non_maximum_suppression(ear for ear in found if ear))
        clear = tuning.clear_score(self._finder.ears.threshold(settings))
        for ear in others:
            owner = self._people.tracks.get(ear.person_id or 0)
            if not owner or owner.ended:
                ears.append(replace(ear, person_id=None, head_yaw_deg=None))
            # Its head is half hidden, or half out of the picture.
            elif ear.strength >= clear and not (
                owner.key in heads or owner.is_cut_off(frame.index)
            ):
                ears += [] if same_ear(ear, ears) else [ear]
        return ears

    def _with_headless(
        self,
        scanned: Scanned,
        heads: dict[int, Head],
        ears: list[Ear],
        strays: list[Ear],
        depth: Depth,
        settings: Settings,
    ) -> list[Ear]:
        picture, found = scanned.picture, scanned.headless
        if found is None:
            alone = self.headless_settings(picture, depth, settings)
            found = self._finder.ears.detect(picture, alone, ears)
        # Following gives the steadier box, so a scan overrules it only if they disagree.
        loose = [ear for ear in ears if ear.person_id is None]
        disputed = [e for e in found if all(e.box.iou(o.box) < tuning.SAME_BOX_IOU for o in loose)]
        owned = [ear for ear in ears if ear.person_id]
        return self._finder.with_headless(
            picture, heads, owned, loose + disputed + strays, settings
        )

    def _is_credible(self, ear: Ear, heads: dict[int, Head], threshold: float) -> bool:
        if vouched(ear) < tuning.HOLD_SHARE * threshold:
            return False
        if not (key := ear.person_id) or key not in heads:
            return True
        is_clear = ear.strength >= tuning.clear_score(threshold)
        return self._people.tracks[key].is_own(ear, heads[key], is_clear=is_clear)

    def _remember(
        self, heads: dict[int, Head], ears: list[Ear], time_s: float, settings: Settings
    ) -> None:
        step_s, carried, moves = max(time_s - self._time_s, 1e-3), set(), []
        for ear in ears:
            (x, y), before = ear.box.centre, same_ear(ear, self._ears)
            old_x, old_y = (before or ear).box.centre
            moves.append(((x - old_x) / step_s, (y - old_y) / step_s))
            if (key := ear.person_id) and key not in heads and key not in carried:
                self._people.carry(key, (x - old_x, y - old_y), settings.smoothing)
                carried.add(key)
        self._missed = [
            (ear, seen_s)
            for ear, seen_s in self._missed + [(ear, self._time_s) for ear in self._ears]
            if time_s - seen_s < tuning.RECHECK_S and not same_ear(ear, ears)
        ]
        self._heads, self._ears, self._moves, self._time_s = heads, ears, moves, time_s


def _close_up_size(picture: Picture) -> float:
    return tuning.CLOSE_UP_SHARE * min(picture.width, picture.height)
