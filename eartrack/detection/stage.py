"""A window network, loaded and ready to look at pictures."""

from typing import NamedTuple

import numpy as np

from eartrack.core.results import Floats
from eartrack.detection.pyramid import plan_pyramid
from eartrack.imaging.octaves import Place
from eartrack.imaging.views import Picture
from eartrack.networks.backends import Forward, backend_for
from eartrack.networks.layers import NetworkConfig
from eartrack.networks.model_files import Weights

_BATCH = 256
"""Windows at a time, which bounds the memory that a crowd takes."""
_MOST_THREADS = 4
"""Even a whole pyramid is too little work to share among more cores."""


class Stage(NamedTuple):
    config: NetworkConfig
    shared_maps: Forward

    @classmethod
    def on(cls, device: str, network: Weights[NetworkConfig], threads: int = 1) -> "Stage":
        backend = backend_for(network.config, device, min(threads, _MOST_THREADS))
        return cls(network.config, backend.window_network(network))

    def over_pyramid(self, picture: Picture, smallest: float, step: float) -> tuple[Floats, Floats]:
        """The raw outputs of every window at every scale, and the box that each is placed on."""
        pyramid = plan_pyramid(picture.width, picture.height, smallest, step, self.config)
        maps = self.shared_maps(pyramid.paint(picture)[None])
        outputs = maps.reshape(-1, maps.shape[-1]).take(pyramid.cells, axis=0)
        return outputs.astype(np.float64), pyramid.boxes

    def at(self, picture: Picture, places: list[Place]) -> Floats:
        """The raw outputs of one window on each place."""
        side, outputs = self.config.window, np.empty((len(places), self.config.output_count))
        for start in range(0, len(places), _BATCH):
            batch = slice(start, start + _BATCH)
            outputs[batch] = self.shared_maps(picture.views(places[batch], side, side))[:, 0, 0]
        return outputs
