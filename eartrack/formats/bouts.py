"""The stretches in which an ear shows, which the summaries also count their seconds from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from eartrack.core.results import FrameResult, Side
from eartrack.formats.record import SourceFacts
from eartrack.formats.sink import TextSink, as_text

COLUMNS = ("source", "person_id", "name", "side", "track_id", "start_s", "end_s", "duration_s")
_LONGEST_LIVE_FRAME_S = 2.0
"""A live source that gives nothing for longer was lost, and nobody knows what showed meanwhile."""


@dataclass(slots=True)
class Bout:
    track_id: int
    person_id: int | None
    side: Side
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Tally(ABC):
    """Of one source. It knows how long each frame lasts, and so each bout.

    A bout runs from a frame in which an ear is seen to the end of the last such frame. The short
    gaps that the tracker fills, and frames that a live run skipped, don't end it.
    """

    def __init__(self, source: SourceFacts) -> None:
        self.bouts: list[Bout] = []
        """In the order in which they began."""
        self._open: dict[tuple[int | None, int | None], Bout] = {}
        self._analysed: FrameResult | None = None
        """The last frame that was, which stands for the skipped ones after it."""
        self._time_s: float | None = None
        self._step_s = 1 / source.rate if source.rate else 0.0

    def add(self, result: FrameResult) -> None:
        if self._time_s is not None:
            step_s = result.time_s - self._time_s
            if result.wall_time and step_s > _LONGEST_LIVE_FRAME_S:
                self._last_until(self._time_s + self._step_s)
                self._open, self._analysed = {}, None
            else:
                self._step_s = step_s
                self._last_until(result.time_s)
        self._time_s = result.time_s
        if result.skipped:
            return
        self._analysed, earlier, self._open = result, self._open, {}
        for ear in result.ears:
            key = ear.track_id, ear.person_id
            if key in earlier:
                self._open[key] = earlier[key]
            elif ear.seen:
                bout = Bout(
                    ear.track_id or 0, ear.person_id, ear.side, result.time_s, result.time_s
                )
                self._open[key] = bout
                self.bouts.append(bout)

    def lasted(self, result: FrameResult, seconds: float) -> None:  # noqa: B027
        """For a subclass that counts other things' time."""

    @abstractmethod
    def rows(self) -> Iterable[Iterable[object]]:
        """Without the source's name."""

    def end(self) -> None:
        if self._time_s is not None:
            self._last_until(self._time_s + self._step_s)

    def _last_until(self, end_s: float) -> None:
        if self._analysed and self._time_s is not None:
            self.lasted(self._analysed, end_s - self._time_s)
            for ear in self._analysed.ears:
                if ear.seen:
                    self._open[ear.track_id, ear.person_id].end_s = end_s


class TallySink(TextSink):
    """Writes each source's rows at the end, since live sources take turns until then."""

    def __init__(self, path: Path, header: Iterable[str], kind: type[Tally]) -> None:
        super().__init__(path, header)
        self._kind = kind
        self._tallies: dict[str, Tally] = {}

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        self._tallies[source.name] = self._kind(source)

    def write(self, result: FrameResult) -> None:
        self._tallies[self.source.name].add(result)

    def finish(self) -> None:
        for name, tally in self._tallies.items():
            tally.end()
            self.append_rows((as_text(name), *row) for row in tally.rows())
        super().finish()


class BoutSink(TallySink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS, _Bouts)


class _Bouts(Tally):
    def rows(self) -> Iterable[Iterable[object]]:
        for bout in self.bouts:
            times = (round(time, 6) for time in (bout.start_s, bout.end_s, bout.duration_s))
            yield bout.person_id, None, bout.side, bout.track_id, *times
