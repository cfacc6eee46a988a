"""From a picture to its ears."""

import hashlib
from functools import lru_cache

import numpy as np
import torch

from eartrack.detection.ensemble import Ensemble, Windows
from eartrack.detection.grouping import group, separately
from eartrack.detection.model import EarModel
from eartrack.detection.network import LEFT, RIGHT
from eartrack.detection.octaves import Octaves
from eartrack.devices import choose_device
from eartrack.results import Box, Ear, Side
from eartrack.settings import Settings
from eartrack.weights import ModelFile, locate

_SEARCH_PX, _SEARCH_EAR_PX = 128, 20
_LEAST_INSIDE = 0.3
_SIZE_SLACK = 0.7
"""Sizes are estimates, so an ear somewhat under the smallest size still counts."""


class Detector:
    """Holds no state between pictures, so threads may share one."""

    def __init__(self, model: EarModel, device: torch.device) -> None:
        self.device = device
        self.model_hash = hashlib.sha256(model.to_bytes()).hexdigest()
        self._ensemble = Ensemble(model, device)

    def threshold(self, settings: Settings) -> float:
        own = self._ensemble.config.threshold
        return own if settings.threshold is None else settings.threshold

    def detect(self, picture: Octaves, settings: Settings) -> list[Ear]:
        """The ears that reach the threshold, best first."""
        threshold = self.threshold(settings)
        return [ear for ear in self.scan(picture, settings) if ear.strength >= threshold]

    def scan(self, picture: Octaves, settings: Settings) -> list[Ear]:
        """Every group of windows in the whole picture, however weak, best first."""
        hits, _ = self._ensemble.scan(picture, settings.min_ear_for(picture.width, picture.height))
        return self._confirmed(picture, hits, settings)

    def follow(self, picture: Octaves, near: list[Box], settings: Settings) -> list[Ear]:
        """The ears close to these boxes, however weak, at a small part of a scan's cost."""
        if not near:
            return []
        # Rounded, or a last-digit difference between two machines would grow from frame to frame.
        boxes = np.array([(*box.centre, box.width, box.height) for box in near]).round()
        return _as_reported(separately(self._ensemble.follow(picture, boxes)), picture, settings)

    def search(self, picture: Octaves, around: Box, settings: Settings) -> list[Ear]:
        """The ears of about this box's size or more, within a few sizes of it."""
        view, step = np.empty((_SEARCH_PX, _SEARCH_PX, 3), np.uint8), around.size / _SEARCH_EAR_PX
        picture.warp(view, around.centre, (step, 0, 0, step))
        hits, _ = self._ensemble.scan(Octaves(view), 0.8 * _SEARCH_EAR_PX)
        corner = np.subtract(around.centre, step * _SEARCH_PX / 2)
        placed = Windows(hits.boxes * step + (*corner, 0, 0), hits.scores)
        return self._confirmed(picture, placed, settings)

    def side_at(self, picture: Octaves, box: Box, settings: Settings) -> Side:
        """The likelier side of an ear that something else has found."""
        medium = self._ensemble.medium
        window = picture.windows(
            np.array([(*box.centre, box.width, box.height)]), self._ensemble.config.medium
        )
        outputs = medium.shared_maps(window)[0, 0, 0]
        return Side.LEFT if (outputs[LEFT] > outputs[RIGHT]) != settings.mirrored else Side.RIGHT

    def _confirmed(self, picture: Octaves, hits: Windows, settings: Settings) -> list[Ear]:
        groups = group(self._ensemble.confirm(picture, hits), self._ensemble.config.support)
        return _as_reported(groups, picture, settings)


def _as_reported(ears: list[Ear], picture: Octaves, settings: Settings) -> list[Ear]:
    frame = Box(0.0, 0.0, picture.width, picture.height)
    smallest = _SIZE_SLACK * settings.min_ear_for(picture.width, picture.height)
    reported = []
    for ear in ears:
        box = ear.box.within(frame)
        if ear.box.size >= smallest and box.area > _LEAST_INSIDE * ear.box.area:
            side = ear.side.opposite if settings.mirrored else ear.side
            reported.append(Ear(box, side, ear.score, raw_box=box))
    return reported


def load_detector(settings: Settings) -> Detector:
    """The detector for these settings. It is read again only if its file has changed."""
    return _load(locate(settings.model or "detector"), settings.device)


@lru_cache(maxsize=4)
def _load(file: ModelFile, device: str) -> Detector:
    return Detector(EarModel.load(file.path), choose_device(device))
