"""The rectified product of L, M and S, evaluated only where it can be above zero."""

from typing import NamedTuple

import numpy as np
import torch

from eartrack.detection.model import EarModel
from eartrack.detection.network import EarNetwork
from eartrack.detection.octaves import Octaves
from eartrack.detection.pyramid import plan_pyramid
from eartrack.results import Floats

_BATCH = 256


class Windows(NamedTuple):
    boxes: Floats
    """Centre x, centre y, width and height."""
    scores: Floats
    """Left and right."""

    def positive(self) -> "Windows":
        kept = self.scores.any(axis=1)
        return Windows(self.boxes[kept], self.scores[kept])


class Ensemble:
    def __init__(self, model: EarModel, device: torch.device) -> None:
        self.config = model.config
        self.large, self.medium, self.small = (net.folded().to(device) for net in model.networks)

    def scan(self, picture: Octaves, min_ear: float) -> tuple[Windows, Floats]:
        """L's positive windows over the whole pyramid, and their boxes before regression."""
        pyramid = plan_pyramid(
            picture.width, picture.height, min_ear, self.config.pyramid_step, self.config.large
        )
        maps = self.large.shared_maps(pyramid.paint(picture)[None])
        outputs = maps.reshape(-1, maps.shape[-1])[pyramid.cells]
        scores = self.large.rectify(outputs)
        hits = np.flatnonzero(scores[:, 0] + scores[:, 1])
        placed = pyramid.boxes[hits]
        return Windows(self.large.regress(outputs[hits], placed), scores[hits]), placed

    def follow(self, picture: Octaves, boxes: Floats) -> Windows:
        """All three networks' verdict on boxes near where ears are expected."""
        return self.confirm(picture, look(self.large, picture, boxes).positive())

    def confirm(self, picture: Octaves, windows: Windows) -> Windows:
        """Multiply in M and then S, each centred on the box that the one before it gave."""
        for network in (self.medium, self.small):
            boxes, scores = look(network, picture, windows.boxes)
            windows = Windows(boxes, scores * windows.scores).positive()
        return windows


def look(network: EarNetwork, picture: Octaves, boxes: Floats) -> Windows:
    """One network's verdict on each box."""
    if not len(boxes):
        return Windows(boxes, np.empty((0, 2)))
    batches = (boxes[start : start + _BATCH] for start in range(0, len(boxes), _BATCH))
    outputs = np.vstack(
        [network.shared_maps(picture.windows(batch, network.config))[:, 0, 0] for batch in batches]
    )
    return Windows(network.regress(outputs, boxes), network.rectify(outputs))
