"""A file is analysed in stretches, each from a fresh start, on a fixed grid of its own time.

Analysis has memory, so a frame's result depends on where it began. With every run of a file made of
the same stretches, a range, several workers and a resumed run all give the rows of one pass.
"""

import math
from collections.abc import Iterable, Iterator

from eartrack.analysis.analyser import Analyser
from eartrack.analysis.joins import Handover, Piece, Witness
from eartrack.analysis.models import Models
from eartrack.core import tuning
from eartrack.core.results import Box, Ear, FrameResult
from eartrack.core.settings import Settings
from eartrack.sources.base import Frame, Span

STRETCH_S = 20.0
"""Longer ones waste less on overlaps. Shorter ones leave less to analyse before a range."""
LEAD_S = tuning.INTERPOLATE_S
"""A stretch sees this much before and after itself, and a frame more: enough that a gap across a
join is filled, and that smoothing has settled."""
_RETURN_S = LEAD_S + tuning.PERSON_MEMORY_S + tuning.LONGEST_TAKEOVER_S
"""This far into a stretch, nobody from the one before can still turn up."""


def stretch_at(time_s: float) -> int:
    return math.floor(time_s / STRETCH_S)


def start_of(stretch: int) -> float:
    return stretch * STRETCH_S


def lead_in_of(span: Span) -> float:
    """When the frames that its results depend on begin."""
    return start_of(stretch_at(span.start_s)) - LEAD_S


class _Stretch:
    def __init__(self, number: int, models: Models, width: int, height: int, wanted: Span) -> None:
        self.number, self.end_s = number, start_of(number + 1)
        self.is_done = False
        """It has given all the wanted results, and has no successor."""
        self._wanted, start_s = wanted, start_of(number)
        self._own = wanted.within(Span(start_s, self.end_s))
        self._people = Witness(Box(0.0, 0.0, width, height), start_s + _RETURN_S)
        self._analyser = Analyser(models, width, height, live=False, people=self._people)
        self._shown: set[int] = set()
        self._lead_out: dict[int, FrameResult] = {}
        self._recent: dict[int | None, tuple[FrameResult, Ear]] = {}
        self._last_frame = -1
        self._pieces: list[Piece] = []

    def update(self, frame: Frame, settings: Settings) -> None:
        self._last_frame = frame.index
        self._sort_out(self._analyser.update(frame, settings))

    def finish(self, settings: Settings, *, is_whole: bool) -> Handover:
        self._sort_out(self._analyser.finish(settings))
        people = self._people
        recent = [each for each in self._recent.values() if each[0].index >= people.last_cut]
        return Handover(self.number, people, self._last_frame, self._lead_out, recent, is_whole)

    def salvage(self) -> None:
        self._sort_out(self._analyser.salvage())

    def take(self) -> list[Piece]:
        pieces, self._pieces = self._pieces, []
        return pieces

    def _sort_out(self, results: Iterable[FrameResult]) -> None:
        for result in results:
            if self.end_s - result.time_s <= tuning.MEMORY_S:
                self._recent |= {ear.track_id: (result, ear) for ear in result.ears}
            if result.time_s >= self.end_s:
                self._lead_out[result.index] = result
            elif self._own.holds(result.time_s):
                self._pieces.append(self._piece(result))
            elif self._wanted.is_over(result.time_s):
                self.is_done = True

    def _piece(self, result: FrameResult) -> Piece:
        surveys, self._people.surveys = self._people.surveys, []
        new = {person.person_id for person in result.people} - self._shown
        self._shown |= new
        return Piece(self.number, result, surveys, self._people.keys_of(new))


class StretchedAnalyser:
    """Gives a span's results, stretch after stretch, each with its own numbers for a `Joiner`."""

    def __init__(self, models: Models, width: int, height: int, span: Span) -> None:
        """Its frames must start before `lead_in_of` the span, and go on until it `is_done`."""
        self._models, self._size, self._span = models, (width, height), span
        self._next = stretch_at(span.start_s)
        self._stretches: list[_Stretch] = []
        self._previous: Frame | None = None

    @property
    def is_done(self) -> bool:
        if self._stretches:
            return self._stretches[0].is_done
        return self._span.is_over(start_of(self._next))

    def update(self, frame: Frame, settings: Settings) -> Iterator[Piece | Handover]:
        self._begin_stretches(frame.time_s, settings)
        self._previous = frame
        for stretch in self._stretches:
            stretch.update(frame, settings)
        while self._stretches and frame.time_s >= self._stretches[0].end_s + LEAD_S:
            yield from self._end_stretch(settings, is_whole=True)
        # A later stretch's pieces wait until those before it have ended.
        if self._stretches:
            yield from self._stretches[0].take()

    def finish(self, settings: Settings) -> Iterator[Piece | Handover]:
        while self._stretches:
            yield from self._end_stretch(settings, is_whole=False)

    def salvage(self) -> Iterator[Piece]:
        """The results that can still be given without running a network."""
        for stretch in self._stretches[:1]:
            stretch.salvage()
            yield from stretch.take()

    def _begin_stretches(self, time_s: float, settings: Settings) -> None:
        self._next = max(self._next, stretch_at(time_s))
        while time_s >= start_of(self._next) - LEAD_S:
            if self._span.is_over(start_of(self._next)):
                return
            self._stretches.append(_Stretch(self._next, self._models, *self._size, self._span))
            self._next += 1
            if self._previous:
                self._stretches[-1].update(self._previous, settings)

    def _end_stretch(self, settings: Settings, *, is_whole: bool) -> list[Piece | Handover]:
        handover = self._stretches[0].finish(settings, is_whole=is_whole)
        return [*self._stretches.pop(0).take(), handover]
