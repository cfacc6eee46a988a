"""From a picture to its heads.

heads = load_head_detector("heads", threads=2)
found = heads.find(Octaves(first_frame))
later = heads.follow(Octaves(next_frame), found)
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from eartrack.core.heads import Head, wrapped
from eartrack.core.results import Box, Floats
from eartrack.detection.config import HeadModelConfig
from eartrack.detection.head_grouping import best_on_each_spot, distinct, lie_on
from eartrack.detection.head_outputs import (
    ROLL,
    Sightings,
    angles_of,
    log_odds_of,
    sightings_from,
    turned_places,
    unmirrored,
)
from eartrack.detection.stage import Stage
from eartrack.imaging.views import Picture
from eartrack.networks.model_files import Weights, locate, read_weights

MIN_HEAD = 56
"""The head, in pixels, round an ear of 16 to 19 px, which is the least that L can see."""
_HIT = -2.0
"""The log-odds from which the scan's window is worth a look: a probability of 0.12."""
_MOST_HITS = 1500
"""Enough for a few hundred heads. Comparing hits in pairs takes memory by their square."""
_MIRRORED = partial(cv2.flip, flipCode=1)
_QUARTER_TURNS = [
    partial(cv2.rotate, rotateCode=code)
    for code in (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
]
_HOPELESS = -3.0
"""The log-odds under which a look is not followed by another."""
_PLAIN = 3.0
"""The log-odds from which a head that both networks find upright needs no vote on its roll."""
_CENTRED_IOU, _UPRIGHT_DEG = 0.7, 20.0
"""A window that fitted its head this well has given a reading that another would not improve."""


class Effort(NamedTuple):
    """How hard to try on what the scan has found."""

    least_log_odds: float
    hits_per_spot: int
    most_looks: int
    hopeless: float
    """The log-odds under which a first look is not followed by more."""
    coarseness: float = 1.0
    """The pyramid's levels lie this many of the model's own steps apart."""


# On the validation photos, the first bar passes nearly every head, and ten times as many false
# spots as the last, which passes 19 in 20. The best window on a head can have the wrong box.
ONLY_CHANCE = Effort(-1.5, 2, _MOST_HITS, -2.5)
SEARCHING = Effort(-0.7, 1, 100, -1.0)
GLANCING = Effort(0.0, 1, 5, 0.0, 1.5)


class HeadDetector:
    """Finds heads at any roll, from any side. Holds no state, so threads may share one.

    A small network scans the pyramid, and gives each hit a rough box and roll. A larger one then
    looks at each hit through a window that is turned to stand the head upright. Its first look
    corrects the box, four more vote on the roll if that is in doubt, and the last sees the head as
    it knows heads best.
    """

    def __init__(
        self, model: Weights[HeadModelConfig], threads: int = 1, device: str = "cpu"
    ) -> None:
        """`threads` share the scan; all else is too little work to share."""
        self.config = config = model.config
        self.model_hash = model.digest()
        self._scan = Stage.on(device, model.part("scan", config.scan), threads)
        self._confirm = Stage.on(device, model.part("confirm", config.confirm))

    def find(
        self,
        picture: Picture,
        min_head: float = MIN_HEAD,
        threshold: float | None = None,
        region: Box | None = None,
        known: Sequence[Head] = (),
        effort: Effort = ONLY_CHANCE,
    ) -> list[Head]:
        """The heads of about `min_head` pixels or more, that reach the threshold, best first.

        To save work, it may leave out those outside `region`, and those that are `known`.
        """
        step = self.config.pyramid_step**effort.coarseness
        poses = self.scan(picture, min_head, effort.least_log_odds, step, region)[0].poses
        if known and len(poses):
            poses = poses[~lie_on(poses, _poses_of(known))]
        poses = poses[best_on_each_spot(poses, effort.hits_per_spot)][: effort.most_looks]
        if not len(poses):
            return []
        first = self.look(picture, poses)
        rows = first.log_odds > effort.hopeless
        corrected, rolls = first.poses[rows], np.array([poses[rows, 4], first.poses[rows, 4]])
        is_upright = np.cos(rolls).min(axis=0) > math.cos(math.radians(_UPRIGHT_DEG))
        doubtful = ~is_upright | (first.log_odds[rows] < _PLAIN)
        corrected[doubtful] = self._voted(picture, corrected[doubtful])
        heads = self._settled(picture, corrected)
        least = self.config.threshold if threshold is None else threshold
        return distinct(head for head in heads if head.score >= least)

    def _voted(self, picture: Picture, poses: Floats) -> Floats:
        """With the roll that four windows, each turned a quarter further, agree on.

        A head that is upside down can pass for an upright one, but only from that one side.
        """
        if not len(poses):
            return poses
        places = turned_places(poses, self.config.confirm)
        outputs = self._confirm.at(picture, places, _QUARTER_TURNS)
        turns = poses[:, 4] + np.arange(4)[:, None] * np.pi / 2
        # The network shortens its vector when it is in doubt, so its length weights the vote.
        rolls = (outputs[:, ROLL] @ (1, 1j)).reshape(turns.shape)
        votes = (rolls * np.abs(rolls) ** 2 * np.exp(1j * turns)).sum(axis=0)
        return np.column_stack([poses[:, :4], np.angle(votes)])

    def follow(self, picture: Picture, near: Sequence[Head]) -> list[Head]:
        """For each of these, in order, the head that is close to it now, however weak."""
        # Rounded, or a last-digit difference between two machines would grow from frame to frame.
        return self._settled(picture, _poses_of(near).round(2))

    def _settled(self, picture: Picture, poses: Floats) -> list[Head]:
        """The head at each pose. One that turns out to lie well off it is looked at again."""
        if not len(poses):
            return []
        sightings = self.look_twice(picture, poses)
        heads = _as_heads(sightings)
        again = [
            row
            for row, (head, (*box, roll)) in enumerate(zip(heads, poses.tolist(), strict=True))
            if sightings.log_odds[row] > _HOPELESS
            and (
                head.box.iou(Box.around(*box)) < _CENTRED_IOU
                or abs(wrapped(head.roll_deg - math.degrees(roll))) > _UPRIGHT_DEG
            )
        ]
        if again:
            second = _as_heads(self.look_twice(picture, sightings.poses[again]))
            for row, head in zip(again, second, strict=True):
                heads[row] = head
        return heads

    def scan(
        self,
        picture: Picture,
        min_head: float,
        least: float = _HIT,
        step: float | None = None,
        region: Box | None = None,
    ) -> tuple[Sightings, Floats]:
        """The scan's hits, best first, and the poses that their windows were placed on."""
        outputs, boxes = self._scan.over_pyramid(
            picture, min_head, step or self.config.pyramid_step, region
        )
        log_odds = log_odds_of(outputs)
        hits = np.flatnonzero(log_odds > least)
        hits = hits[np.argsort(-log_odds[hits], kind="stable")[:_MOST_HITS]]
        placed = np.column_stack([boxes[hits], np.zeros(len(hits))])
        return sightings_from(self.config.scan, outputs[hits], placed), placed

    def look(self, picture: Picture, poses: Floats) -> Sightings:
        """The confirming network's verdict on each pose."""
        config = self.config.confirm
        return sightings_from(
            config, self._confirm.at(picture, turned_places(poses, config)), poses
        )

    def look_twice(self, picture: Picture, poses: Floats) -> Sightings:
        """The mean of its verdicts on each pose and on its mirror image, which err differently."""
        config = self.config.confirm
        outputs = self._confirm.at(picture, turned_places(poses, config), [_MIRRORED])
        plain, mirrored = outputs[: len(poses)], outputs[len(poses) :]
        return sightings_from(config, (plain + unmirrored(mirrored)) / 2, poses)


def load_head_detector(model: Path | str, threads: int) -> HeadDetector:
    """The shipped "heads", or a file from `eartrack train --architecture heads`."""
    path = locate(model).path
    return HeadDetector(read_weights(path, HeadModelConfig, "head detector"), threads)


def _poses_of(heads: Sequence[Head]) -> Floats:
    poses = [(*h.box.centre, h.box.width, h.box.height, math.radians(h.roll_deg)) for h in heads]
    return np.reshape(poses, (-1, 5))


def _as_heads(sightings: Sightings) -> list[Head]:
    poses, log_odds, yaws = sightings
    rolls = (np.degrees(poses[:, 4]) + 180) % 360 - 180
    rows = np.column_stack([poses[:, :4], rolls, np.degrees(angles_of(yaws)), expit(log_odds)])
    return [Head(Box.around(*row[:4]), *row[4:]) for row in rows.tolist()]
