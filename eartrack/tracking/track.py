"""The life of one ear, from its first detection until it is forgotten."""

from eartrack.core import tuning
from eartrack.core.heads import facing
from eartrack.core.results import Ear, Side
from eartrack.tracking.person import PersonTrack
from eartrack.tracking.trail import Sighting, Trail


class Track(Trail[Ear]):
    def __init__(self, first: Sighting[Ear]) -> None:
        super().__init__(first)
        self.side = first.seen.side
        """Settled when it is first shown."""
        self.owner: PersonTrack | None = None
        """The person whose head it was last seen on. It lives for as long as they are followed."""
        self._agreed_s = first.time_s
        self._best = first.seen.strength
        self._lead = first.seen.strength
        """By how much score its side leads the other in the vote."""
        self._run_from_s = first.time_s
        """When its latest unbroken run of detections began."""

    @property
    def has_owner(self) -> bool:
        return self.owner is not None and not self.owner.ended

    def add(self, sighting: Sighting[Ear], smoothing: float, previous_index: int) -> None:
        ear = sighting.seen
        if self.last.frame < previous_index:
            self._run_from_s = sighting.time_s
        self.extend(sighting, smoothing)
        self._lead += ear.strength if ear.side is self.side else -ear.strength
        if self._lead < 0 and self.number is None and not self.has_owner:
            self.side, self._lead = ear.side, -self._lead
        if ear.side is self.side:
            self._agreed_s = sighting.time_s
        self._best = max(self._best, ear.strength)

    def consider(self, threshold: float, *, is_lone_frame: bool) -> None:
        """Confirm it, if its latest detection is enough. In a lone frame, no other can follow."""
        ear = self.last.seen
        is_far_side = facing(ear.head_yaw_deg or 0, ear.side) < tuning.FAR_SIDE
        if ear.strength < max(threshold, tuning.FAR_SIDE_SCORE * is_far_side):
            return
        if self._best >= tuning.clear_score(threshold):
            has_lasted = is_lone_frame or self.last.time_s - self.born_s >= tuning.CONFIRM_S
        else:
            is_vouched_for = bool(self.owner and self.owner.confirmed)
            has_lasted = is_vouched_for and self.last.time_s - self._run_from_s >= tuning.FAINT_S
        self.confirmed = self.confirmed or has_lasted

    def accepts(self, side: Side, time_s: float) -> bool:
        """A few readings of the other side are slips; a long run of them is another ear."""
        return side is self.side or time_s - self._agreed_s < tuning.DISSENT_S

    def is_lost(self, previous_index: int, time_s: float) -> bool:
        """Given the last frame that was analysed: a skipped one is no miss."""
        if self.confirmed and self.has_owner:
            return False
        memory_s = tuning.MEMORY_S if self.confirmed else tuning.TENTATIVE_MEMORY_S
        # However slow the video or the machine, an ear can always carry on into the next frame.
        return self.last.frame < previous_index and time_s - self.last.time_s > memory_s
