"""Giving ears to heads. A head vouches for a faint ear in the right place, and vetoes others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from eartrack.core.heads import EAR_ASPECT, EAR_SHARE, Head, facing, wrapped
from eartrack.core.results import Box, Ear, Side, Stance
from eartrack.detection.ensemble import SURE

# Misfits are in `Head.misfit`'s units. Of the validation photos' ears, 95% are within the first.
_GOOD_FIT, _WORST_FIT = 3.0, 6.5
_UNAIDED_SCORE = 0.15
"""What an ear needs if its fit is not good."""
_SIZES = (0.11, 0.62)
"""The least and the most share of its head's size that an ear has."""
_USUAL_SIZES = (0.165, 0.4)
"""The same for nine ears in ten, and so for one that is only faint."""
_ON_HEAD = 0.6
"""From a head's centre, in its widths and heights: its box, and the ears that stick out."""
_SCORE_WEIGHT, _KEEPING_WEIGHT = 4.0, 2.0
"""The misfit that is made up for by a score of 1, and by having been this person's before."""
_EDGE_ON, _FACE_ON = 0.45, 0.75
"""How squarely an ear faces the camera: up to the first it is a sliver, and from the second not."""
_STRETCH = 1.6
"""Widened by this, a sliver looks more like the ears that the networks know."""
_FROM_BEHIND_DEG = 125
"""Beyond this yaw the networks take an ear for the other side's, as they have seen few such."""
_KEPT_TURN_DEG = 32
"""An ear keeps its turn until its head's roll is this far from it, so that it can't flicker."""


def vouched(ear: Ear) -> float:
    """Its score, raised to as much as its root if its head says that it is seen edge-on.

    There, even a faint ear is mostly a real one. One that faces the camera has no such excuse.
    """
    if ear.head_yaw_deg is None:
        return ear.strength
    doubt = (facing(ear.head_yaw_deg, ear.side) - _EDGE_ON) / (_FACE_ON - _EDGE_ON)
    return float(ear.strength ** ((1 + min(max(doubt, 0), 1)) / 2))


def faintest_vouched(threshold: float) -> float:
    """The networks' own score from which an ear can reach the threshold."""
    return threshold**2


def as_vouched(ears: Iterable[Ear]) -> list[Ear]:
    return [
        ear if (score := vouched(ear)) == ear.score else replace(ear, score=score) for ear in ears
    ]


def is_edge_on(head: Head, side: Side) -> bool:
    return abs(facing(head.yaw_deg, side)) < _FACE_ON


def expected_ear(head: Head, side: Side) -> Ear:
    """Where and how to look for one that has not been found."""
    size = EAR_SHARE * head.box.size
    box = Box.around(*head.point_at(head.usual_offset(side)), EAR_ASPECT * size, size)
    return Ear(
        box, side, 0.0, stance=Stance(head.turn_deg, _STRETCH if is_edge_on(head, side) else 1)
    )


def claim(heads: Mapping[int, Head], ears: list[Ear]) -> tuple[list[Ear], list[Ear]]:
    """The ears that these people own, at most one of each side, and those that may be another's."""
    offers = sorted(
        (cost, position, person_id, side)
        for position, ear in enumerate(ears)
        for person_id, head in heads.items()
        if (side := _side_on(head, ear)) and (cost := _cost(person_id, head, ear, side)) is not None
    )
    owned: dict[int, Ear] = {}
    taken = set()
    for _, position, person_id, side in offers:
        if position not in owned and (person_id, side) not in taken:
            owned[position] = _as_owned(ears[position], person_id, heads[person_id], side)
            taken.add((person_id, side))
    others = [
        ear
        for position, ear in enumerate(ears)
        if position not in owned
        and (ear.strength >= SURE or not any(_lies_on(head, ear) for head in heads.values()))
    ]
    return list(owned.values()), others


def _side_on(head: Head, ear: Ear) -> Side | None:
    """None if it is of the wrong size for this head, or nowhere near it."""
    size = head.box.size
    if abs(ear.box.x - head.box.x) > 2 * size or not _SIZES[0] < ear.box.size / size < _SIZES[1]:
        return None
    if abs(head.yaw_deg) < _FROM_BEHIND_DEG:
        return ear.side
    return min(Side, key=lambda side: head.misfit(side, ear.box.centre) - head.can_show(side))


def _cost(person_id: int, head: Head, ear: Ear, side: Side) -> float | None:
    misfit, share = head.misfit(side, ear.box.centre), ear.box.size / head.box.size
    # A sure ear on a head says more about the head's pose than the head's own network does.
    is_possible = (
        (misfit < _GOOD_FIT and head.can_show(side) and _USUAL_SIZES[0] < share < _USUAL_SIZES[1])
        or (misfit < _WORST_FIT and ear.strength >= _UNAIDED_SCORE)
        or (ear.strength >= SURE and _lies_on(head, ear))
    )
    if not is_possible:
        return None
    return misfit - _SCORE_WEIGHT * ear.strength - _KEEPING_WEIGHT * (ear.person_id == person_id)


def _as_owned(ear: Ear, person_id: int, head: Head, side: Side) -> Ear:
    """With the stance in which to follow it."""
    turn_deg, stretch = ear.stance
    if abs(wrapped(head.roll_deg - turn_deg)) > _KEPT_TURN_DEG:
        turn_deg = head.turn_deg
    is_sliver = is_edge_on(head, side) and (stretch > 1 or ear.strength < _UNAIDED_SCORE)
    stance = Stance(turn_deg, _STRETCH if is_sliver else 1)
    return replace(ear, side=side, person_id=person_id, head_yaw_deg=head.yaw_deg, stance=stance)


def _lies_on(head: Head, ear: Ear) -> bool:
    is_smaller = ear.box.size < _SIZES[1] * head.box.size
    return is_smaller and max(map(abs, head.offset_of(ear.box.centre))) < _ON_HEAD
