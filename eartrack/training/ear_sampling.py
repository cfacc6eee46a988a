"""Batches of augmented windows for L, M or S."""

import math

import cv2

from eartrack.core.results import Floats, Image, Side
from eartrack.detection.ear_outputs import BACKGROUND, LEFT, RIGHT
from eartrack.formats.labels import Label
from eartrack.training import augment
from eartrack.training.corpus import Spot
from eartrack.training.sampling import Example, Sampler

_SIDE_CLASSES = {Side.LEFT: [LEFT], Side.RIGHT: [RIGHT], None: [LEFT, RIGHT]}


class EarSampler(Sampler):
    def positive(self, photo: int, label: Label) -> Example:
        angle, stretch = self._pose()
        # An ear is closer to the ellipse in its box than to the box, whose corners would swing out.
        cos, sin = math.cos(angle), math.sin(angle)
        width = math.hypot(label.box.width * cos, label.box.height * sin) / abs(stretch)
        height = math.hypot(label.box.width * sin, label.box.height * cos)
        side = label.side.opposite if label.side and stretch < 0 else label.side
        centred = Spot(photo, *label.box.centre, max(width, height), angle, stretch)
        window, is_far, terms = self._near(centred, width, height)
        return Example(window, _SIDE_CLASSES[side] + [BACKGROUND] * is_far, terms)

    def _pose(self) -> tuple[float, float]:
        random = self._random
        angle = random.uniform(-0.8, 0.8) if random.random() < 0.2 else random.gauss(0, 0.15)
        return angle, random.choice((-1, 1)) * math.exp(random.gauss(0, 0.14))

    def _render(self, spot: Spot, light: Floats, box: tuple[float, ...]) -> Image:
        random, side, ear_px = self._random, self._config.window, self._config.object_px
        window = self._corpus.view(spot, ear_px, side, side)
        if random.random() < 0.12:
            above = spot.moved(random.gauss(0, 0.2), -random.uniform(0.8, 1.2))
            augment.lay_hair(window, ear_px, self._corpus.view(above, ear_px, side, side), random)
        elif random.random() < 0.2:
            self._cover(window)
        if random.random() < 0.25:
            augment.shade(window, ear_px, random)
        cv2.transform(window, light, window)
        augment.degrade(window, ear_px, random)
        self._corpus.grey_outside(window, spot, ear_px)
        if random.random() < 0.17:
            augment.cut_surroundings(window, self._in_pixels(box), random)
        return window
