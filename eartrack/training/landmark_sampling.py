"""Windows on ears with their landmarks, and with known amounts of blur and cover."""

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.errors import DatasetError
from eartrack.core.results import LANDMARKS, Floats, Image, Side
from eartrack.formats.labels import Label
from eartrack.networks.layers import NetworkConfig
from eartrack.training import augment
from eartrack.training.corpus import Corpus, Spot

_PIXEL_BLUR = 0.5
"""The deviation of a sharp photo's blur, in its own pixels."""
_CHANGED = 3
"""A pixel that something was laid over differs by more than this from the one under it."""
_UNGRADED = 0.05, 0.15
"""The cover to assume for an ear whose label has none, and the weight of that guess."""


class LandmarkBatch(NamedTuple):
    windows: Image
    points: NDArray[np.float32]
    """From each window's centre, in ear sizes. NaN where a point is not labelled."""
    blurs: NDArray[np.float32]
    """Deviations, in the window's pixels."""
    covers: NDArray[np.float32]
    """The share of points that are hidden."""
    cover_weights: NDArray[np.float32]


class LandmarkSampler:
    """Every ear is shown as a left one, so that the network need learn only one side."""

    def __init__(self, corpus: Corpus, config: NetworkConfig) -> None:
        self.corpus, self._config = corpus, config
        self._ears = [each for each in corpus.positives if each[1].landmarks is not None]
        if not self._ears:
            raise DatasetError(f"none of the training photos has an ear with {LANDMARKS} keypoints")

    def batch(self, count: int, random: Random) -> LandmarkBatch:
        windows, *targets = zip(*(self._sample(random) for _ in range(count)), strict=True)
        return LandmarkBatch(np.array(windows), *(np.array(each, np.float32) for each in targets))

    def _sample(self, random: Random) -> tuple[Image, Floats, float, float, float]:
        photo, label = random.choice(self._ears)
        spot, ear_px, side = _jittered(photo, label, random), *self._sizes
        window = self.corpus.view(spot, ear_px, side, side)
        to_view = np.linalg.inv(np.reshape(spot.axes(1), (2, 2)))
        points = (label.landmarks - np.array((spot.x, spot.y))) @ to_view.T

        clean = window.copy()
        self._hide(window, spot, random)
        is_hidden = _changed(window, clean)
        if random.random() < 0.3:
            augment.shade(window, ear_px, random)
        augment.relight(window, random)
        own = _PIXEL_BLUR * max(ear_px / spot.size, 1)
        blur = math.hypot(own, augment.soften(window, random))
        if random.random() < 0.12:
            # After the blur, so that something sharp in front does not make an ear seem sharp.
            clean = window.copy()
            augment.cover_one_end(window, ear_px, random)
            is_hidden |= _changed(window, clean)
        self.corpus.grey_outside(window, spot, ear_px)

        pixels = (points[np.isfinite(points[:, 0])] * ear_px + side / 2).clip(0, side - 1)
        columns, rows = pixels.astype(int).T
        hidden = float(is_hidden[rows, columns].mean())
        covered, trust = _UNGRADED if label.covered is None else (label.covered, 1.0)
        return window, points, blur, 1 - (1 - hidden) * (1 - covered), trust

    @property
    def _sizes(self) -> tuple[float, int]:
        return self._config.object_px, self._config.window

    def _hide(self, window: Image, spot: Spot, random: Random) -> None:
        ear_px, side = self._sizes
        if random.random() < 0.2:
            hair = self.corpus.view(spot.moved(0.2, -1), ear_px, side, side)
            augment.lay_hair(window, ear_px, hair, random)
        if random.random() < 0.25:
            other = _jittered(*random.choice(self._ears), random)
            beside = other.moved(random.choice((-0.8, 0.8)), random.uniform(-0.8, 0.8), 0.5)
            augment.cover(window, ear_px, self.corpus.view(beside, ear_px, side, side), random)
        if random.random() < 0.08:
            augment.cut_surroundings(window, (side / 2, side / 2, 0.5 * ear_px, ear_px), random)


def _jittered(photo: int, label: Label, random: Random) -> Spot:
    """As far off as a detector's box, and as turned and narrowed as an ear in video can be."""
    turn = random.uniform(-45, 45) if random.random() < 0.25 else random.gauss(0, 11)
    narrowing = random.uniform(1.1, 1.8) if random.random() < 0.15 else random.uniform(0.8, 1.25)
    stretch = narrowing if _is_left(label) else -narrowing
    spot = Spot(photo, *label.box.centre, label.box.size, math.radians(turn), stretch)
    return spot.moved(random.gauss(0, 0.04), random.gauss(0, 0.05), math.exp(random.gauss(0, 0.09)))


def _changed(window: Image, before: Image) -> NDArray[np.bool_]:
    return cv2.cvtColor(cv2.absdiff(window, before), cv2.COLOR_BGR2GRAY) > _CHANGED


def _is_left(label: Label) -> bool:
    if label.side or label.landmarks is None:
        return label.side is not Side.RIGHT
    # A left ear's outline runs clockwise.
    outline = label.landmarks[:20]
    x, y = (outline[np.isfinite(outline[:, 0])] - label.box.centre).T
    return bool(x @ np.roll(y, -1) > y @ np.roll(x, -1))
