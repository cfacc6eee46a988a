"""Which detection continues which track."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box, Ear
from eartrack.tracking.looks import Look
from eartrack.tracking.motion import Motion
from eartrack.tracking.person import PersonTrack
from eartrack.tracking.track import Track

_IMPOSSIBLE, _TIE_BREAK = 1e6, 1e-12


def associate_ears(tracks: Sequence[Track], ears: Sequence[Ear], time_s: float) -> dict[int, Track]:
    """By place, size and side alone, which is all that an ear with no known head has."""
    return _cheapest(
        tracks, [_ear_costs(track, ears, time_s) for track in tracks if ears], tuning.UNPAIRED_COST
    )


def associate_heads(
    people: Sequence[PersonTrack],
    heads: Sequence[tuple[Head, Look]],
    frames: tuple[int, int],
    time_s: float,
) -> dict[int, PersonTrack]:
    """By place, size and look. `frames` are the last one that was searched, and this one."""
    return _cheapest(
        people,
        [_head_costs(each, heads, frames, time_s) for each in people if heads],
        tuning.UNPAIRED_PERSON_COST,
    )


def _cheapest[AnyTrack: (Track, PersonTrack)](
    tracks: Sequence[AnyTrack], costs: list[list[float]], unpaired: float
) -> dict[int, AnyTrack]:
    """The cheapest one-to-one pairing, from each paired detection's position to its track."""
    if not costs:
        return {}
    # Of pairs that cost more than leaving a track unpaired, a possible one must still come first.
    table = np.array(costs)
    rows, columns = linear_sum_assignment(np.minimum(table, unpaired) + _TIE_BREAK * table)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {column: tracks[row] for row, column in pairs if costs[row][column] < _IMPOSSIBLE}


def _ear_costs(track: Track, ears: Sequence[Ear], time_s: float) -> list[float]:
    moves = _moving_costs(track.motion, [ear.box for ear in ears], time_s, tuning.EAR_REACH)
    handicap = _handicap(track, time_s, tuning.TENTATIVE_COST)
    costs = []
    for ear, move in zip(ears, moves, strict=True):
        cost = move + tuning.OTHER_SIDE_COST * (ear.side is not track.side)
        # A head has settled its ear's side, so that can't be a slip.
        is_slip = ear.person_id is None and not track.has_owner and track.accepts(ear.side, time_s)
        is_possible = cost < 1 and (ear.side is track.side or is_slip)
        costs.append(cost + handicap if is_possible else _IMPOSSIBLE)
    return costs


def _head_costs(
    person: PersonTrack, heads: Sequence[tuple[Head, Look]], frames: tuple[int, int], time_s: float
) -> list[float]:
    was_hidden, is_cut_off = person.detected.frame < frames[0], person.is_cut_off(frames[1])
    is_long_gone = was_hidden and time_s - person.last.time_s > tuning.HEAD_RECHECK_S
    # After a cut, only the same look is the same person.
    unlikeness = person.gallery.distance if is_cut_off else person.gallery.surprise
    usual = tuning.RETURNING_LOOK if was_hidden else tuning.FOLLOWED_LOOK
    usual = person.cut_look if is_cut_off else usual
    handicap = _handicap(person, time_s, tuning.TENTATIVE_PERSON_COST)
    found, costs = [head for head, _ in heads], []
    for (head, look), move in zip(heads, _head_moves(person, found, time_s), strict=True):
        cost = _IMPOSSIBLE
        if move < 1:
            is_doubtful = is_behind(head, found) or (is_long_gone and head.score < tuning.SURE_HEAD)
            apart = max(unlikeness(look), 0)
            most = min(usual, tuning.DOUBTFUL_LOOK) if is_doubtful else usual
            if is_long_gone:
                # The further from where they should be, the more a look has to prove.
                most -= (most - tuning.SAME_LOOK) * min(2 * move, 1)
            if apart < most:
                cost = handicap + (move + tuning.LOOK_COST * apart) / 2
        costs.append(cost)
    return costs


def _head_moves(person: PersonTrack, heads: Sequence[Head], time_s: float) -> list[float]:
    """Going behind another head, a box shrinks and lags, so where it was last clear counts too."""
    boxes = [head.box for head in heads]
    return _moving_costs(person.motion, boxes, time_s, tuning.HEAD_REACH, person.clear_box)


def is_behind(head: Head, heads: Iterable[Head]) -> bool:
    """Much of it lies under a surer head. The networks also imagine heads there."""
    surer = (other.box for other in heads if other.score > head.score)
    return any(head.box.within(box).area > tuning.BEHIND_SHARE * head.box.area for box in surer)


def is_crowded(head: Head, others: Iterable[Box]) -> bool:
    return any(head.box.within(box).area > tuning.CROWDED_SHARE * head.box.area for box in others)


def is_within_reach(person: PersonTrack, head: Head, time_s: float) -> bool:
    return _head_moves(person, [head], time_s)[0] < 1


def _handicap(track: Track | PersonTrack, time_s: float, tentative_cost: float) -> float:
    hidden_s = min(time_s - track.last.time_s, 1)
    return tuning.HIDDEN_COST_PER_S * hidden_s + tentative_cost * (not track.confirmed)


def _moving_costs(
    motion: Motion,
    boxes: Sequence[Box],
    time_s: float,
    reach: tuning.Reach,
    clear: Box | None = None,
) -> list[float]:
    hidden_s = time_s - motion.time_s
    clear = clear or motion.box
    furthest = clear.size * min(reach.at_once + reach.per_s * hidden_s, reach.most)
    # Since it was last seen, it carried on, or (which is less likely) it stopped.
    guesses = (
        (motion.expected(time_s), 0),
        (motion.cruised(time_s), tuning.CRUISED_COST),
        (clear, tuning.STOPPED_COST),
    )
    places = [(box.centre, box.size, doubt) for box, doubt in guesses]
    return [
        min(
            doubt
            + math.dist(centre, there) / furthest
            + tuning.SIZE_COST * math.log(size / expected) ** 2
            for there, expected, doubt in places
        )
        for centre, size in [(box.centre, box.size) for box in boxes]
    ]
