"""Hard-negative mining: finding the background that the networks take for ears or heads."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from random import Random

import cv2
import numpy as np
from scipy.special import expit

from eartrack.core.results import Floats
from eartrack.detection.ensemble import Ensemble, look
from eartrack.detection.heads import HeadDetector
from eartrack.imaging.octaves import Octaves
from eartrack.training.augment import random_light
from eartrack.training.corpus import Corpus, Spot

_SPOT = len(Spot._fields)
COLUMNS = _SPOT + 12 + 1
"""A row holds a spot, the colour matrix that it was seen under, and its weight."""
_KEPT = 150_000
"""About as many as a round draws. It bounds a checkpoint's size."""
_PER_PHOTO = 10
"""So that one patterned photo can't fill the pool."""
_FADING = 0.75
"""What is left of an alarm's weight after each round, by when it has mostly been learnt."""
_LEAST_WEIGHT = 0.05
"""Added to each score, so that an alarm which fooled one network is also shown to the others."""
_VIEW_SIDE = 448
"""Larger photos are shrunk to about this, which bounds the time that each takes."""
_MIN_EAR, _MIN_HEAD = 20, 22
"""Near the sizes that the scanning networks see, so that a view is searched in full detail."""
_PROBABLY_AN_EAR = 0.25
"""Labels miss some ears, so on a photo of people, a score above this is not called background."""
_PROBABLY_A_HEAD = 0.98
"""The same for heads, whose labels miss far fewer."""


@dataclass(frozen=True)
class FalseAlarms:
    """One network's mined spots."""

    rows: Floats = field(default_factory=lambda: np.empty((0, COLUMNS)))

    @property
    def weights(self) -> Floats:
        return self.rows[:, -1]

    def spot(self, row: int) -> tuple[Spot, Floats]:
        photo, *place = self.rows[row, :_SPOT].tolist()
        return Spot(int(photo), *place), self.rows[row, _SPOT:-1].reshape(3, 4)

    def extended(self, found: list[Floats]) -> "FalseAlarms":
        """Add a round's finds. Older ones fade, as the networks have mostly learnt them."""
        faded = self.rows.copy()
        faded[:, -1] *= _FADING
        return FalseAlarms(np.vstack([faded, *found])[-_KEPT:])


class _View:
    """A whole photo at this angle, under a random zoom, mirroring and light."""

    def __init__(
        self, corpus: Corpus, photo: int, angle: float, random: Random, swapped: bool = False
    ) -> None:
        """`swapped` exchanges red and blue, which gives many more things the colour of skin."""
        whole = corpus.pictures[photo]
        shrink = max(max(whole.width, whole.height) / _VIEW_SIDE, 1) * random.uniform(0.8, 1.25)
        mirror = random.choice((-1, 1))
        self._corpus = corpus
        self._centre = Spot(photo, whole.width / 2, whole.height / 2, shrink, angle, mirror)
        # Few view sizes keep torch's cache of kernels, one for each size, small.
        width, height = (64 * math.ceil(side / shrink / 64) for side in (whole.width, whole.height))
        self._light = random_light(random)[:, [2, 1, 0, 3] if swapped else [0, 1, 2, 3]]
        image = corpus.view(self._centre, 1, width, height)
        cv2.transform(image, self._light, image)
        corpus.grey_outside(image, self._centre, 1)
        self.picture = Octaves(image)

    def wrong_among(self, boxes: Floats, best_first: Iterable[int]) -> list[int]:
        """The first few of these rows whose boxes lie on background."""
        tried = islice(best_first, 10 * _PER_PHOTO)
        wrong = (row for row in tried if self._corpus.is_background(self._spot(*boxes[row])))
        return list(islice(wrong, _PER_PHOTO))

    def alarms(self, boxes: Floats, scores: Floats) -> Floats:
        """Rows for `FalseAlarms`."""
        rows = np.empty((len(boxes), COLUMNS))
        for row, box in zip(rows, boxes, strict=True):
            row[:_SPOT] = self._spot(*box)
        rows[:, _SPOT:-1] = self._light.ravel()
        rows[:, -1] = scores + _LEAST_WEIGHT
        return rows

    def _spot(self, x: float, y: float, width: float, height: float, roll: float = 0) -> Spot:
        across, down = x - self.picture.width / 2, y - self.picture.height / 2
        spot = self._centre.moved(across, down, max(width, height))
        return spot._replace(angle=spot.angle + roll * spot.stretch)


def mine_ears(ensemble: Ensemble, corpus: Corpus, photo: int, random: Random) -> list[Floats]:
    """The false alarms of L, M and S on one photo."""
    # Turned any way, photos with no ears yield new shapes in every round.
    angle = random.gauss(0, 0.2) if corpus.labels[photo] else random.uniform(0, math.tau)
    view = _View(corpus, photo, angle, random)
    hits, placed = ensemble.scan(view.picture, _MIN_EAR)
    wrong = view.wrong_among(placed, np.argsort(-hits.scores.sum(axis=1)))
    medium = look(ensemble.medium, view.picture, hits.boxes[wrong])
    small = look(ensemble.small, view.picture, medium.boxes)
    # Each network learns from the box that it was given, not from the one that it made of it.
    boxes = np.stack([placed[wrong], hits.boxes[wrong], medium.boxes])
    scores = np.stack([hits.scores[wrong], medium.scores, small.scores]).sum(axis=2)
    kept = (scores.prod(axis=0) < _PROBABLY_AN_EAR) | (not corpus.labels[photo])
    return [view.alarms(*each) for each in zip(boxes[:, kept], scores[:, kept], strict=True)]


def mine_heads(detector: HeadDetector, corpus: Corpus, photo: int, random: Random) -> list[Floats]:
    """The false alarms of the scanning and the confirming network on one photo."""
    angle = random.uniform(0, math.tau) if random.random() < 0.6 else random.gauss(0, 0.1)
    view = _View(corpus, photo, angle, random, swapped=random.random() < 0.2)
    hits, placed = detector.scan(view.picture, _MIN_HEAD)
    wrong = view.wrong_among(placed, range(len(placed)))
    first = detector.look(view.picture, hits.poses[wrong])
    second = detector.look(view.picture, first.poses)
    kept = (expit(second.log_odds) < _PROBABLY_A_HEAD) | (not corpus.labels[photo])
    # Both looks are mined, since the first one moves the window to where it sees a head best.
    poses = np.vstack([hits.poses[wrong][kept], first.poses[kept]])
    log_odds = np.hstack([first.log_odds[kept], second.log_odds[kept]])
    worst = view.wrong_among(poses, np.argsort(-log_odds))
    return [
        view.alarms(placed[wrong][kept], expit(hits.log_odds[wrong][kept])),
        view.alarms(poses[worst], expit(log_odds[worst])),
    ]
