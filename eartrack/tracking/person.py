"""The life of one person's head, from its first detection until it is forgotten."""

import math

from eartrack.core import tuning
from eartrack.core.heads import Head, wrapped
from eartrack.core.results import Ear, Side
from eartrack.tracking.looks import Gallery, Look
from eartrack.tracking.trail import Placed, Sighting, Trail


class PersonTrack(Trail[Head]):
    def __init__(self, key: int, first: Sighting[Head], look: Look) -> None:
        super().__init__(first)
        self.key = key
        """Stands for it in an ear's `person_id`, until it has a number."""
        self.gallery = Gallery(look)
        self.detected = first
        """Its last true detection. Later sightings were inferred from an ear."""
        self.clear_box = first.seen.box
        """Where it was last sure, and not behind another head."""
        self.trusted_from_s = first.time_s
        """Until then it may be someone else, in odd light."""
        self.cut_look = tuning.SAME_LOOK
        """The most that its look may differ across the latest cut."""
        self.has_left = False
        self._clear_ears: dict[Side, tuple[float, float]] = {}
        self._sure_s = 0.0
        """For how long it has been detected beyond doubt."""

    def add(self, sighting: Sighting[Head], smoothing: float, *, is_behind: bool = False) -> None:
        head, last = sighting.seen, self.last
        step_s = sighting.time_s - last.time_s
        if head.score:
            self.detected = sighting
        if min(head.score, last.seen.score) >= tuning.SURE_HEAD and not is_behind:
            self._sure_s += step_s
        if self._sure_s >= tuning.HEAD_CONFIRM_S:
            self.confirm(sighting.time_s)
        share = 1 - math.exp(-step_s / tuning.ANGLE_MEMORY_S)
        self.extend(sighting._replace(seen=_turned(head, last.seen, head, share)), smoothing)

    def is_own(self, ear: Ear, head: Head, *, is_clear: bool) -> bool:
        """A faint ear must be as large, and as high on the head, as this one was when clear."""
        (_, down), share = head.offset_of(ear.box.centre), ear.box.size / head.box.size
        if is_clear:
            self._clear_ears[ear.side] = down, share
        usual_down, usual_share = self._clear_ears.get(ear.side, (down, share))
        is_as_large = max(share / usual_share, usual_share / share) < tuning.OWN_EAR_RATIO
        return is_as_large and abs(down - usual_down) < tuning.OWN_EAR_SHIFT

    def prolong_doubt(self, time_s: float) -> None:
        """If it may be someone who is missing, it has shown too little of itself to tell."""
        if self.trusted_from_s > self.born_s:
            latest_s = self.born_s + tuning.LONGEST_TAKEOVER_S
            self.trusted_from_s = min(time_s + tuning.TAKEOVER_S, latest_s)

    def confirm(self, time_s: float) -> None:
        self.confirmed = self.confirmed or time_s >= self.trusted_from_s

    def is_lost(self, previous_index: int, time_s: float) -> bool:
        """Given the last frame in which heads were looked for."""
        memory_s = tuning.PERSON_MEMORY_S if self.confirmed else tuning.TENTATIVE_MEMORY_S
        memory_s = tuning.LEAVER_MEMORY_S if self.has_left else memory_s
        return self.detected.frame < previous_index and time_s - self.detected.time_s > memory_s

    def expected(self, time_s: float) -> Head:
        return self.last.seen._replace(box=self.motion.expected(time_s))


def head_at(place: Placed[Head]) -> Head:
    before, after = place.before.seen, place.after.seen
    return _turned(after._replace(box=place.box), before, after, place.share)


def _turned(head: Head, start: Head, end: Head, share: float) -> Head:
    """With angles that lie this share of the shorter way from one head's to another's."""
    return head._replace(
        roll_deg=wrapped(start.roll_deg + share * wrapped(end.roll_deg - start.roll_deg)),
        yaw_deg=wrapped(start.yaw_deg + share * wrapped(end.yaw_deg - start.yaw_deg)),
    )
