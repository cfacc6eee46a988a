"""From a picture to its heads.

heads = load_head_detector("my-heads.safetensors", threads=2)
found = heads.find(Octaves(first_frame))
later = heads.follow(Octaves(next_frame), found)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from eartrack.core.results import Box, Floats
from eartrack.detection.config import HeadModelConfig
from eartrack.detection.grouping import non_maximum_suppression
from eartrack.detection.head_outputs import (
    Sightings,
    angles_of,
    log_odds_of,
    sightings_from,
    turned_places,
    unmirrored,
)
from eartrack.detection.stage import Stage
from eartrack.detection.windows import alike
from eartrack.imaging.views import Picture
from eartrack.networks.model_files import Weights, locate, read_weights

MIN_HEAD = 56
"""The head, in pixels, round an ear of 16 to 19 px, which is the least that L can see."""
_HIT = -2.0
"""The log-odds from which the scan's window is worth a look: a probability of 0.12."""
_MOST_HITS = 1500
"""Enough for a few hundred heads. Comparing hits in pairs takes memory by their square."""
_HITS_PER_SPOT = 2
"""The scan's best window on a head now and then has the wrong roll, so the next is tried too."""
_HOPELESS = -3.0
"""The log-odds under which a first look is not followed by a second."""


@dataclass(frozen=True, slots=True)
class Head:
    box: Box
    """As it would be if the head were turned upright about its centre. It may reach beyond the
    picture's edge."""
    roll_deg: float
    """How far the head is turned clockwise from upright, from -180 to 180."""
    yaw_deg: float
    """0 faces the camera, 90 shows it the left ear, -90 the right, and ±180 the back of the head.
    A mirrored source gives the opposite sign."""
    score: float
    """From 0 to 1."""

    @property
    def strength(self) -> float:
        return self.score


class HeadDetector:
    """Finds heads at any roll, from any side. Holds no state, so threads may share one.

    A small network scans the pyramid, and gives each hit a rough box and roll. A larger one then
    looks at each hit twice, through a window that is turned to stand the head upright. The first
    look corrects the box and the roll, so that the second sees the head as it knows heads best.
    """

    def __init__(self, model: Weights[HeadModelConfig], threads: int = 1) -> None:
        """Runs on the CPU, where `threads` share the scan."""
        self.config = config = model.config
        self.model_hash = model.digest()
        self._scan = Stage.on("cpu", model.part("scan", config.scan), threads)
        self._confirm = Stage.on("cpu", model.part("confirm", config.confirm))

    def find(
        self, picture: Picture, min_head: float = MIN_HEAD, threshold: float | None = None
    ) -> list[Head]:
        """The heads of about `min_head` pixels or more, that reach the threshold, best first."""
        hits, _ = self.scan(picture, min_head)
        first = self.look(picture, hits.poses[_best_on_each_spot(hits)])
        heads = _as_heads(self.look_twice(picture, first.poses[first.log_odds > _HOPELESS]))
        least = self.config.threshold if threshold is None else threshold
        return non_maximum_suppression(head for head in heads if head.score >= least)

    def follow(self, picture: Picture, near: Sequence[Head]) -> list[Head]:
        """For each of these, in order, the head that is close to it now, however weak."""
        poses = [(*h.box.centre, h.box.width, h.box.height, math.radians(h.roll_deg)) for h in near]
        # Rounded, or a last-digit difference between two machines would grow from frame to frame.
        first = self.look(picture, np.reshape(poses, (-1, 5)).round(2))
        return _as_heads(self.look_twice(picture, first.poses))

    def scan(self, picture: Picture, min_head: float) -> tuple[Sightings, Floats]:
        """The scan's hits, best first, and the poses that their windows were placed on."""
        outputs, boxes = self._scan.over_pyramid(picture, min_head, self.config.pyramid_step)
        log_odds = log_odds_of(outputs)
        hits = np.flatnonzero(log_odds > _HIT)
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
        places = turned_places(poses, config) + turned_places(poses, config, mirrored=True)
        plain, mirrored = np.split(self._confirm.at(picture, places), 2)
        return sightings_from(config, (plain + unmirrored(mirrored)) / 2, poses)


def load_head_detector(model: Path | str, threads: int) -> HeadDetector:
    """A file from `eartrack train --architecture heads`."""
    path = locate(model).path
    return HeadDetector(read_weights(path, HeadModelConfig, "head detector"), threads)


def _best_on_each_spot(hits: Sightings) -> np.ndarray:
    # The hits come best first, so a hit's betters lie under the diagonal.
    better: np.ndarray = np.tril(alike(hits.poses[:, :4]), -1).sum(axis=1)
    return better < _HITS_PER_SPOT


def _as_heads(sightings: Sightings) -> list[Head]:
    poses, log_odds, yaws = sightings
    rolls = (np.degrees(poses[:, 4]) + 180) % 360 - 180
    rows = np.column_stack([poses[:, :4], rolls, np.degrees(angles_of(yaws)), expit(log_odds)])
    return [Head(Box.around(*row[:4]), *row[4:]) for row in rows.tolist()]
