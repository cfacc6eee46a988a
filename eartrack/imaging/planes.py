"""A picture as video decoders give it, so that only the pixels needed are converted to colour."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats, Image

Plane = NDArray[Any]
"""In bytes, or in pairs of them for deep colour."""


class Turn(NamedTuple):
    """From a picture as it is stored to the one that is shown: these steps, in this order."""

    transposed: bool
    mirrored: bool
    inverted: bool

    def upright(self, stored: Plane) -> Plane:
        image = cv2.transpose(stored) if self.transposed else stored
        if self.mirrored or self.inverted:
            image = cv2.flip(image, -1 if self.mirrored and self.inverted else int(self.mirrored))
        return image


class Colouring(NamedTuple):
    bits: int
    to_bgr: Floats
    """A 3×4 colour matrix, for planes of eight bits."""
    tones: Image | None
    """A look-up table to apply after that."""
    grey: tuple[int, ...]
    """Mid-grey, in each plane."""

    def applied(self, views: Sequence[Plane]) -> Image:
        """From equally shaped views of each plane, or batches of them, to BGR."""
        shape = views[0].shape
        image = cv2.merge([view.reshape(-1, shape[-1]) for view in views])
        if self.bits > 8:
            image = cv2.convertScaleAbs(image, alpha=2.0 ** (8 - self.bits))
        image = cv2.transform(image, self.to_bgr)
        if self.tones is not None:
            image = cv2.LUT(image, self.tones)
        return np.asarray(image, np.uint8).reshape(*shape, 3)


class Planes(NamedTuple):
    yuv: Sequence[Plane]
    """As stored. Each covers the whole picture, with however many pixels."""
    size: tuple[int, int]
    """Height and width, as shown."""
    turn: Turn
    colouring: Colouring
    whole: Callable[[], Image]

    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in self.yuv)
