"""A picture as video decoders give it, so that only the pixels needed are converted to colour."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats, Image

Plane = NDArray[Any]
"""In bytes, or in pairs of them for deep colour."""
_STRIP_ROWS = 64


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


class ToneMap:
    """From HDR, or a wide gamut, to what an ordinary screen shows."""

    def __init__(self, light: Floats, gamut: Floats, gamma: float) -> None:
        """`light` is each byte's linear light from 0 to 1, and `gamut` a matrix for that."""
        self._light, self._gamut = light.astype(np.float32), gamut
        self.mid_grey = int(np.abs(light ** (1 / gamma) - 0.5).argmin())
        self._from_roots = (255 * np.linspace(0, 1, 256) ** (2 / gamma)).round().astype(np.uint8)

    def applied(self, image: Image) -> Image:
        mapped = np.empty_like(image)
        # In strips, so that the floats stay in the processor's cache.
        for top in range(0, len(image), _STRIP_ROWS):
            rows = slice(top, top + _STRIP_ROWS)
            light = cv2.transform(cv2.LUT(image[rows], self._light), self._gamut)
            # A square root and a table are many times faster than a power.
            roots = cv2.sqrt(cv2.threshold(light, 0, 0, cv2.THRESH_TOZERO)[1])
            cv2.LUT(cv2.convertScaleAbs(roots, alpha=255), self._from_roots, mapped[rows])
        return mapped


class Colouring(NamedTuple):
    bits: int
    to_bgr: Floats
    """A 3×4 colour matrix, for planes of eight bits."""
    tone_map: ToneMap | None
    grey: tuple[int, ...]
    """Mid-grey, in each plane."""

    def applied(self, views: Sequence[Plane]) -> Image:
        """From equally shaped views of each plane, or batches of them, to BGR."""
        shape = views[0].shape
        image = cv2.merge([view.reshape(-1, shape[-1]) for view in views])
        if self.bits > 8:
            image = cv2.convertScaleAbs(image, alpha=2.0 ** (8 - self.bits))
        bgr = np.asarray(cv2.transform(image, self.to_bgr), np.uint8)
        return (self.tone_map.applied(bgr) if self.tone_map else bgr).reshape(*shape, 3)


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
