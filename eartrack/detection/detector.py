"""From a picture to its ears."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from eartrack.core.results import Box, Ear, Floats, Side
from eartrack.core.settings import Settings
from eartrack.detection.config import ModelConfig
from eartrack.detection.ensemble import SURE, Ensemble
from eartrack.detection.full_scan import full_scan_for
from eartrack.detection.grouping import group, separately
from eartrack.detection.outputs import LEFT, RIGHT
from eartrack.detection.windows import Windows
from eartrack.imaging.octaves import Octaves, window_places
from eartrack.imaging.views import Picture
from eartrack.networks.backends import device_for_few_windows
from eartrack.networks.model_files import Weights

_SEARCH_PX, _SEARCH_EAR_PX = 128, 20
"""A search scans a view that is about six ears wide, with the ear just large enough for L."""
_SEARCH_SHRINK = 0.8
"""A lost ear may have become a little smaller."""
_LEAST_INSIDE = 0.3
"""With less of its box inside the picture, an ear is mostly a guess."""
_SIZE_SLACK = 0.7
"""Sizes are estimates, so an ear somewhat under the smallest size still counts."""


class Detector:
    """Holds no state between pictures, so threads may share one. `Ensemble` explains the method."""

    def __init__(self, model: Weights[ModelConfig], device: str, threads: int = 1) -> None:
        """`threads` share a full scan; all else is too little work to share."""
        self.config = model.config
        self.device = device
        self.model_hash = model.digest()
        self._ensemble = Ensemble(model, device_for_few_windows(self.config.large, device))
        self._full_scan = full_scan_for(model, self._ensemble, device, threads)

    def for_source(self) -> "Detector":
        """The same networks, for one video. Sources of two sizes can't share a GPU's buffers."""
        own = copy.copy(self)
        own._full_scan = self._full_scan.for_source()
        return own

    def batch_size(self, width: int, height: int) -> int:
        """How many pictures of this size are best given to `detect_all` at once."""
        return self._full_scan.batch_size(width, height)

    def threshold(self, settings: Settings) -> float:
        return self.config.threshold if settings.threshold is None else settings.threshold

    def detect(self, picture: Picture, settings: Settings, known: Sequence[Ear] = ()) -> list[Ear]:
        """The ears that reach the threshold, best first. Sure `known` ones may be left out."""
        return self.detect_all([picture], settings, known)[0]

    def detect_all(
        self, pictures: Sequence[Picture], settings: Settings, known: Sequence[Ear] = ()
    ) -> list[list[Ear]]:
        """The same for several pictures of one size."""
        first = pictures[0]
        min_ear = settings.min_ear_for(first.width, first.height)
        settled = _boxes_of(ear for ear in known if ear.strength >= SURE)
        found = self._full_scan.scan(pictures, min_ear, settled, self.threshold(settings))
        return [self._grouped(windows, first, settings) for windows in found]

    def follow(self, picture: Picture, near: list[Ear], settings: Settings) -> list[Ear]:
        """The ears close to these, however weak, at a small part of a scan's cost."""
        if not near:
            return []
        # Rounded, or a last-digit difference between two machines would grow from frame to frame.
        boxes = _boxes_of(near).round()
        found = self._ensemble.follow(picture, boxes, np.array([ear.strength for ear in near]))
        return _as_reported(separately(found), picture, settings)

    def search(
        self, picture: Picture, around: Box, settings: Settings, known: Sequence[Ear]
    ) -> list[Ear]:
        """Ears other than the known, of about this box's size or more and a few sizes from it."""
        view, step = np.empty((_SEARCH_PX, _SEARCH_PX, 3), np.uint8), around.size / _SEARCH_EAR_PX
        picture.warp(view, around.centre, (step, 0, 0, step))
        hits, _ = self._ensemble.scan(Octaves(view), _SEARCH_SHRINK * _SEARCH_EAR_PX)
        corner = np.subtract(around.centre, step * _SEARCH_PX / 2)
        placed = Windows(hits.boxes * step + (*corner, 0, 0), hits.scores)
        windows = self._ensemble.confirm_best(
            picture, placed, _boxes_of(known), self.threshold(settings)
        )
        return self._grouped(windows, picture, settings)

    def side_at(self, picture: Picture, box: Box, settings: Settings) -> Side:
        """The likelier side of an ear that something else has found."""
        medium, boxes = self._ensemble.medium, np.array([(*box.centre, box.width, box.height)])
        (outputs,) = medium.at(picture, window_places(boxes, medium.config))
        return Side.LEFT if (outputs[LEFT] > outputs[RIGHT]) != settings.mirrored else Side.RIGHT

    def _grouped(self, windows: Windows, picture: Picture, settings: Settings) -> list[Ear]:
        ears, least = group(windows, self.config.support), self.threshold(settings)
        return _as_reported([ear for ear in ears if ear.strength >= least], picture, settings)


def _boxes_of(ears: Iterable[Ear]) -> Floats:
    return np.array([(*ear.box.centre, ear.box.width, ear.box.height) for ear in ears])


def _as_reported(ears: list[Ear], picture: Picture, settings: Settings) -> list[Ear]:
    """Cut to the picture, without those too small or too far outside, and with true sides."""
    frame = Box(0.0, 0.0, picture.width, picture.height)
    smallest = _SIZE_SLACK * settings.min_ear_for(picture.width, picture.height)
    reported = []
    for ear in ears:
        box = ear.box.within(frame)
        if ear.box.size >= smallest and box.area > _LEAST_INSIDE * ear.box.area:
            side = ear.side.opposite if settings.mirrored else ear.side
            reported.append(Ear(box, side, ear.score, raw_box=box))
    return reported
