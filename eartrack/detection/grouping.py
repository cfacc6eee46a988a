"""Merging the windows that saw the same ear."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Box, Ear, Side
from eartrack.detection.windows import Windows, alike


def connected_sets(is_joined: NDArray[np.bool_]) -> list[list[int]]:
    """The sets of rows that this symmetric matrix joins, directly or through other rows."""
    neighbours = defaultdict(list)
    for first, second in np.argwhere(is_joined).tolist():
        neighbours[first].append(second)
    sets = []
    while neighbours:
        members, waiting = [], [next(iter(neighbours))]
        while waiting:
            if (row := waiting.pop()) in neighbours:
                members.append(row)
                waiting += neighbours.pop(row)
        sets.append(sorted(members))
    return sets


def group(windows: Windows, support: int | None) -> list[Ear]:
    """One ear for each set of windows of one side, best first.

    Its score is the root mean square of the set's `support` best windows. A missing one counts as
    zero, because a real ear is seen by several windows and a false alarm often by one.
    """
    ears, boxes = [], windows.boxes.tolist()
    is_alike = alike(windows.boxes)
    # In plain Python: with a few windows to an ear, NumPy's calls would cost more than the sums.
    for side, scores in zip(Side, windows.scores.T, strict=True):
        squares, is_positive = (scores**2).tolist(), scores**2 > 0
        for members in connected_sets(is_alike & is_positive & is_positive[:, None]):
            weights = [squares[member] for member in members]
            terms = zip(*(boxes[member] for member in members), strict=True)
            box = Box.around(*(fmean(term, weights) for term in terms))
            best = sorted(weights, reverse=True)[:support]
            ears.append(Ear(box, side, math.sqrt(sum(best) / (support or len(best)))))
    return non_maximum_suppression(ears)


def separately(windows: Windows) -> list[Ear]:
    """One ear for each window, for windows that were each placed on an ear of their own."""
    return [
        Ear(Box.around(*box), Side.LEFT if left >= right else Side.RIGHT, max(left, right))
        for box, (left, right) in zip(windows.boxes.tolist(), windows.scores.tolist(), strict=True)
    ]


def non_maximum_suppression(found: Iterable[Ear]) -> list[Ear]:
    """Best first, without any that overlaps a better one: a spot holds one ear."""
    kept: list[Ear] = []
    for candidate in sorted(found, key=lambda each: each.strength, reverse=True):
        if is_apart(candidate, kept):
            kept.append(candidate)
    return kept


def is_apart(one: Ear, others: Iterable[Ear]) -> bool:
    return not any(one.box.overlaps(other.box) for other in others)
