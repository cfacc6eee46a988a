"""Merging the windows that saw the same ear."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from eartrack.core.results import Box, Ear, Floats, Side
from eartrack.detection.windows import Windows, alike


def partition(boxes: Floats) -> list[list[int]]:
    """Disjoint sets of boxes (centre x, centre y, width, height) alike in place and size."""
    sets = DisjointSet(range(len(boxes)))
    for first, second in np.argwhere(np.triu(alike(boxes), 1)).tolist():
        sets.merge(first, second)
    return [sorted(members) for members in sets.subsets()]


def group(windows: Windows, support: int | None) -> list[Ear]:
    """One ear for each set of windows of one side, best first, scored by their RMS."""
    ears = []
    for side, side_scores in zip(Side, windows.scores.T, strict=True):
        boxes, scores = windows.boxes[side_scores > 0], side_scores[side_scores > 0]
        for members in partition(boxes):
            weights = scores[members] ** 2
            best = np.sort(weights)[::-1][:support]
            box = Box.around(*(weights @ boxes[members] / weights.sum()).tolist())
            ears.append(Ear(box, side, float(np.sqrt(best.sum() / (support or len(best))))))
    return without_rivals(ears)


def separately(windows: Windows) -> list[Ear]:
    """One ear for each window, for windows that were each placed on an ear of their own."""
    return without_rivals(
        [
            Ear(Box.around(*box), Side.LEFT if left >= right else Side.RIGHT, max(left, right))
            for box, (left, right) in zip(
                windows.boxes.tolist(), windows.scores.tolist(), strict=True
            )
        ]
    )


def without_rivals(ears: list[Ear]) -> list[Ear]:
    """One spot holds one ear: drop its weaker readings, as the other side or at another size."""
    kept: list[Ear] = []
    for ear in sorted(ears, key=lambda ear: ear.strength, reverse=True):
        if not any(ear.box.overlaps(other.box) for other in kept):
            kept.append(ear)
    return kept
