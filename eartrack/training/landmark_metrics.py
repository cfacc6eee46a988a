"""How far landmarks lie from their labels."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from eartrack.core.results import LANDMARKS, LOBE, TOP, TRAGUS, Ear, Floats
from eartrack.formats.labels import Label

_SAME_EAR_IOU = 0.5
_REPORTED = {"landmark": list(range(LANDMARKS)), "top": [TOP], "lobe": [LOBE], "tragus": [TRAGUS]}


class LandmarkTally:
    """Errors are shares of the labelled box's diagonal, on the ears that were found."""

    def __init__(self) -> None:
        self.errors: list[Floats] = []
        """Each ear's, by point, with NaN for those that are not labelled."""

    def add(self, ears: Sequence[Ear], labels: Sequence[Label]) -> None:
        for label in labels:
            ear = found_at(label, ears)
            if ear and ear.landmarks is not None and label.landmarks is not None:
                misses = np.hypot(*(ear.landmarks - label.landmarks).T)
                self.errors.append(misses / np.hypot(label.box.width, label.box.height))

    def means(self) -> dict[str, float]:
        errors = np.array(self.errors)
        chosen = {name: errors[:, points] for name, points in _REPORTED.items() if len(errors)}
        known = {name: each[np.isfinite(each)] for name, each in chosen.items()}
        return {name: fmean(each) for name, each in known.items() if each.size}


def found_at(label: Label, ears: Sequence[Ear]) -> Ear | None:
    best = max(ears, key=lambda ear: ear.box.iou(label.box), default=None)
    return best if best and not label.unsure and best.box.iou(label.box) >= _SAME_EAR_IOU else None
