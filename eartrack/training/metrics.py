"""Box F1, side accuracy and the pixel metrics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Ear
from eartrack.formats.labels import Label


class Errors(NamedTuple):
    misses: list[Label]
    false_alarms: list[Ear]
    wrong_sides: list[Ear]


@dataclass
class Tally:
    """Matches between detections and labels, pooled over pictures."""

    min_iou: float = 0.5
    found: int = 0
    missed: int = 0
    false_alarms: int = 0
    sides_known: int = 0
    sides_right: int = 0

    def add(self, ears: Iterable[Ear], labels: Sequence[Label]) -> Errors:
        """Match one picture's ears greedily by score. Unsure labels count neither way."""
        errors = Errors([label for label in labels if not label.unsure], [], [])
        unsure = [label.box for label in labels if label.unsure]
        for ear in sorted(ears, key=lambda ear: ear.strength, reverse=True):
            best = max(errors.misses, key=lambda label: ear.box.iou(label.box), default=None)
            if best and ear.box.iou(best.box) >= self.min_iou:
                errors.misses.remove(best)
                self.found += 1
                self.sides_known += best.side is not None
                self.sides_right += best.side is ear.side
                if best.side is ear.side.opposite:
                    errors.wrong_sides.append(ear)
            # As in COCO, an unsure region excuses a detection that lies mostly inside it.
            elif all(ear.box.within(box).area < self.min_iou * ear.box.area for box in unsure):
                errors.false_alarms.append(ear)
        self.missed += len(errors.misses)
        self.false_alarms += len(errors.false_alarms)
        return errors

    @property
    def precision(self) -> float:
        return _share(self.found, self.found + self.false_alarms)

    @property
    def recall(self) -> float:
        return _share(self.found, self.found + self.missed)

    @property
    def f1(self) -> float:
        return _share(2 * self.found, 2 * self.found + self.missed + self.false_alarms)

    @property
    def side_accuracy(self) -> float:
        return _share(self.sides_right, self.sides_known)


class PixelTally:
    """The four metrics of the PED-CED paper: each is taken per picture, and then averaged."""

    def __init__(self) -> None:
        self._pictures: list[dict[str, float]] = []

    def add(self, guess: NDArray[np.bool_], truth: NDArray[np.bool_]) -> None:
        shared, guessed, true = (int(mask.sum()) for mask in (guess & truth, guess, truth))
        either = guessed + true - shared
        totals = {"IoU": either, "precision": guessed, "recall": true}
        # A picture that rightly has no ears is perfect; any other with nothing shared scores 0.
        scores = {name: shared / max(total, 1) if either else 1 for name, total in totals.items()}
        self._pictures.append(scores | {"accuracy": 1 - (either - shared) / truth.size})

    def means(self) -> dict[str, float]:
        names = self._pictures[0] if self._pictures else ()
        return {name: fmean(picture[name] for picture in self._pictures) for name in names}


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
