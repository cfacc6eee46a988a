"""Telling which hits and heads are one and the same."""

from collections.abc import Iterable

import numpy as np

from eartrack.core.heads import Head
from eartrack.core.results import Floats
from eartrack.detection.windows import alike

_SAME_HEAD_IOU, _INSIDE = 0.45, 0.8
"""Two boxes are one head if they overlap by the first, or one has this share within the other."""


def lie_on(poses: Floats, heads: Floats) -> np.ndarray:
    """Whether each is centred on the middle of one of these heads, and is not much larger."""
    offsets, sizes = np.abs(poses[:, None, :2] - heads[:, :2]), heads[:, 2:4]
    is_on: np.ndarray = (offsets < 0.35 * sizes) & (poses[:, None, 2:4] < 2 * sizes)
    return np.asarray(np.any(is_on.all(axis=2), axis=1))


def best_on_each_spot(poses: Floats, count: int) -> np.ndarray:
    # They come best first, so a pose's betters lie under the diagonal.
    better: np.ndarray = np.tril(alike(poses[:, :4]), -1).sum(axis=1)
    return better < count


def distinct(heads: Iterable[Head]) -> list[Head]:
    """Best first, and each once. Two heads may overlap more than two ears can."""
    kept: list[Head] = []
    for head in sorted(heads, key=lambda each: each.score, reverse=True):
        box = head.box
        if not any(
            box.iou(other) > _SAME_HEAD_IOU
            or box.within(other).area > _INSIDE * min(box.area, other.area)
            for other, *_ in kept
        ):
            kept.append(head)
    return kept
