"""Carrying the numbers of people and tracks from one stretch of a file into the next."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from eartrack.analysis.following import same_ear
from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box, Ear, FrameResult, Person, Side
from eartrack.tracking.looks import Look
from eartrack.tracking.people import People
from eartrack.tracking.person import PersonTrack


class Survey(NamedTuple):
    """What `People` were told of one key frame, and whose they took each head to be."""

    frame: int
    time_s: float
    breaks_with: Callable[[Box], bool]
    is_cut: bool
    heads: Sequence[tuple[Head, Look]]
    smoothing: float
    keys: list[int | None]


class Witness(People):
    """Notes its surveys for as long as someone from the stretch before could still come back."""

    def __init__(self, bounds: Box, until_s: float) -> None:
        super().__init__(bounds)
        self.surveys: list[Survey] = []
        self.last_cut = -1
        self._until_s = until_s
        self._early: dict[int, PersonTrack] = {}
        """Those in its surveys, who may have been forgotten by the time that they show."""

    def keys_of(self, numbers: set[int]) -> list[tuple[int, int]]:
        early = self._early.items() if numbers else ()
        return [(its.number, key) for key, its in early if its.number and its.number in numbers]

    def interrupt(self, frame: int, breaks_with: Callable[[Box], bool], is_cut: bool) -> None:
        self._breaks_with = breaks_with
        self.last_cut = frame if is_cut else self.last_cut
        super().interrupt(frame, breaks_with, is_cut)

    def update(
        self, frame: int, time_s: float, heads: Sequence[tuple[Head, Look]], smoothing: float
    ) -> dict[int, Head]:
        found = super().update(frame, time_s, heads, smoothing)
        if time_s < self._until_s:
            change, keys = (self._breaks_with, frame == self.last_cut), _keys_of(heads, found)
            self.surveys.append(Survey(frame, time_s, *change, heads, smoothing, keys))
            self._early |= self.tracks
        return found


class Piece(NamedTuple):
    """A result with its stretch's own numbers, and what has been learnt since the last one."""

    stretch: int
    result: FrameResult
    surveys: Sequence[Survey] = ()
    keys: Sequence[tuple[int, int]] = ()
    """The number and the key of each person who shows for the first time."""


class Handover(NamedTuple):
    """All that a stretch knew at its end. It holds looks, so it is never stored."""

    stretch: int
    people: People
    last_frame: int
    """The last that it saw."""
    lead_out: dict[int, FrameResult]
    """Its own results for the next stretch's first frames."""
    recent: list[tuple[FrameResult, Ear]]
    """The last row of each track since the latest cut."""
    is_whole: bool
    """False if the frames stopped before its lead-out did."""


class Milestone(NamedTuple):
    """How a finished stretch's own numbers were changed. With that, a run can go on from it."""

    stretch: int
    people: dict[int, int]
    tracks: dict[int, int]
    slots: dict[tuple[int, Side], int]
    """The track of each side of each person."""
    counts: tuple[int, int]
    """Of the people and the tracks so far."""


class _Numbering:
    """From one stretch's numbers to the whole run's."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.given: dict[int, int] = {}

    def give(self, own: int, inherited: int | None, present: Iterable[int | None]) -> None:
        """The inherited number, unless one who is present has it. One who is absent loses it."""
        if inherited and not any(self.given.get(other or 0) == inherited for other in present):
            self.given = {its: n for its, n in self.given.items() if n != inherited}
            self.given[own] = inherited
        else:
            self.count += 1
            self.given[own] = self.count


class _Predecessor:
    """The stretch before, which says who the next one's people and tracks are."""

    def __init__(self, handover: Handover, numbers: Milestone) -> None:
        self._handover, self._numbers = handover, numbers
        self._waiting: list[Survey] = []
        self._cuts: list[int] = []
        self._keys: dict[int, int] = {}
        self._votes: dict[int | None, Counter[int]] = defaultdict(Counter)

    def learn(self, piece: Piece) -> None:
        self._waiting += [each for each in piece.surveys if each.frame > self._handover.last_frame]
        self._cuts += [each.frame for each in piece.surveys if each.is_cut]
        self._keys.update(piece.keys)

    def person(self, person: Person, frame: int) -> int | None:
        shared = self._handover.lead_out.get(frame)
        for other in shared.people if shared else ():
            if other.head.iou(person.head) >= tuning.SAME_PLACE_IOU:
                return self._numbers.people.get(other.person_id)
        if not (key := self._keys.get(person.person_id)):
            return None
        self._catch_up()
        votes = self._votes[key].most_common(1)
        return votes[0][0] if votes else None

    def track(self, ear: Ear, result: FrameResult) -> int | None:
        """The ear bears its person's new number already."""
        if number := self._numbers.slots.get((ear.person_id or 0, ear.side)):
            return number
        shared = self._handover.lead_out.get(result.index)
        lately = [
            other
            for seen, other in self._handover.recent
            if result.time_s - seen.time_s <= tuning.MEMORY_S
            and all((seen.index < cut) == (result.index < cut) for cut in self._cuts)
        ]
        for others in (shared.ears if shared else (), lately):
            owners = (self._numbers.people.get(other.person_id or 0) for other in others)
            known = [replace(e, person_id=p) for e, p in zip(others, owners, strict=True)]
            if same := same_ear(ear, known):
                return self._numbers.tracks.get(same.track_id or 0)
        return None

    def _catch_up(self) -> None:
        """Show its people the heads that the next stretch has found, as if it had gone on."""
        people = self._handover.people
        for survey in self._waiting:
            people.interrupt(survey.frame, survey.breaks_with, survey.is_cut)
            found = people.update(survey.frame, survey.time_s, survey.heads, survey.smoothing)
            for key, old in zip(survey.keys, _keys_of(survey.heads, found), strict=True):
                if old and (number := self._numbers.people.get(people.tracks[old].number or 0)):
                    self._votes[key][number] += 1
        self._waiting = []


class Joiner:
    """Takes what the stretches give, in order, and numbers their people and tracks as one run's.

    Someone who is in view at a join is known by their place in the frames that both stretches saw.
    Someone who is hidden then is known as they would be within a stretch, by place and look.
    """

    def __init__(self, reached: Milestone | None = None) -> None:
        """To go on from a milestone, it must be given that stretch again, for its looks."""
        self._reached = reached
        self._before: _Predecessor | None = None
        self._people, self._tracks = map(_Numbering, reached.counts if reached else (0, 0))
        self._slots = dict(reached.slots) if reached else {}
        self._has_results = False

    def take(self, items: Iterable[Piece | Handover]) -> Iterator[FrameResult | Milestone]:
        for item in items:
            if self._reached and item.stretch <= self._reached.stretch:
                if isinstance(item, Handover) and item.stretch == self._reached.stretch:
                    self._before = _Predecessor(item, self._reached)
            elif isinstance(item, Piece):
                self._has_results = True
                yield self._numbered(item)
            # In a time-lapse, a stretch may have no frame of its own.
            elif self._has_results:
                milestone = self._end(item)
                yield from [milestone] * item.is_whole

    def _end(self, handover: Handover) -> Milestone:
        people, tracks = self._people, self._tracks
        shown = set(people.given.values())
        self._slots = {slot: track for slot, track in self._slots.items() if slot[0] in shown}
        counts = people.count, tracks.count
        reached = Milestone(handover.stretch, people.given, tracks.given, dict(self._slots), counts)
        self._before, self._has_results = _Predecessor(handover, reached), False
        self._people, self._tracks = map(_Numbering, counts)
        return reached

    def _numbered(self, piece: Piece) -> FrameResult:
        result, before = piece.result, self._before
        if before:
            before.learn(piece)
        for person in result.people:
            if person.person_id not in self._people.given:
                inherited = before.person(person, result.index) if before else None
                present = (other.person_id for other in result.people)
                self._people.give(person.person_id, inherited, present)
        numbers = self._people.given
        people = [replace(each, person_id=numbers[each.person_id]) for each in result.people]
        ears = [self._renumbered(ear, result) for ear in result.ears]
        return replace(
            result,
            ears=tuple(sorted(ears, key=lambda ear: ear.track_id or 0)),
            people=tuple(sorted(people, key=lambda person: person.person_id)),
        )

    def _renumbered(self, ear: Ear, result: FrameResult) -> Ear:
        own, owner = ear.track_id or 0, self._people.given.get(ear.person_id or 0)
        given, usual = self._tracks.given, self._slots.get((owner or 0, ear.side))
        present = (other.track_id for other in result.ears)
        # Coming out from cover, an ear may show before the head that it belongs to.
        if usual and usual not in given.values():
            self._tracks.give(own, usual, present)
        elif own not in given:
            owned = replace(ear, person_id=owner)
            inherited = self._before.track(owned, result) if self._before else None
            self._tracks.give(own, inherited, present)
        number = self._tracks.given[own]
        if owner:
            self._slots[owner, ear.side] = number
        is_same = (number, owner) == (own, ear.person_id)
        return ear if is_same else replace(ear, track_id=number, person_id=owner)


def _keys_of(heads: Sequence[tuple[Head, Look]], found: dict[int, Head]) -> list[int | None]:
    keys = {head: key for key, head in found.items()}
    return [keys.get(head) for head, _ in heads]
