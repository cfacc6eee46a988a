"""Resampling a picture at any scale, the same way in training and in detection."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from eartrack.core.results import Floats
from eartrack.imaging.planes import Plane
from eartrack.networks.layers import NetworkConfig

OUTSIDE = 128
"""The grey that networks see beyond a picture's edge."""

Axes = tuple[float, float, float, float]
"""The row-major 2×2 matrix that takes steps in a view to steps in the picture."""
Place = tuple[tuple[float, float], Axes]
"""A view's centre in the picture, and its axes."""
Area = tuple[slice, slice]
Placing = tuple[float, float, float, float]
"""A part's left and top, in its own pixels; then their number to a picture's, across and down."""
INVERSE_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Octaves:
    """A picture, or one plane of it, and its halvings: no bilinear read shrinks by over two."""

    def __init__(
        self,
        image: Plane,
        size: tuple[int, int] | None = None,
        outside: int = OUTSIDE,
        detail: float = 1.0,
    ) -> None:
        """`size` is the picture's height and width, for a plane that has other pixels.

        A smooth plane, whose `detail` is only this share of its pixels', is halved later.
        """
        self.height, self.width = size or image.shape[:2]
        self._octaves = {0: image}
        self._outside = outside
        self._channels = image.shape[2:]
        share = image.shape[0] * image.shape[1] / (self.height * self.width)
        self._density = detail * math.sqrt(share)

    def resize_into(self, target: Plane) -> None:
        height, width = target.shape[:2]
        shrink = min(self.width / width, self.height / height)
        source = self._halved(octave_for(shrink * self._density))
        cv2.resize(source, (width, height), dst=target, interpolation=cv2.INTER_LINEAR)

    def mosaic(self, shape: tuple[int, int], areas: Sequence[Area]) -> Plane:
        """A grey canvas with the whole picture in each area."""
        canvas = np.full((*shape, *self._channels), self._outside, self.whole().dtype)
        for area in areas:
            self.resize_into(canvas[area])
        return canvas

    def warp(self, target: Plane, centre: tuple[float, float], axes: Axes) -> None:
        """Fill `target` with the view around `centre`."""
        xx, xy, yx, yy = axes
        times = octave_for(math.sqrt(abs(xx * yy - xy * yx)) * self._density)
        self._read(target, centre, axes, times)

    def grey_samples(self, place: Place, height: int, width: int) -> Plane:
        """A view of the brightness that is quick, since it passes over the pixels in between."""
        whole = self.whole()
        self._read(samples := np.empty((height, width, *self._channels), whole.dtype), *place, 0)
        return cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY) if self._channels else samples

    def _read(self, target: Plane, centre: tuple[float, float], axes: Axes, times: int) -> None:
        """From the picture as it is when it has been halved so many times."""
        xx, xy, yx, yy = axes
        height, width = target.shape[:2]
        source, (left, top, across, down) = self._source_for(times, centre, axes, height, width)
        half_x, half_y = (width - 1) / 2, (height - 1) / 2
        # OpenCV puts whole coordinates on pixel centres; boxes put them on pixel corners.
        x = (centre[0] - xx * half_x - xy * half_y) * across - left - 0.5
        y = (centre[1] - yx * half_x - yy * half_y) * down - top - 0.5
        matrix = np.array(((xx * across, xy * across, x), (yx * down, yy * down, y)))
        outside = (self._outside,) * 3
        cv2.warpAffine(
            source, matrix, (width, height), target, INVERSE_BILINEAR, cv2.BORDER_CONSTANT, outside
        )

    def views(self, places: Sequence[Place], height: int, width: int) -> Plane:
        views = np.empty((len(places), height, width, *self._channels), self.whole().dtype)
        for position, (centre, axes) in enumerate(places):
            self.warp(views[position], centre, axes)
        return views

    def whole(self) -> Plane:
        return self._octaves[0]

    def halve_fully(self) -> None:
        """Make every halving now, rather than when it is first needed."""
        self._halved(octave_for(max(self.whole().shape[:2])))

    def _source_for(
        self, times: int, centre: tuple[float, float], axes: Axes, height: int, width: int
    ) -> tuple[Plane, Placing]:
        """The pixels, halved so many times, that such a view is read from."""
        source = self._halved(times)
        return source, (0, 0, source.shape[1] / self.width, source.shape[0] / self.height)

    def _halved(self, times: int) -> Plane:
        if times not in self._octaves:
            self._octaves[times] = halved(self._halved(times - 1))
        return self._octaves[times]


def halved(image: Plane) -> Plane:
    # At a factor of two, bilinear is the mean of each four pixels.
    return cv2.resize(image, (image.shape[1] // 2 or 1, image.shape[0] // 2 or 1))


def window_places(boxes: Floats, config: NetworkConfig) -> list[Place]:
    """One network's window on each box (centre x, centre y, width, height)."""
    steps = (
        (x, y, max(width, height) / config.object_px) for x, y, width, height in boxes.tolist()
    )
    return [((x, y), (step, 0, 0, step)) for x, y, step in steps]


def octave_for(shrink: float) -> int:
    """How many halvings come before a view that is this many times smaller."""
    return int(math.log2(shrink)) if shrink >= 2 else 0
