"""Batches of augmented windows for one network."""

import itertools
import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats, Image, Side
from eartrack.detection.outputs import BACKGROUND, BOX_TERMS, CLASSES, LEFT, RIGHT
from eartrack.formats.labels import Label
from eartrack.networks.layers import NetworkConfig
from eartrack.training import augment
from eartrack.training.corpus import NEAR_RATIO, NEAR_SHIFT, Corpus, Spot
from eartrack.training.mining import FalseAlarms

_SIDE_CLASSES = {Side.LEFT: [LEFT], Side.RIGHT: [RIGHT], None: [LEFT, RIGHT]}
_EAR_SHARE = 0.4


class Tolerance(NamedTuple):
    """How far off an ear a network's windows fall: in ear sizes, and as a ratio of sizes."""

    shift: float
    ratio: float


class Batch(NamedTuple):
    windows: Image
    allowed: NDArray[np.bool_]
    """The classes that count as right for each window."""
    box_terms: NDArray[np.float32]
    """Regression targets of the first windows, which are the ones on ears."""


class Sampler:
    def __init__(
        self,
        corpus: Corpus,
        config: NetworkConfig,
        tolerance: Tolerance,
        false_alarms: FalseAlarms,
        random: Random,
    ) -> None:
        self._corpus = corpus
        self._config = config
        self._tolerance = tolerance
        self._false_alarms = false_alarms
        self._cumulative_weights = list(itertools.accumulate(false_alarms.weights.tolist()))
        self._random = random

    def batch(self, size: int) -> Batch:
        side = self._config.window
        ears = round(size * _EAR_SHARE)
        batch = Batch(
            np.empty((size, side, side, 3), np.uint8),
            np.zeros((size, CLASSES), np.bool_),
            np.empty((ears, BOX_TERMS), np.float32),
        )
        for row in range(ears):
            photo, label = self._random.choice(self._corpus.ears)
            batch.windows[row], classes, batch.box_terms[row] = self.ear(photo, label)
            batch.allowed[row, classes] = True
        for row in range(ears, size):
            batch.windows[row] = self._render(*self._background(), (0, 0, 0.6, 1))
        batch.allowed[ears:, BACKGROUND] = True
        return batch

    def ear(self, photo: int, label: Label) -> tuple[Image, list[int], tuple[float, ...]]:
        """A window near an ear, the classes that are right for it, and its regression target."""
        random = self._random
        angle, stretch = self._pose()
        # An ear is closer to the ellipse in its box than to the box, whose corners would swing out.
        cos, sin = math.cos(angle), math.sin(angle)
        width = math.hypot(label.box.width * cos, label.box.height * sin) / abs(stretch)
        height = math.hypot(label.box.width * sin, label.box.height * cos)
        side = label.side.opposite if label.side and stretch < 0 else label.side
        classes = _SIDE_CLASSES[side]

        shift, ratio = self._tolerance
        if self._config.regresses_box and random.random() < 0.12:
            # Further off, a window may call it background, but must still point at the ear.
            shift, ratio = min(2 * shift, 0.8 * NEAR_SHIFT), min(ratio**2, 0.9 * NEAR_RATIO)
            classes = [*classes, BACKGROUND]
        across, down = random.uniform(-shift, shift), random.uniform(-shift, shift)
        size = max(width, height) * ratio ** random.uniform(-1, 1)
        spot = Spot(photo, *label.box.centre, size, angle, stretch).moved(-across, -down)
        box = (across, down, width / size, height / size)
        window = self._render(spot, augment.random_light(random), box)
        return window, classes, (across, down, math.log(box[2]), math.log(box[3]))

    def _pose(self) -> tuple[float, float]:
        random = self._random
        angle = random.uniform(-0.8, 0.8) if random.random() < 0.2 else random.gauss(0, 0.15)
        return angle, random.choice((-1, 1)) * math.exp(random.gauss(0, 0.14))

    def _background(self) -> tuple[Spot, Floats]:
        random = self._random
        # Bounded, since a photo can be all ear; the last resort looks beyond its edge.
        for _ in range(100):
            kind, light = random.random(), augment.random_light(random)
            if kind < 0.65 and self._cumulative_weights:
                rows = range(len(self._cumulative_weights))
                row = random.choices(rows, cum_weights=self._cumulative_weights)[0]
                spot, mined_light = self._false_alarms.spot(row)
                spot = spot.moved(
                    random.gauss(0, 0.05), random.gauss(0, 0.05), random.uniform(0.9, 1.1)
                )
                light = mined_light if random.random() < 0.5 else light
            elif kind < 0.82:
                photo, label = random.choice(self._corpus.ears)
                spot = Spot(photo, *label.box.centre, label.box.size, *self._pose())
                spot = spot.moved(
                    random.gauss(0, 1), random.gauss(0, 1), 3 ** random.uniform(-1, 1)
                )
            else:
                spot = self._anywhere()
            if self._corpus.is_background(spot):
                return spot, light
        return Spot(0, -1000, -1000, 16), light

    def _anywhere(self) -> Spot:
        random = self._random
        photo = random.randrange(len(self._corpus.pictures))
        picture = self._corpus.pictures[photo]
        size = 16 * (min(picture.width, picture.height) / 16) ** (random.random() ** 1.5)
        x, y = random.uniform(0, picture.width), random.uniform(0, picture.height)
        return Spot(photo, x, y, size, *self._pose())

    def _render(self, spot: Spot, light: Floats, box: tuple[float, ...]) -> Image:
        """The augmented window on a spot. `box` places the ear in it, in units of its size."""
        random, side, ear_px = self._random, self._config.window, self._config.ear_px
        window = self._corpus.view(spot, ear_px, side, side)
        if random.random() < 0.12:
            above = spot.moved(random.gauss(0, 0.2), -random.uniform(0.8, 1.2))
            augment.lay_hair(window, ear_px, self._corpus.view(above, ear_px, side, side), random)
        elif random.random() < 0.2:
            clutter = self._anywhere()
            if self._corpus.is_background(clutter):
                augment.cover(window, ear_px, self._corpus.view(clutter, side, side, side), random)
        if random.random() < 0.25:
            augment.shade(window, ear_px, random)
        cv2.transform(window, light, window)
        augment.degrade(window, ear_px, random)
        self._corpus.grey_outside(window, spot, ear_px)
        if random.random() < 0.17:
            x, y, width, height = (term * ear_px for term in box)
            augment.cut_surroundings(window, (x + side / 2, y + side / 2, width, height), random)
        return window
