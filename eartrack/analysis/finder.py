"""The steps from a picture to its heads and their ears, which stills and video share."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Ear, Side
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector
from eartrack.detection.ensemble import SURE
from eartrack.detection.grouping import is_apart, non_maximum_suppression
from eartrack.detection.heads import HeadDetector
from eartrack.detection.ownership import claim, expected_ear, faintest_vouched, is_edge_on, vouched
from eartrack.imaging.views import Picture


@dataclass(frozen=True)
class Finder:
    """Heads first: a head is four times its ear's size, so a far coarser pyramid finds it. It then
    says where ears can be, which way is up, and whose they are. Only close-ups, which show no head,
    are looked for by the ear's networks alone.
    """

    heads: HeadDetector
    ears: Detector
    trusts_heads: bool
    """False with a user's own ear detector, which may have learnt ears that have no head."""

    def for_source(self) -> "Finder":
        return replace(self, ears=self.ears.for_source())

    def min_head(self, picture: Picture, settings: Settings) -> float:
        return tuning.HEAD_PER_EAR * settings.min_ear_for(picture.width, picture.height)

    def with_missing(
        self,
        picture: Picture,
        heads: Mapping[int, Head],
        ears: list[Ear],
        all_over: Collection[int | None],
        settings: Settings,
        is_worth_trying: Callable[[int, Ear], bool] = lambda key, expected: True,
    ) -> tuple[list[Ear], list[Ear]]:
        """Look for each ear that these heads could show and don't: in its usual place, or for
        some of them `all_over`.

        Returns all the ears, and then sure ones that were met on the way and fit no head.
        """
        threshold = self.ears.threshold(settings)
        clear = [ear for ear in ears if ear.strength >= tuning.clear_score(threshold)]
        present, settled = ({(ear.person_id, ear.side) for ear in some} for some in (ears, clear))
        smallest = self.min_head(picture, settings)
        lacking = [
            (key, side)
            for key, head in heads.items()
            for side in Side
            if head.box.size >= smallest and head.can_show(side) and (key, side) not in settled
        ]
        searched = [heads[key] for key in {key for key, _ in lacking if key in all_over}]
        faint = replace(settings, threshold=faintest_vouched(threshold)) if searched else settings
        found = self.ears.on_heads(picture, searched, faint, ears)
        # The search all over a head doesn't widen the picture, as that for a sliver must.
        expected = [
            (key, expected_ear(heads[key], side))
            for key, side in lacking
            if key not in all_over or is_edge_on(heads[key], side)
        ]
        taken = ears + [ear for ear in found if ear.strength >= threshold]
        guesses = [
            (picture, ear)
            for key, ear in expected
            if is_apart(ear, taken) and is_worth_trying(key, ear)
        ]
        found += [ear for ear in self.ears.try_at(guesses, settings) if ear]
        # Those of missed heads, and close-ups, are not for these heads to claim.
        apart = [ear for ear in ears if ear.person_id not in heads]
        kept = [ear for ear in ears if (ear.person_id, ear.side) in settled] + apart
        if not (found := [ear for ear in found if is_apart(ear, kept)]):
            return ears, []
        rivals = [ear for ear in ears if ear.person_id in heads] + found
        owned, others = claim(heads, non_maximum_suppression(rivals))
        # One that is being followed may be fainter than a new one.
        owned = [e for e in owned if (e.person_id, e.side) in present or vouched(e) >= threshold]
        return owned + apart, [ear for ear in others if ear.strength >= SURE and not ear.person_id]

    def for_headless(self, picture: Picture, settings: Settings, *, any_size: bool) -> Settings:
        """The settings for a scan for ears alone: of any size, or only of close-ups."""
        size = picture.width, picture.height
        if any_size:
            return replace(settings, min_ear=settings.min_ear_alone_for(*size))
        close_up = round(tuning.CLOSE_UP_SHARE * min(size))
        return replace(settings, min_ear=max(settings.min_ear_for(*size), close_up))

    def with_headless(
        self,
        picture: Picture,
        heads: Mapping[int, Head],
        ears: list[Ear],
        found: list[Ear],
        settings: Settings,
    ) -> list[Ear]:
        """Add ears that were found with no head's help, each at its likeliest roll."""
        apart = (ear for ear in non_maximum_suppression(found) if is_apart(ear, ears))
        new = [its for ear in apart if (its := self.ears.set_upright(picture, ear, settings))]
        if not new:
            return ears
        owned, others = claim(heads, [ear for ear in ears if ear.person_id in heads] + new)
        carried = [ear for ear in ears if ear.person_id not in heads]
        return owned + carried + [ear for ear in others if ear.person_id is None]


def as_shown(heads: list[Head], settings: Settings) -> list[Head]:
    """With the person's own yaw, which a mirror reverses."""
    if not settings.mirrored:
        return heads
    return [head._replace(yaw_deg=-head.yaw_deg, mirrored=True) for head in heads]
