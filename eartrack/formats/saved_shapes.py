"""Giving a CSV's rows the landmarks that only its record holds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from eartrack.core.columns import NAMED_TERMS, saved_points
from eartrack.core.results import LANDMARKS, Box, Floats, Side
from eartrack.core.shapes import Shape
from eartrack.formats.record import Record, stored_shapes

_LEAST_LIKENESS = 0.5


class SavedShapes:
    """A spreadsheet may have changed any cell, so rows are matched by place and not by number."""

    def __init__(self, record: Record | None) -> None:
        """Raises `ValueError` if the record's landmarks are damaged."""
        names = [source.name.strip() for source in record.sources] if record else []
        self._is_only = len(names) == 1
        self._shapes: dict[tuple[str, int], list[Shape]] = defaultdict(list)
        for source, frame, _, shape in stored_shapes(record) if record else ():
            if not 0 <= source < len(names):
                raise ValueError(f"there is no source {source}")
            self._shapes[self._key(names[source], frame)].append(shape)

    def landmarks(
        self, source: str, frame: int, box: Box, side: Side, named: list[float]
    ) -> Floats:
        """`named` are the row's own cells. With no match, the other points are NaN."""
        shapes = self._shapes.get(self._key(source, frame), ())
        for shape in shapes:
            if shape.box == box and shape.side is side and _named(shape) == named:
                return shape.points
        points, typed = np.full((LANDMARKS, 2), np.nan), np.full(len(named), True)
        if match := _likeliest(shapes, box, named):
            points, typed = (
                saved_points(match.fitted(box, side)),
                np.not_equal(_named(match), named),
            )
        points.put(NAMED_TERMS[typed], np.array(named)[typed])
        return points

    def by_box(self, source: str, frame: int, box: Box, side: Side) -> Floats | None:
        """For a CSV whose columns of landmarks were deleted."""
        shapes = self._shapes.get(self._key(source, frame), ())
        match = max(shapes, key=lambda shape: shape.box.iou(box), default=None)
        is_same = match and match.box.iou(box) > _LEAST_LIKENESS
        return saved_points(match.fitted(box, side)) if match and is_same else None

    def _key(self, source: str, frame: int) -> tuple[str, int]:
        return "" if self._is_only else source, frame


def _named(shape: Shape) -> list[float]:
    named: list[float] = shape.points.take(NAMED_TERMS).tolist()
    return named


def _likeliest(shapes: Sequence[Shape], box: Box, named: list[float]) -> Shape | None:
    """The one with the row's points, to a spreadsheet's rounding, or else with about its box."""

    def likeness(shape: Shape) -> float:
        return np.allclose(_named(shape), named, rtol=0, atol=0.51) + shape.box.iou(box)

    best = max(shapes, key=likeness, default=None)
    return best if best and likeness(best) > _LEAST_LIKENESS else None
