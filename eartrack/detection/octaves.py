"""Resampling a picture at any scale, the same way in training and in detection."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from eartrack.detection.config import NetworkConfig
from eartrack.planes import Planes
from eartrack.results import Floats, Image

OUTSIDE = 128
"""The grey that networks see beyond a picture's edge."""

Axes = tuple[float, float, float, float]
"""The row-major 2×2 matrix that takes steps in a view to steps in the picture."""
Area = tuple[slice, slice]


class Octaves:
    """A picture, or one plane of it, and its halvings: no bilinear read shrinks by over two."""

    def __init__(
        self, image: Image, size: tuple[int, int] | None = None, outside: int = OUTSIDE
    ) -> None:
        """`size` is the picture's height and width, for a plane that has fewer pixels."""
        self.height, self.width = size or image.shape[:2]
        self._octaves = {0: image}
        self._outside = outside
        self._channels = image.shape[2:]
        self._density = image.shape[0] / self.height

    def resize_into(self, target: Image) -> None:
        height, width = target.shape[:2]
        source = self._octave(min(self.width / width, self.height / height))
        cv2.resize(source, (width, height), dst=target, interpolation=cv2.INTER_LINEAR)

    def mosaic(self, shape: tuple[int, int], areas: Sequence[Area]) -> Image:
        """A grey canvas with the whole picture in each area."""
        canvas = np.full((*shape, *self._channels), self._outside, np.uint8)
        for area in areas:
            self.resize_into(canvas[area])
        return canvas

    def warp(self, target: Image, centre: tuple[float, float], axes: Axes) -> None:
        """Fill `target` with the view around `centre`."""
        xx, xy, yx, yy = axes
        source = self._octave(math.sqrt(abs(xx * yy - xy * yx)))
        across, down = source.shape[1] / self.width, source.shape[0] / self.height
        height, width = target.shape[:2]
        half_x, half_y = (width - 1) / 2, (height - 1) / 2
        # OpenCV puts whole coordinates on pixel centres; boxes put them on pixel corners.
        matrix = np.array(
            [
                (xx * across, xy * across, (centre[0] - xx * half_x - xy * half_y) * across - 0.5),
                (yx * down, yy * down, (centre[1] - yx * half_x - yy * half_y) * down - 0.5),
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(
            source,
            matrix,
            (width, height),
            target,
            flags,
            cv2.BORDER_CONSTANT,
            (self._outside,) * 3,
        )

    def windows(self, boxes: Floats, config: NetworkConfig) -> Image:
        """One network's window on each box (centre x, centre y, width, height)."""
        side = config.window
        windows = np.empty((len(boxes), side, side, *self._channels), np.uint8)
        for window, (x, y, width, height) in zip(windows, boxes.tolist(), strict=True):
            step = max(width, height) / config.ear_px
            self.warp(window, (x, y), (step, 0, 0, step))
        return windows

    def whole(self) -> Image:
        return self._octaves[0]

    def _octave(self, shrink: float) -> Image:
        return self._halved(octave_for(shrink * self._density))

    def _halved(self, times: int) -> Image:
        if times not in self._octaves:
            whole = self._halved(times - 1)
            # At a factor of two, bilinear is the mean of each four pixels.
            half = cv2.resize(whole, (max(whole.shape[1] // 2, 1), max(whole.shape[0] // 2, 1)))
            self._octaves[times] = np.asarray(half, np.uint8)
        return self._octaves[times]


class PlanarOctaves:
    """The same views of a picture in planes. Only the views are converted to colour."""

    def __init__(self, planes: Planes) -> None:
        self.height, self.width = planes.yuv[0].shape
        self.whole = planes.whole
        self._coloured = planes.coloured
        self._planes = [
            Octaves(plane, (self.height, self.width), grey)
            for plane, grey in zip(planes.yuv, planes.grey, strict=True)
        ]

    def mosaic(self, shape: tuple[int, int], areas: Sequence[Area]) -> Image:
        return self._coloured([plane.mosaic(shape, areas) for plane in self._planes])

    def warp(self, target: Image, centre: tuple[float, float], axes: Axes) -> None:
        views = list(np.empty((3, *target.shape[:2]), np.uint8))
        for plane, view in zip(self._planes, views, strict=True):
            plane.warp(view, centre, axes)
        target[:] = self._coloured(views)

    def windows(self, boxes: Floats, config: NetworkConfig) -> Image:
        return self._coloured([plane.windows(boxes, config) for plane in self._planes])


Picture = Octaves | PlanarOctaves


def octave_for(shrink: float) -> int:
    """How many halvings come before a view that is this many times smaller."""
    return max(int(math.log2(shrink)), 0)


def picture_of(pixels: Image | Planes) -> Picture:
    return PlanarOctaves(pixels) if isinstance(pixels, Planes) else Octaves(pixels)
