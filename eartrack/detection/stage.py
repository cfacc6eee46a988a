"""A window network, loaded and ready to look at pictures."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eartrack.core.results import Box, Floats, Image
from eartrack.detection.pyramid import first_level, plan_pyramid
from eartrack.imaging.octaves import Octaves, Place, window_places
from eartrack.imaging.stances import Viewable
from eartrack.imaging.views import Picture
from eartrack.networks.backends import Forward, backend_for
from eartrack.networks.layers import NetworkConfig
from eartrack.networks.model_files import Weights

Variant = Callable[[Image], Any]
"""Such as a window's mirror image, which costs far less than another view of the picture."""
_BATCH = 256
"""Windows at a time, which bounds the memory that a crowd takes."""
_MOST_THREADS = 4
"""Even a whole pyramid is too little work to share among more cores."""
_VIEW_GROWTH = 1.25
"""A region is viewed in one of a few sizes, this far apart, since each size takes its own plan."""
_MOST_VIEWED = 0.6
"""For a larger share of the picture, cutting out a view costs more than it saves."""


class Stage(NamedTuple):
    config: NetworkConfig
    shared_maps: Forward

    @classmethod
    def on(cls, device: str, network: Weights[NetworkConfig], threads: int = 1) -> "Stage":
        backend = backend_for(network.config, device, min(threads, _MOST_THREADS))
        return cls(network.config, backend.window_network(network))

    def over_pyramid(
        self, picture: Picture, smallest: float, step: float, region: Box | None = None
    ) -> tuple[Floats, Floats]:
        """The raw outputs of every window at every scale, and the box that each is placed on.

        To save work, it may leave out those outside `region`.
        """
        if region:
            # At the scale of the pyramid's first level.
            zoom = first_level(smallest, step) / self.config.object_px
            width, height = (_view_side((side + smallest) / zoom) for side in region[2:])
            if width * height * zoom**2 < _MOST_VIEWED * picture.width * picture.height:
                (view,) = picture.views([(region.centre, (zoom, 0, 0, zoom))], height, width)
                outputs, boxes = self.over_pyramid(Octaves(view), round(smallest / zoom, 3), step)
                x, y, _, _ = Box.around(*region.centre, width * zoom, height * zoom)
                return outputs, boxes * zoom + (x, y, 0, 0)
        pyramid = plan_pyramid(picture.width, picture.height, smallest, step, self.config)
        maps = self.shared_maps(pyramid.paint(picture)[None])
        windows = maps.reshape(-1, maps.shape[-1]).take(pyramid.cells, axis=0)
        return windows.astype(np.float64), pyramid.boxes

    def around(
        self, picture: Viewable, boxes: Floats, grid: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        """The same for a grid of windows round each box, with so many rows and columns."""
        config = self.config
        height, width = ((count - 1) * config.stride + config.window for count in grid)
        maps = self.shared_maps(picture.views(window_places(boxes, config), height, width))
        steps = (np.indices(grid).reshape(2, -1).T - (np.array(grid) - 1) / 2)[:, ::-1]
        cells = boxes[:, 2:].max(axis=1) * config.stride / config.object_px
        placed = np.repeat(boxes[:, None], len(steps), axis=1)
        placed[..., :2] += steps * cells[:, None, None]
        return maps.reshape(-1, maps.shape[-1]).astype(np.float64), placed.reshape(-1, 4)

    def at(
        self, picture: Viewable, places: list[Place], variants: Sequence[Variant] = ()
    ) -> Floats:
        """The raw outputs of one window on each place, and then of each variant of them all."""
        side, count = self.config.window, self.config.output_count
        outputs = np.empty((1 + len(variants), len(places), count))
        for start in range(0, len(places), _BATCH):
            views = picture.views(places[start : start + _BATCH], side, side)
            if variants:
                views = np.array([*views, *(vary(view) for vary in variants for view in views)])
            outputs[:, start : start + _BATCH] = self.shared_maps(views).reshape(
                len(outputs), -1, count
            )
        return outputs.reshape(-1, count)


def _view_side(least: float) -> int:
    return round(_VIEW_GROWTH ** math.ceil(math.log(least, _VIEW_GROWTH)))
