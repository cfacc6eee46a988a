"""Batches of augmented windows for one network: what ears and heads share."""

import itertools
import math
from abc import ABC, abstractmethod
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats, Image
from eartrack.formats.labels import Label
from eartrack.networks.layers import NetworkConfig
from eartrack.training import augment
from eartrack.training.corpus import NEAR_RATIO, NEAR_SHIFT, Corpus, Spot
from eartrack.training.mining import FalseAlarms

_POSITIVE_SHARE = 0.4
"""Of a batch. Background is the more varied, and gets the rest."""
_FAR_SHARE = 0.12
"""Of the positives. They teach the box's correction to reach further than a scan needs."""
_MINED_SHARE, _NEARBY_SHARE = 0.65, 0.17
"""Of the background: mined false alarms, and near misses of a label. The rest lies anywhere."""


class Tolerance(NamedTuple):
    """How far off their object a network's windows fall: in its sizes, and as a ratio of sizes."""

    shift: float
    ratio: float


class Batch(NamedTuple):
    windows: Image
    allowed: NDArray[np.bool_]
    """The classes that count as right for each window."""
    terms: NDArray[np.float32]
    """Regression targets of the first windows, which are the positives."""


class Example(NamedTuple):
    window: Image
    classes: list[int]
    """Those that count as right for it."""
    terms: tuple[float, ...]
    """Its regression target."""


class Sampler(ABC):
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
        self._positives = corpus.positives

    def batch(self, size: int) -> Batch:
        side, count = self._config.window, round(size * _POSITIVE_SHARE)
        windows = np.empty((size, side, side, 3), np.uint8)
        allowed, targets = np.zeros((size, self._config.classes), np.bool_), []
        for row in range(count):
            windows[row], classes, terms = self.positive(*self._random.choice(self._positives))
            allowed[row, classes] = True
            targets.append(terms)
        for row in range(count, size):
            windows[row] = self._render(*self._background(), (0, 0, 0.6, 1))
        allowed[count:, -1] = True  # Background is the last class.
        return Batch(windows, allowed, np.array(targets, np.float32))

    @abstractmethod
    def positive(self, photo: int, label: Label) -> Example:
        """A window near this label."""

    @abstractmethod
    def _pose(self) -> tuple[float, float]:
        """A random angle and stretch for a `Spot`."""

    @abstractmethod
    def _render(self, spot: Spot, light: Floats, box: tuple[float, ...]) -> Image:
        """The augmented window on a spot. `box` places the object, in units of the spot's size."""

    def _near(
        self, centred: Spot, width: float, height: float
    ) -> tuple[Image, bool, tuple[float, ...]]:
        """A window that is a little off an object, whether it is far off, and its box's terms.

        A window that is far off may be called background, but must still point at the object.
        """
        random, (shift, ratio) = self._random, self._tolerance
        is_far = self._config.regresses_box and random.random() < _FAR_SHARE
        if is_far:
            shift, ratio = min(2 * shift, 0.8 * NEAR_SHIFT), min(ratio**2, 0.9 * NEAR_RATIO)
        across, down = random.uniform(-shift, shift), random.uniform(-shift, shift)
        size = centred.size * ratio ** random.uniform(-1, 1)
        spot = centred._replace(size=size).moved(-across, -down)
        box = (across, down, width / size, height / size)
        window = self._render(spot, augment.random_light(random), box)
        return window, is_far, (across, down, math.log(box[2]), math.log(box[3]))

    def _background(self) -> tuple[Spot, Floats]:
        random = self._random
        # Bounded, since a photo can be all ear; the last resort looks beyond its edge.
        for _ in range(100):
            kind, light = random.random(), augment.random_light(random)
            if kind < _MINED_SHARE and self._cumulative_weights:
                rows = range(len(self._cumulative_weights))
                row = random.choices(rows, cum_weights=self._cumulative_weights)[0]
                spot, mined_light = self._false_alarms.spot(row)
                spot = spot.moved(
                    random.gauss(0, 0.05), random.gauss(0, 0.05), random.uniform(0.9, 1.1)
                )
                light = mined_light if random.random() < 0.5 else light
            elif kind < _MINED_SHARE + _NEARBY_SHARE:
                photo, label = random.choice(self._corpus.positives)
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

    def _cover(self, window: Image) -> None:
        if (clutter := self._clutter()) is not None:
            augment.cover(window, self._config.object_px, clutter, self._random)

    def _clutter(self) -> Image | None:
        """A window's worth of some photo's background, if the one place that is tried has it."""
        spot, side = self._anywhere(), self._config.window
        return (
            self._corpus.view(spot, side, side, side) if self._corpus.is_background(spot) else None
        )

    def _in_pixels(self, box: tuple[float, ...]) -> tuple[float, ...]:
        """Centre x, centre y, width and height in the window."""
        x, y, width, height = (term * self._config.object_px for term in box)
        return x + self._config.window / 2, y + self._config.window / 2, width, height
