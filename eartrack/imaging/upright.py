"""An ear cut out upright by its landmarks, at one size whatever its own."""

import numpy as np

from eartrack.core.results import Floats, Image
from eartrack.core.shapes import upright_axes
from eartrack.imaging.octaves import Place
from eartrack.imaging.views import SparingOctaves

SIZE = (192, 256)
"""Width and height."""
_FILL = 0.8
"""The share of the picture's height that the ear takes, or of its width if that comes first."""


def upright_ear(image: Image, landmarks: Floats, size: tuple[int, int] = SIZE) -> Image:
    """With its top straight above its lobe. It is turned and scaled, but never mirrored."""
    cut = np.empty((size[1], size[0], 3), np.uint8)
    SparingOctaves(image).warp(cut, *upright_place(landmarks, size))
    return cut


def upright_place(landmarks: Floats, size: tuple[int, int] = SIZE) -> Place:
    """The centre and axes of that view, for a picture's `warp`."""
    to_picture = upright_axes(landmarks)
    turned = landmarks @ to_picture
    known = turned[np.isfinite(turned[:, 0])]
    low: Floats = known.min(axis=0)
    high: Floats = known.max(axis=0)
    step = float((np.maximum(high - low, 1) / size).max()) / _FILL
    centre_x, centre_y = (to_picture @ (low + high) / 2).tolist()
    xx, xy, yx, yy = (step * to_picture).ravel().tolist()
    return (centre_x, centre_y), (xx, xy, yx, yy)
