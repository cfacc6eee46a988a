"""A picture as video decoders give it, so that only the pixels needed are converted to colour."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.results import Floats, Image

Plane = NDArray[np.uint8]


class Planes(NamedTuple):
    yuv: Sequence[Plane]
    """Each covers the whole picture, though U and V may have fewer pixels."""
    to_bgr: Floats
    """A 3×4 colour matrix."""
    grey: tuple[int, int, int]
    """Mid-grey, in each plane."""
    whole: Callable[[], Image]

    def coloured(self, views: Sequence[Plane]) -> Image:
        """From equally shaped views of each plane, or batches of them, to BGR."""
        shape = views[0].shape
        merged = cv2.merge([view.reshape(-1, shape[-1]) for view in views])
        return np.asarray(cv2.transform(merged, self.to_bgr), np.uint8).reshape(*shape, 3)
