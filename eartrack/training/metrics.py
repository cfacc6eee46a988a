"""Box F1 and side accuracy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eartrack.results import Ear
from eartrack.training.dataset import Label


@dataclass
class Tally:
    """Matches between detections and labels, pooled over pictures."""

    min_iou: float = 0.5
    found: int = 0
    missed: int = 0
    false_alarms: int = 0
    sides_known: int = 0
    sides_right: int = 0

    def add(self, ears: Iterable[Ear], labels: Sequence[Label]) -> None:
        """Match one picture's ears greedily by score. Unsure labels count neither way."""
        unmatched = [label for label in labels if not label.unsure]
        unsure = [label.box for label in labels if label.unsure]
        for ear in sorted(ears, key=lambda ear: ear.strength, reverse=True):
            best = max(unmatched, key=lambda label: ear.box.iou(label.box), default=None)
            if best and ear.box.iou(best.box) >= self.min_iou:
                unmatched.remove(best)
                self.found += 1
                self.sides_known += best.side is not None
                self.sides_right += best.side is ear.side
            # As in COCO, an unsure region excuses a detection that lies mostly inside it.
            elif all(ear.box.within(box).area < self.min_iou * ear.box.area for box in unsure):
                self.false_alarms += 1
        self.missed += len(unmatched)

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


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
