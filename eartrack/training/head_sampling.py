"""Batches of augmented windows for a head network."""

import math
from random import Random

import cv2
import numpy as np

from eartrack.core.results import Floats, Image
from eartrack.detection.head_outputs import BACKGROUND, HEAD
from eartrack.formats.labels import Label
from eartrack.imaging.octaves import OUTSIDE
from eartrack.networks.layers import NetworkConfig
from eartrack.training import augment
from eartrack.training.corpus import Corpus, Spot
from eartrack.training.mining import FalseAlarms
from eartrack.training.sampling import Example, Sampler, Tolerance

_FROM_BEHIND_DEG = 100
"""Heads that are turned further than this are rare in photos, so they are drawn twice as often."""


class HeadSampler(Sampler):
    """The labels have no roll. Most heads stand upright, so a window's turn stands in for it."""

    def __init__(
        self,
        corpus: Corpus,
        config: NetworkConfig,
        tolerance: Tolerance,
        false_alarms: FalseAlarms,
        random: Random,
        turned_share: float,
    ) -> None:
        """`turned_share` of the windows get any roll, and the rest stay near upright."""
        super().__init__(corpus, config, tolerance, false_alarms, random)
        self._turned_share = turned_share
        self._positives = corpus.positives + [
            (photo, label)
            for photo, label in corpus.positives
            if abs(label.yaw_deg or 0) > _FROM_BEHIND_DEG
        ]

    def positive(self, photo: int, label: Label) -> Example:
        angle, stretch = self._pose()
        cos, sin = math.cos(angle), math.sin(angle)
        # The head's own axes, as the window's turn and stretch show them.
        width = label.box.width * math.hypot(cos / stretch, sin)
        tallness = math.hypot(sin / stretch, cos)
        height = label.box.height * tallness
        roll = cos / tallness, -sin / stretch / tallness
        yaw = 0.0, 0.0  # Which the loss takes for unknown.
        if label.yaw_deg is not None:
            radians = math.radians(label.yaw_deg) * math.copysign(1, stretch)
            yaw = math.cos(radians), math.sin(radians)
        centred = Spot(photo, *label.box.centre, max(width, height), angle, stretch)
        window, is_far, terms = self._near(centred, width, height)
        return Example(window, [HEAD, BACKGROUND] if is_far else [HEAD], (*terms, *roll, *yaw))

    def _pose(self) -> tuple[float, float]:
        random = self._random
        if random.random() < self._turned_share:
            angle = random.uniform(0, math.tau)
        else:
            angle = random.gauss(0, 0.6 if random.random() < 0.2 else 0.18)
        return angle, random.choice((-1, 1)) * math.exp(random.gauss(0, 0.11))

    def _render(self, spot: Spot, light: Floats, box: tuple[float, ...]) -> Image:
        random, side, head_px = self._random, self._config.window, self._config.object_px
        window = self._corpus.view(spot, head_px, side, side)
        # Portraits are so tight that most windows on a head reach the photo's edge, which would
        # give away that it is a head, and its roll. So half of the time, the scene goes on.
        edge = self._corpus.edge_in(window, spot, head_px)
        if edge is not None and random.random() < 0.5:
            augment.fill_beyond(window, edge, self._clutter())
            edge = None
        if random.random() < 0.25:
            self._cover(window)
        if random.random() < 0.25:
            augment.shade(window, head_px, random)
        cv2.transform(window, light, window)
        # A head is shrunk to at most half on its way into a window, which hides most faults.
        if random.random() < 0.6:
            augment.degrade(window, head_px, random)
        # Pictures also end in black bars and white margins.
        shade = random.choice((0, 0, 255, OUTSIDE, OUTSIDE, OUTSIDE))
        if edge is not None:
            augment.fill_beyond(window, edge, np.full_like(window, shade))
        if random.random() < 0.15:
            # Along the window's axes, the head's, or neither: edges must not tell the roll.
            turn = random.choice(
                (0, -spot.angle * math.copysign(1, spot.stretch), random.gauss(0, 9))
            )
            augment.frame_tightly(window, self._in_pixels(box), turn, shade, random)
        return window
