"""How well a head detector does on labelled photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from eartrack.core.heads import Head, wrapped
from eartrack.core.results import Ear, Side
from eartrack.core.wording import counted
from eartrack.detection.heads import HeadDetector
from eartrack.formats.labels import Label, Photo
from eartrack.imaging.octaves import Octaves
from eartrack.sources.stills import read_image
from eartrack.training.metrics import Tally

MIN_HEAD = 24
"""Smaller than a scan's usual least, since labelled photos are small and so are their heads."""


@dataclass
class HeadTally:
    boxes: Tally = field(default_factory=Tally)
    yaw_errors: list[float] = field(default_factory=list)

    def add(self, heads: Sequence[Head], labels: Sequence[Label]) -> None:
        # Boxes are matched as ears' are. Head labels have no side, so the one given here is unused.
        self.boxes.add([Ear(head.box, Side.LEFT, head.score) for head in heads], labels)
        for label in labels:
            matches = (head for head in heads if head.box.iou(label.box) >= self.boxes.min_iou)
            if label.yaw_deg is not None and not label.unsure and (head := next(matches, None)):
                self.yaw_errors.append(degrees_apart(head.yaw_deg, label.yaw_deg))

    def describe(self) -> str:
        boxes, wrong = self.boxes, counted(self.boxes.false_alarms, "false head")
        lines = [
            f"head precision   {boxes.precision:.4f}  ({wrong})",
            f"head recall      {boxes.recall:.4f}  ({boxes.found} found, {boxes.missed} missed)",
        ]
        if self.yaw_errors:
            lines.append(f"mean yaw error   {fmean(self.yaw_errors):.1f} degrees")
        return "\n".join(lines)


def tally_heads(detector: HeadDetector, photos: Iterable[Photo]) -> HeadTally:
    tally = HeadTally()
    for photo in photos:
        picture = Octaves(read_image(photo.path))
        # In a large photo, the search stops at a fiftieth of its width, which bounds the time.
        min_head = max(MIN_HEAD, max(picture.width, picture.height) / 50)
        tally.add(detector.find(picture, min_head), photo.labels)
    return tally


def degrees_apart(one: float, other: float) -> float:
    return abs(wrapped(one - other))
