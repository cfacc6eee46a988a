"""An image pyramid packed onto one canvas, so that L scans every level in a single pass."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from eartrack.core.errors import SettingsError
from eartrack.core.heads import EAR_ASPECT
from eartrack.core.results import Floats, Image
from eartrack.imaging.octaves import Area
from eartrack.imaging.views import Picture
from eartrack.networks.layers import NetworkConfig

MAX_LEVEL_PIXELS = 12_000_000
"""Bounds a scan's memory, which a small smallest ear in a huge picture would exhaust."""


@dataclass(frozen=True)
class Pyramid:
    """Where each level lies on the canvas, and what each window of the shared map looks at."""

    shape: tuple[int, int]
    levels: list[Area]
    cells: NDArray[np.intp]
    """Flat indices of the shared map's windows whose centres lie on a level."""
    boxes: Floats
    """For each of those: centre x, centre y, width and height in the picture."""

    def paint(self, picture: Picture) -> Image:
        return picture.mosaic(self.shape, self.levels)


def first_level(smallest: float, step: float) -> float:
    """A level serves sizes half a step to either side. The first starts just under `smallest`."""
    return float(smallest * step**0.4)


@lru_cache(maxsize=128)
def plan_pyramid(
    width: int, height: int, min_ear: float, step: float, config: NetworkConfig
) -> Pyramid:
    """Plan levels for ears from `min_ear` pixels up to one that fills the picture."""
    ear_sizes = [first_level(min_ear, step)]
    while ear_sizes[-1] * step**0.5 < min(max(width, height), 2 * min(width, height)):
        ear_sizes.append(ear_sizes[-1] * step)
    scales = config.object_px / np.array(ear_sizes)
    shapes = np.outer(scales, (height, width)).round().clip(min=1).astype(int)
    if shapes[0].prod() > MAX_LEVEL_PIXELS:
        raise SettingsError(
            f"a {width}×{height} picture is too large to search for ears of {min_ear:g} px; "
            "raise the smallest ear size"
        )

    stride, window = config.stride, config.window
    grids = -(-shapes // stride)
    # Levels lie far enough apart that no window centred on one sees another.
    gap = math.ceil((window - stride) / 2 / stride)
    corners = _pack(grids + gap)
    map_shape = (corners + grids).max(axis=0)
    canvas_height, canvas_width = ((map_shape - 1) * stride + window).tolist()

    levels, cells, boxes = [], [], []
    for ear_size, shape, grid, corner in zip(ear_sizes, shapes, grids, corners, strict=True):
        # Centring the grid on the level makes a mirrored picture meet mirrored windows.
        origin = corner * stride + ((grid - 1) * stride + window - shape) // 2
        top, left = origin.tolist()
        levels.append((slice(top, top + shape[0]), slice(left, left + shape[1])))
        places = np.indices(grid).reshape(2, -1).T + corner
        centres = (places * stride + window / 2 - origin) / shape * (height, width)
        sizes = np.full((len(places), 2), (ear_size * EAR_ASPECT, ear_size))
        cells.append(places @ (map_shape[1], 1))
        boxes.append(np.hstack([centres[:, ::-1], sizes]))
    return Pyramid((canvas_height, canvas_width), levels, np.hstack(cells), np.vstack(boxes))


def _pack(shapes: NDArray[np.int_]) -> NDArray[np.int_]:
    """Top-left corners for rectangles, each placed where it grows their bounds the least."""
    starts = np.zeros_like(shapes)
    for count in range(1, len(shapes)):
        placed, ends = starts[:count], starts[:count] + shapes[:count]
        options = np.vstack([placed + shapes[:count] * side for side in ((0, 1), (1, 0))])
        option_ends = options + shapes[count]
        overlaps = ((options[:, None] < ends) & (option_ends[:, None] > placed)).all(axis=2)
        areas = np.maximum(option_ends, ends.max(axis=0)).prod(axis=1)
        starts[count] = options[np.where(overlaps.any(axis=1), np.inf, areas).argmin()]
    return starts
