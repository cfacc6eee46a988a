"""The life of one ear, from its first detection until it is forgotten."""

from collections import deque
from dataclasses import dataclass

from eartrack.core import tuning
from eartrack.core.results import Ear, Side
from eartrack.tracking.motion import Motion


@dataclass(frozen=True, slots=True)
class Sighting:
    index: int
    time_s: float
    ear: Ear


class Track:
    def __init__(self, first: Sighting) -> None:
        self.motion = Motion(first.ear.box, first.time_s)
        self.sightings = deque([first])
        """Those that are still needed, in step with the motion's history."""
        self.number: int | None = None
        """Given when it is first shown, which also settles its side."""
        self.side = first.ear.side
        self.confirmed = False
        self.ended = False
        self._born_s = self._agreed_s = first.time_s
        self._best = first.ear.strength
        self._lead = first.ear.strength
        """By how much score its side leads the other in the vote."""

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    def add(self, sighting: Sighting, threshold: float, smoothing: float) -> None:
        ear = sighting.ear
        self.sightings.append(sighting)
        self.motion.update(ear.box, sighting.time_s, smoothing)
        self._lead += ear.strength if ear.side is self.side else -ear.strength
        if self._lead < 0 and self.number is None:
            self.side, self._lead = ear.side, -self._lead
        if ear.side is self.side:
            self._agreed_s = sighting.time_s
        self._best = max(self._best, ear.strength)
        was_clear = self._best >= tuning.clear_score(threshold)
        if (
            was_clear
            and ear.strength >= threshold
            and sighting.time_s - self._born_s >= tuning.CONFIRM_S
        ):
            self.confirmed = True

    def accepts(self, side: Side, time_s: float) -> bool:
        """A few readings of the other side are slips; a long run of them is another ear."""
        return side is self.side or time_s - self._agreed_s < tuning.DISSENT_S

    def is_lost(self, previous_index: int, time_s: float) -> bool:
        """Given the last frame that was analysed: a skipped one is no miss."""
        memory_s = tuning.MEMORY_S if self.confirmed else tuning.TENTATIVE_MEMORY_S
        # However slow the video or the machine, an ear can always carry on into the next frame.
        return self.last.index < previous_index and time_s - self.last.time_s > memory_s

    def forget_before(self, index: int) -> None:
        """Keep one sighting before this frame, to bridge a gap from."""
        while len(self.sightings) > 1 and self.sightings[1].index <= index:
            self.sightings.popleft()
            self.motion.forget_oldest()
