"""Giving each ear a place among the zoomed views, which it keeps while heads turn and pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eartrack.core.results import Ear, Person, Side

KEPT_S = 2.0
"""How long places wait for someone who has gone."""


class Place(NamedTuple):
    side: Side
    person_id: int | None
    ear: Ear | None


@dataclass
class _Pair:
    """The places of one person's ears, or of a left and a right track with no head round them."""

    person_id: int | None
    tracks: dict[Side, int | None]
    seen_s: float


class EarPlaces:
    def __init__(self) -> None:
        self._pairs: list[_Pair | None] = []

    def update(self, ears: Sequence[Ear], people: Sequence[Person], time_s: float) -> list[Place]:
        """A right and then a left place for each pair, as when facing the person."""
        present = {person.person_id for person in people}
        for position, pair in enumerate(self._pairs):
            if pair and pair.person_id in present:
                pair.seen_s = time_s
            elif pair and abs(time_s - pair.seen_s) > KEPT_S:
                self._pairs[position] = None
        filled: dict[tuple[int, Side], Ear] = {}
        known = {track for pair in self._pairs if pair for track in pair.tracks.values()}
        for ear in sorted(ears, key=lambda ear: (ear.track_id not in known, ear.person_id or 0)):
            filled[self._place(ear, filled, time_s), ear.side] = ear
        while self._pairs and not self._pairs[-1]:
            self._pairs.pop()
        return [
            Place(side, pair.person_id if pair else None, filled.get((position, side)))
            for position, pair in enumerate(self._pairs)
            for side in (Side.RIGHT, Side.LEFT)
        ]

    def _place(self, ear: Ear, filled: dict[tuple[int, Side], Ear], time_s: float) -> int:
        """The pair that it had, or else one of its owner's, or else the first that is vacant."""
        own = [
            (pair.tracks.get(ear.side) != ear.track_id, position)
            for position, pair in enumerate(self._pairs)
            if pair and pair.person_id == ear.person_id and (position, ear.side) not in filled
        ]
        self._pairs.append(None)
        position = min(own)[1] if own else self._pairs.index(None)
        pair = self._pairs[position] = self._pairs[position] or _Pair(ear.person_id, {}, time_s)
        pair.tracks[ear.side], pair.seen_s = ear.track_id, time_s
        return position
