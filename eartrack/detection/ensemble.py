"""The rectified product of L, M and S, evaluated only where it can be above zero."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from eartrack.detection.cpu_runtime import exported, is_exportable
from eartrack.detection.model import EarModel
from eartrack.detection.network import EarNetwork
from eartrack.detection.octaves import Octaves
from eartrack.detection.pyramid import plan_pyramid
from eartrack.results import Floats, Image

_BATCH = 256
_FOLLOWING_ZOOMS = (0.8, 1.1)
_MOST_THREADS = 4


class Windows(NamedTuple):
    boxes: Floats
    """Centre x, centre y, width and height."""
    scores: Floats
    """Left and right."""

    def positive(self) -> "Windows":
        kept = self.scores.any(axis=1)
        return Windows(self.boxes[kept], self.scores[kept])


class Stage(NamedTuple):
    """A network, and the fastest way to get its shared maps on a device."""

    network: EarNetwork
    shared_maps: Callable[[Image], NDArray[np.float32]]

    @classmethod
    def on(cls, device: torch.device, network: EarNetwork, threads: int = 1) -> "Stage":
        folded = network.folded().to(device)
        if device.type == "cpu" and is_exportable(folded):
            return cls(folded, exported(folded, threads))
        return cls(folded, folded.shared_maps)


class Ensemble:
    def __init__(self, model: EarModel, device: torch.device) -> None:
        self.config = model.config
        self.large, self.medium, self.small = (Stage.on(device, net) for net in model.networks)
        # Only a whole pyramid is enough work to share among cores.
        self._scanning = Stage.on(device, model.large, min(os.cpu_count() or 1, _MOST_THREADS))

    def scan(self, picture: Octaves, min_ear: float) -> tuple[Windows, Floats]:
        """L's positive windows over the whole pyramid, and their boxes before regression."""
        pyramid = plan_pyramid(
            picture.width, picture.height, min_ear, self.config.pyramid_step, self.config.large
        )
        large, shared_maps = self._scanning
        maps = shared_maps(pyramid.paint(picture)[None])
        outputs = maps.reshape(-1, maps.shape[-1])[pyramid.cells]
        scores = large.rectify(outputs)
        hits = np.flatnonzero(scores[:, 0] + scores[:, 1])
        placed = pyramid.boxes[hits]
        return Windows(large.regress(outputs[hits], placed), scores[hits]), placed

    def follow(self, picture: Octaves, boxes: Floats) -> Windows:
        """All three networks' verdict on boxes near where ears are expected."""
        # In a scan L tries each ear at more than one scale, and its best try is what counts.
        zoomed = [boxes * (1, 1, zoom, zoom) for zoom in _FOLLOWING_ZOOMS]
        tries = look(self.large, picture, np.vstack(zoomed))
        best = tries.scores.max(axis=1).reshape(-1, len(boxes)).argmax(axis=0)
        rows = best * len(boxes) + np.arange(len(boxes))
        return self.confirm(picture, Windows(tries.boxes[rows], tries.scores[rows]).positive())

    def confirm(self, picture: Octaves, windows: Windows) -> Windows:
        """Multiply in M and then S, each centred on the box that the one before it gave."""
        windows = self.on_fine_grid(windows)
        for stage in (self.medium, self.small):
            boxes, scores = look(stage, picture, windows.boxes)
            windows = Windows(boxes, scores * windows.scores).positive()
        return windows

    def on_fine_grid(self, windows: Windows) -> Windows:
        """With no regression to centre them, M and S need S's finer grid within each L window."""
        large, small = self.config.large, self.config.small
        if large.regresses_box:
            return windows
        count = round(small.ear_px / large.ear_px)
        steps = (np.indices((count, count)).reshape(2, -1).T - (count - 1) / 2) / count
        boxes = np.repeat(windows.boxes, count**2, axis=0)
        cells = boxes[:, 2:].max(axis=1, keepdims=True) * large.stride / large.ear_px
        boxes[:, :2] += np.tile(steps, (len(windows.boxes), 1)) * cells
        return Windows(boxes, np.repeat(windows.scores, count**2, axis=0))


def look(stage: Stage, picture: Octaves, boxes: Floats) -> Windows:
    """One network's verdict on each box."""
    if not len(boxes):
        return Windows(boxes, np.empty((0, 2)))
    network, shared_maps = stage
    batches = (boxes[start : start + _BATCH] for start in range(0, len(boxes), _BATCH))
    outputs = np.vstack(
        [shared_maps(picture.windows(batch, network.config))[:, 0, 0] for batch in batches]
    )
    return Windows(network.regress(outputs, boxes), network.rectify(outputs))
