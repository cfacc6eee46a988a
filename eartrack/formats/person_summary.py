"""One row for each person."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from eartrack.core.results import FrameResult, Side
from eartrack.formats.bouts import Tally, TallySink
from eartrack.formats.record import SourceFacts

COLUMNS = (
    *("source", "person_id", "name", "first_frame", "last_frame", "first_time_s", "last_time_s"),
    *("in_view_s", "left_visible_s", "right_visible_s", "left_bouts", "right_bouts"),
)


@dataclass(slots=True)
class _Presence:
    first: tuple[int, float]
    last: tuple[int, float]
    seconds: float = 0.0


class PersonSummarySink(TallySink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS, _People)


class _People(Tally):
    def __init__(self, source: SourceFacts) -> None:
        super().__init__(source)
        self._people: dict[int, _Presence] = {}

    def lasted(self, result: FrameResult, seconds: float) -> None:
        now = result.index, result.time_s
        for number in {each.person_id for each in result.people} | {
            e.person_id for e in result.ears
        }:
            if number is not None:
                presence = self._people.setdefault(number, _Presence(now, now))
                presence.last = now
                presence.seconds += seconds

    def rows(self) -> Iterable[Iterable[object]]:
        durations = defaultdict(list)
        for bout in self.bouts:
            durations[bout.person_id, bout.side].append(bout.duration_s)
        for number, presence in sorted(self._people.items()):
            frames, times = zip(presence.first, presence.last, strict=True)
            sides = [durations[number, side] for side in Side]
            seconds = (round(total, 6) for total in (presence.seconds, *map(sum, sides)))
            yield number, None, *frames, *times, *seconds, *map(len, sides)
