"""Videos with exact truth, made by moving, scaling and covering labelled photos."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import cv2
import motmetrics
import numpy as np

from eartrack.core.results import Box, FrameResult, Image
from eartrack.formats.labels import Label
from eartrack.sources.base import Frame, Source

WIDTH, HEIGHT, RATE = 800, 450, 30
_MOSTLY_HIDDEN, _MOSTLY_SHOWN = 0.85, 0.15
Found = list[list[tuple[int, Box]]]
"""For each frame: each track's number and box."""


@dataclass(frozen=True)
class Actor:
    """A photo that glides from one place to another."""

    image: Image
    labels: Sequence[Label]
    start: tuple[float, float]
    end: tuple[float, float]
    scales: tuple[float, float] = (1, 1)
    covered: tuple[float, float] = (0, 0)
    """The seconds between which what it labels is hidden."""
    poses: Sequence[Image] = ()
    """Pictures to go to and fro through in place of `image`, one in every four frames."""
    cover_radius: float = 1.0
    """In sizes of what is covered."""

    def image_at(self, index: int) -> Image:
        to_and_fro = [*self.poses, *self.poses[-2:0:-1]] or [self.image]
        return to_and_fro[index // 4 % len(to_and_fro)]


class Scene(Source):
    """Later actors pass in front of earlier ones."""

    name, width, height, rate = "scene", WIDTH, HEIGHT, RATE

    def __init__(self, actors: Sequence[Actor], seconds: float, *, noise: float = 3) -> None:
        self.truth: list[dict[int, tuple[Box, float]]] = []
        """For each frame and label: its box, and the share of it that is hidden."""
        self._actors, self._count = actors, round(seconds * RATE)
        self._noise = (
            np.random.default_rng(0).normal(0, noise, (HEIGHT + 97, WIDTH, 3)).astype(np.int16)
        )

    def frames(self) -> Iterator[Frame]:
        self.truth = []
        for index in range(self._count):
            image, ears = np.full((HEIGHT, WIDTH, 3), 90, np.uint8), {}
            for number, actor in enumerate(self._actors):
                area, boxes = self._draw(image, actor, index)
                ears = {
                    n: (box, max(hidden, box.within(area).area / box.area))
                    for n, (box, hidden) in ears.items()
                }
                covered = actor.covered[0] <= index / RATE < actor.covered[1]
                for ear, box in enumerate(boxes):
                    outside = 1 - box.within(Box(0, 0, WIDTH, HEIGHT)).area / box.area
                    ears[10 * number + ear] = box, 1.0 if covered else outside
                    if covered:
                        radius = round(actor.cover_radius * box.size)
                        cv2.circle(image, [round(c) for c in box.centre], radius, (60, 70, 60), -1)
            self.truth.append(ears)
            grain = self._noise[index * 31 % 97 :][:HEIGHT]
            yield Frame(index, index / RATE, cv2.add(image, grain, dtype=cv2.CV_8U))

    def close(self) -> None:
        pass

    def _draw(self, image: Image, actor: Actor, index: int) -> tuple[Box, list[Box]]:
        share = index / max(self._count - 1, 1)
        x, y, scale = (
            a + (b - a) * share
            for a, b in (*zip(actor.start, actor.end, strict=True), actor.scales)
        )
        area = Box.around(x, y, actor.image.shape[1] * scale, actor.image.shape[0] * scale)
        matrix = np.array(
            [(scale, 0, area.x + (scale - 1) / 2), (0, scale, area.y + (scale - 1) / 2)]
        )
        cv2.warpAffine(
            actor.image_at(index), matrix, (WIDTH, HEIGHT), image, borderMode=cv2.BORDER_TRANSPARENT
        )
        boxes = (label.box for label in actor.labels)
        return area, [
            Box(area.x + b.x * scale, area.y + b.y * scale, b.width * scale, b.height * scale)
            for b in boxes
        ]


def crossing(heads: Sequence[tuple[Image, Sequence[Label]]], random: Random) -> Scene:
    """Heads that cross the picture both ways, growing or shrinking; the first is also covered."""
    actors = []
    for number, (image, labels) in enumerate(heads):
        scale = random.uniform(34, 44) / min(label.box.size for label in labels)
        ends = [(x, random.uniform(120, HEIGHT - 120)) for x in (40, WIDTH - 40)][:: (-1) ** number]
        scales = scale * random.uniform(0.85, 1.15), scale * random.uniform(0.85, 1.15)
        actors.append(Actor(image, labels, *ends, scales, (0.4, 1.0) if number == 0 else (0, 0)))
    return Scene(actors, 4)


def ears_in(results: Sequence[FrameResult]) -> Found:
    return [[(ear.track_id, ear.box) for ear in result.ears] for result in results]


def accumulate(scene: Scene, found: Found) -> motmetrics.MOTAccumulator:
    """As in MOT Challenge, what is partly hidden counts neither way."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for truth, in_frame in zip(scene.truth, found, strict=True):
        shown = {n: box for n, (box, hidden) in truth.items() if hidden < _MOSTLY_SHOWN}
        partly = [box for box, hidden in truth.values() if _MOSTLY_SHOWN <= hidden < _MOSTLY_HIDDEN]
        counted = {
            number: box
            for number, box in in_frame
            if any(box.iou(true) >= 0.5 for true in shown.values())
            or not any(box.overlaps(true) for true in partly)
        }
        distances = [
            [1 - iou if (iou := box.iou(true)) >= 0.5 else math.nan for box in counted.values()]
            for true in shown.values()
        ]
        accumulator.update(list(shown), list(counted), distances)
    return accumulator


def identity_scores(accumulators: Sequence[motmetrics.MOTAccumulator]) -> dict[str, float]:
    names = ["idf1", "mota", "num_switches"]
    table = motmetrics.metrics.create().compute_many(
        accumulators, metrics=names, generate_overall=True
    )
    return table.loc["OVERALL"].to_dict()
