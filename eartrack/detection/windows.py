"""Scored boxes, as they pass from one network to the next."""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eartrack.core.results import Floats

if TYPE_CHECKING:
    from torch import Tensor

_SAME_SPOT_SHIFT = 0.3
"""In box sizes. Corrected boxes on one ear lie closer than this, and two ears further apart."""
_SAME_SPOT_RATIO = 1.6
"""Just over the pyramid's step, so that windows from neighbouring levels can meet."""
_SPARE_WINDOWS = 1
"""L's best windows on an ear are not always those that M and S like best."""


class Windows(NamedTuple):
    boxes: Floats
    """Centre x, centre y, width and height."""
    scores: Floats
    """Left and right."""

    def positive(self) -> "Windows":
        kept = self.scores.any(axis=1)
        return Windows(self.boxes[kept], self.scores[kept])

    def promising(self, least: float) -> "Windows":
        """Those on a spot where some window reaches this score."""
        kept = alike(self.boxes)[:, self.scores.max(axis=1) >= least].any(axis=1)
        return Windows(self.boxes[kept], self.scores[kept])

    def joined(self, other: "Windows") -> "Windows":
        return Windows(*map(np.concatenate, zip(self, other, strict=True)))


NO_WINDOWS = Windows(np.empty((0, 4)), np.empty((0, 2)))


def library_of[Rows: (Floats, "Tensor")](rows: Rows) -> ModuleType:
    """Scores and boxes are worked out by the same code: in NumPy on a CPU, in torch on a GPU."""
    return np if isinstance(rows, np.ndarray) else sys.modules["torch"]


def alike[Rows: (Floats, "Tensor")](boxes: Rows) -> Rows:
    """For each two boxes, whether they are close in both place and size."""
    library = library_of(boxes)
    x, y, sizes = boxes[..., :1], boxes[..., 1:2], library.maximum(boxes[..., 2:3], boxes[..., 3:])
    smaller = library.minimum(sizes, sizes.swapaxes(-1, -2))
    larger = library.maximum(sizes, sizes.swapaxes(-1, -2))
    distances = library.hypot(x - x.swapaxes(-1, -2), y - y.swapaxes(-1, -2))
    pairs: Rows = (distances < _SAME_SPOT_SHIFT * larger) & (larger < _SAME_SPOT_RATIO * smaller)
    return pairs


def thinned[Rows: (Floats, "Tensor")](boxes: Rows, scores: Rows, support: int | None) -> Rows:
    """Non-maximum suppression that keeps a few: zero scores for all but each ear's best windows.

    An ear is scored on `support` windows, so confirming many more would be wasted.
    """
    if support is None:
        return scores
    library, left, right = library_of(scores), scores[..., :1], scores[..., 1:]
    strengths, is_left = left + right, left > right
    is_better = (strengths.swapaxes(-1, -2) > strengths) & (is_left.swapaxes(-1, -2) == is_left)
    better = library.logical_and(alike(boxes), is_better).sum(axis=-1, keepdims=True)
    kept: Rows = scores * (better < support + _SPARE_WINDOWS)
    return kept
