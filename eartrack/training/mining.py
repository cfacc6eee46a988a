"""Hard-negative mining: finding the background that the networks take for ears."""

import math
from dataclasses import dataclass, field
from random import Random

import cv2
import numpy as np

from eartrack.core.results import Floats
from eartrack.detection.ensemble import Ensemble, look
from eartrack.imaging.octaves import Octaves
from eartrack.training.augment import random_light
from eartrack.training.corpus import Corpus, Spot

_SPOT = len(Spot._fields)
COLUMNS = _SPOT + 12 + 1
"""A row holds a spot, the colour matrix that it was seen under, and its weight."""
_KEPT = 150_000
_PER_PHOTO = 10
_VIEW_SIDE = 448
_MIN_EAR = 20
_PROBABLY_AN_EAR = 0.25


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
        faded[:, -1] *= 0.75
        return FalseAlarms(np.vstack([faded, *found])[-_KEPT:])


def mine(ensemble: Ensemble, corpus: Corpus, photo: int, random: Random) -> Floats:
    """False alarms on one photo under a random turn and light: (network L M S, alarm, column)."""
    picture = corpus.pictures[photo]
    # Turned any way, photos with no ears yield new shapes in every round.
    angle = random.gauss(0, 0.2) if corpus.labels[photo] else random.uniform(0, math.tau)
    shrink = max(max(picture.width, picture.height) / _VIEW_SIDE, 1) * random.uniform(0.8, 1.25)
    centre = Spot(
        photo, picture.width / 2, picture.height / 2, shrink, angle, random.choice((-1, 1))
    )
    # Few view sizes keep torch's cache of kernels, one for each size, small.
    width, height = (64 * math.ceil(side / shrink / 64) for side in (picture.width, picture.height))
    light = random_light(random)
    image = corpus.view(centre, 1, width, height)
    cv2.transform(image, light, image)
    corpus.grey_outside(image, centre, 1)
    view = Octaves(image)

    def on_photo(box: Floats) -> Spot:
        return centre.moved(box[0] - width / 2, box[1] - height / 2, max(box[2], box[3]))

    hits, placed = ensemble.scan(view, _MIN_EAR)
    best_first = np.argsort(-hits.scores.sum(axis=1))[: 10 * _PER_PHOTO]
    wrong = [hit for hit in best_first if corpus.is_background(on_photo(placed[hit]))][:_PER_PHOTO]
    medium = look(ensemble.medium, view, hits.boxes[wrong])
    small = look(ensemble.small, view, medium.boxes)
    boxes = np.stack([placed[wrong], hits.boxes[wrong], medium.boxes])
    scores = np.stack([hits.scores[wrong], medium.scores, small.scores]).sum(axis=2)

    rows = np.empty((3, len(wrong), COLUMNS))
    for network, alarm in np.ndindex(scores.shape):
        rows[network, alarm, :_SPOT] = on_photo(boxes[network, alarm])
    rows[..., _SPOT:-1] = light.ravel()
    rows[..., -1] = scores + 0.05
    if corpus.labels[photo]:
        # Labels miss some ears, so what all three networks agree on is not called background.
        return rows[:, scores.prod(axis=0) < _PROBABLY_AN_EAR]
    return rows
