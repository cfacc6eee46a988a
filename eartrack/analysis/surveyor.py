"""The work done on a key frame: following heads, finding new ones, and looking for their ears."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from eartrack.analysis.depth import Depth
from eartrack.analysis.finder import Finder
from eartrack.analysis.following import Scanned, follow, moved, same_ear
from eartrack.analysis.head_watch import HeadWatch
from eartrack.core import tuning
from eartrack.core.heads import Head, facing
from eartrack.core.results import Box, Ear, Side
from eartrack.core.settings import Settings
from eartrack.detection.grouping import non_maximum_suppression
from eartrack.detection.ownership import claim, vouched
from eartrack.imaging.patches import Stillness
from eartrack.imaging.views import Picture
from eartrack.tracking.people import People


class Surveyor:
    def __init__(self, finder: Finder, people: People) -> None:
        self.watch = HeadWatch(finder, people)
        self._finder, self._people = finder, people
        self._tried = Stillness[tuple[int, Side]](tuning.STILL_PATCH)
        """The places where each person's hidden ears were last looked for."""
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
        if depth >= Depth.THOROUGH:
            self._tried.clear()
        self.watch.update(scanned, depth, settings)
        heads = self.watch.heads

        ears = self._followed(scanned, heads, settings)
        threshold = finder.ears.threshold(settings)
        clear = (ear for ear in self._ears if ear.strength >= tuning.clear_score(threshold))
        bereft = {ear.person_id for ear in clear if not same_ear(ear, ears)}
        strays: list[Ear] = []
        if depth > Depth.FOLLOW or bereft:
            unsearched = bereft | (heads.keys() - self._heads.keys())
            all_over = heads.keys() if depth >= Depth.THOROUGH else unsearched
            is_worth_trying = partial(self._is_worth_trying, picture, all_over)
            ears, strays = finder.with_missing(
                picture, heads, ears, all_over, settings, is_worth_trying
            )
        headless = self._headless(scanned, ears, depth, settings, is_one_lost=None in bereft)
        if headless is not None:
            ears = self._with_headless(picture, ears, headless, strays, settings)
        ears = [ear for ear in ears if self._is_credible(ear, heads, threshold)]
        self._remember(heads, ears, frame.time_s, settings)
        return ears

    def expected_ears(self, time_s: float) -> list[Ear]:
        """Those of the last key frame, where their speed will have taken them."""
        step_s, moves = time_s - self._time_s, zip(self._ears, self._moves, strict=True)
        return [moved(ear, across * step_s, down * step_s) for ear, (across, down) in moves]

    def headless_settings(self, picture: Picture, depth: Depth, settings: Settings) -> Settings:
        any_size = depth >= Depth.THOROUGH and not self._finder.trusts_heads
        return self._finder.for_headless(picture, settings, any_size=any_size)

    def _is_worth_trying(
        self, picture: Picture, all_over: Collection[int | None], key: int, expected: Ear
    ) -> bool:
        """Whether a hidden ear can have come out since it was last looked for."""
        slot, side = (key, expected.side), tuning.EAR_SURROUNDINGS * expected.box.size
        is_averted = facing(self.watch.heads[key].yaw_deg, expected.side) < tuning.AVERTED
        if key not in all_over and (is_averted or self._tried.holds(slot, picture)):
            return False
        self._tried.note(slot, picture, Box.around(*expected.box.centre, side, side))
        return True

    def _headless(
        self,
        scanned: Scanned,
        ears: list[Ear],
        depth: Depth,
        settings: Settings,
        *,
        is_one_lost: bool,
    ) -> list[Ear] | None:
        """What a scan for ears alone finds; None if there is no call for one."""
        if scanned.headless is not None:
            return scanned.headless
        finder, picture, changed = self._finder, scanned.picture, self.watch.scanned
        # A small ear with no head can come without changing a cell enough to notice.
        if is_one_lost or (depth >= Depth.THOROUGH and (changed or not finder.trusts_heads)):
            return finder.ears.detect(
                picture, self.headless_settings(picture, depth, settings), ears
            )
        # Someone who comes close enough to show only an ear leaves no room for another's head.
        close_up = tuning.CLOSE_UP_SHARE * min(picture.width, picture.height)
        if changed and changed.size >= close_up and not self.watch.heads:
            alone = self.headless_settings(picture, depth, settings)
            return finder.ears.detect_in(picture, changed, alone, ears)
        return None

    def _followed(self, scanned: Scanned, heads: dict[int, Head], settings: Settings) -> list[Ear]:
        """The known ears, each looked for where its head, or else its speed, has taken it."""
        frame, guesses = scanned.frame, [ear for ear, _ in self._missed]
        for ear, carried_on in zip(self._ears, self.expected_ears(frame.time_s), strict=True):
            if (key := ear.person_id) and key in heads and key in self._heads:
                x, y = heads[key].point_at(self._heads[key].offset_of(ear.box.centre))
                guesses.append(moved(ear, x - ear.box.centre[0], y - ear.box.centre[1]))
            else:
                guesses.append(carried_on)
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
        picture: Picture,
        ears: list[Ear],
        found: list[Ear],
        strays: list[Ear],
        settings: Settings,
    ) -> list[Ear]:
        # Following gives the steadier box, so a scan overrules it only if they disagree.
        loose = [ear for ear in ears if ear.person_id is None]
        disputed = [e for e in found if all(e.box.iou(o.box) < tuning.SAME_BOX_IOU for o in loose)]
        owned = [ear for ear in ears if ear.person_id]
        return self._finder.with_headless(
            picture, self.watch.heads, owned, loose + disputed + strays, settings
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
