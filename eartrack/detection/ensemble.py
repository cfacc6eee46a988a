"""The rectified product of L, M and S, evaluated only where it can be above zero."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.importing import importing_quickly
from eartrack.core.results import Floats, Image
from eartrack.detection.config import ModelConfig
from eartrack.detection.cpu_runtime import exported
from eartrack.detection.outputs import rectify, regress
from eartrack.detection.pyramid import plan_pyramid
from eartrack.detection.quantisation import is_quantisable
from eartrack.detection.windows import NO_WINDOWS, Windows, alike, thinned
from eartrack.imaging.views import Picture
from eartrack.networks.devices import naming_failure
from eartrack.networks.layers import NetworkConfig
from eartrack.networks.model_files import Weights

_BATCH = 256
_FOLLOWING_ZOOMS = np.array([[(1, 1, zoom, zoom)] for zoom in (0.8, 1.1)])
SURE = 0.8
"""From this score, an ear is followed without L, and a scan need not confirm it."""
_MOST_THREADS = 4


class Stage(NamedTuple):
    """A network, and the fastest way to get its shared maps on a device."""

    config: NetworkConfig
    shared_maps: Callable[[Image], NDArray[np.float32]]

    @classmethod
    def on(cls, device: str, network: Weights[NetworkConfig], threads: int = 1) -> "Stage":
        if device == "cpu" and is_quantisable(network.config):
            return cls(network.config, exported(network, threads))
        with importing_quickly():
            from eartrack.detection.network import EarNetwork
            from eartrack.networks.torch_models import built

        with naming_failure(device):
            return cls(network.config, built(EarNetwork, network).folded().to(device).shared_maps)


class Ensemble:
    def __init__(self, model: Weights[ModelConfig], device: str, scanning_on: str = "") -> None:
        """`scanning_on` names another device for whole pyramids."""
        self.config = config = model.config
        large = model.part("large", config.large)
        self.large = Stage.on(device, large)
        self.medium = Stage.on(device, model.part("medium", config.medium))
        self.small = Stage.on(device, model.part("small", config.small))
        # Only a whole pyramid is enough work to share among cores.
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        self._scanning = Stage.on(scanning_on or device, large, threads)

    def scan(self, picture: Picture, min_ear: float) -> tuple[Windows, Floats]:
        """L's positive windows over the whole pyramid, and their boxes before regression."""
        pyramid = plan_pyramid(
            picture.width, picture.height, min_ear, self.config.pyramid_step, self.config.large
        )
        large, shared_maps = self._scanning
        maps = shared_maps(pyramid.paint(picture)[None])
        outputs = maps.reshape(-1, maps.shape[-1]).take(pyramid.cells, axis=0).astype(np.float64)
        scores = rectify(large, outputs)
        hits = np.flatnonzero(scores[:, 0] + scores[:, 1])
        placed = pyramid.boxes[hits]
        return Windows(regress(large, outputs[hits], placed), scores[hits]), placed

    def follow(self, picture: Picture, boxes: Floats, scores: Floats) -> Windows:
        """The verdict near boxes where ears had these scores in a neighbouring frame."""
        # L's wide view finds an ear and tells it from a look-alike. A sure one needs neither.
        is_sure = (scores >= SURE) & self.config.large.regresses_box
        sure = boxes[is_sure]
        if not len(sure):
            return self.confirm(picture, self._locate(picture, boxes))
        doubtful = self._locate(picture, boxes[~is_sure])
        both = Windows(sure, np.ones((len(sure), 2))).joined(doubtful)
        verdicts = multiplied(self.small, picture, multiplied(self.medium, picture, both))
        faded = np.flatnonzero(verdicts.scores[: len(sure)].max(axis=1) < SURE)
        if len(faded):
            verdicts.scores[faded] = 0
            verdicts = verdicts.joined(self.confirm(picture, self._locate(picture, sure[faded])))
        return verdicts.positive()

    def best_of(self, picture: Picture, hits: Windows, settled: Floats, least: float) -> Windows:
        """`confirm`, for hits that are on no `settled` box, and bear on a score of `least`."""
        scores = thinned(*hits, self.config.support)
        if len(settled):
            on_settled = alike(np.concatenate([hits.boxes, settled]))[: len(scores), len(scores) :]
            scores = scores * ~on_settled.any(axis=1, keepdims=True)
        # A score over all of a group's windows would rise if its weak ones were dropped.
        bar = least if self.config.support else 0
        return self.confirm(picture, Windows(hits.boxes, scores).positive(), bar)

    def confirm(self, picture: Picture, windows: Windows, least: float = 0) -> Windows:
        """Multiply in M and then S, each centred on the box that the one before it gave."""
        windows = self.on_fine_grid(windows)
        for stage in (self.medium, self.small):
            # Each factor can only lower a score, so a spot that is under the bar stays there.
            hopeful = windows.promising(least) if least else windows
            windows = multiplied(stage, picture, hopeful).positive()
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

    def _locate(self, picture: Picture, boxes: Floats) -> Windows:
        """L's best try at each box, as in a scan, where it sees an ear at more than one scale."""
        if not len(boxes):
            return NO_WINDOWS
        tries = look(self.large, picture, (boxes * _FOLLOWING_ZOOMS).reshape(-1, 4))
        best = tries.scores.max(axis=1).reshape(-1, len(boxes)).argmax(axis=0)
        rows = best * len(boxes) + np.arange(len(boxes))
        return Windows(tries.boxes[rows], tries.scores[rows]).positive()


def multiplied(stage: Stage, picture: Picture, windows: Windows) -> Windows:
    boxes, scores = look(stage, picture, windows.boxes)
    return Windows(boxes, scores * windows.scores)


def look(stage: Stage, picture: Picture, boxes: Floats) -> Windows:
    """One network's verdict on each box."""
    if not len(boxes):
        return NO_WINDOWS
    config, shared_maps = stage
    batches = (boxes[start : start + _BATCH] for start in range(0, len(boxes), _BATCH))
    maps = [shared_maps(picture.windows(batch, config))[:, 0, 0] for batch in batches]
    outputs = np.concatenate(maps, dtype=np.float64)
    return Windows(regress(config, outputs, boxes), rectify(config, outputs))
