"""Views of a video's frame, at a cost that follows the view's size and not the frame's."""

import math
from collections.abc import Sequence

from eartrack.core.results import Image
from eartrack.imaging.octaves import Area, Axes, Octaves, Place
from eartrack.imaging.planes import Plane, Planes

_MOST_COVERED = 0.2
"""For a view of a larger share, the whole picture is halved, which serves the next view too."""


class SparingOctaves(Octaves):
    """Halves only the part of the picture that a view covers."""

    def warp(self, target: Plane, centre: tuple[float, float], axes: Axes) -> None:
        times, whole = self._halvings_for(axes), self.whole()
        if times in self._octaves:
            return super().warp(target, centre, axes)
        down, across = whole.shape[0] / self.height, whole.shape[1] / self.width
        x, xx, xy = centre[0] * across, axes[0] * across, axes[1] * across
        y, yx, yy = centre[1] * down, axes[2] * down, axes[3] * down
        height, width = target.shape[:2]
        rows = _span(y, abs(yx) * width + abs(yy) * height, 2**times)
        columns = _span(x, abs(xx) * width + abs(xy) * height, 2**times)
        part = whole[rows, columns]
        if not 0 < part.size < _MOST_COVERED * whole.size:
            return super().warp(target, centre, axes)
        within = x - columns.start, y - rows.start
        return Octaves(part, outside=self._outside).warp(target, within, (xx, xy, yx, yy))


def _span(centre: float, length: float, block: int) -> slice:
    """In whole blocks, so that halving pairs the same pixels as in the whole picture."""
    first, last = ((centre + side * length / 2) / block for side in (-1, 1))
    return slice(max(math.floor(first) - 1, 0) * block, max(math.ceil(last) + 1, 0) * block)


class PlanarOctaves:
    """The same views of a picture in planes. Only the views are turned upright and coloured."""

    def __init__(self, planes: Planes) -> None:
        self.height, self.width = planes.size
        self.whole = planes.whole
        self._turn, self._colouring = planes.turn, planes.colouring
        self._planes = [
            SparingOctaves(plane, self._stored_shape(*planes.size), grey)
            for plane, grey in zip(planes.yuv, planes.colouring.grey, strict=True)
        ]

    def mosaic(self, shape: tuple[int, int], areas: Sequence[Area]) -> Image:
        stored = [self._stored_area(area, *shape) for area in areas]
        canvases = (plane.mosaic(self._stored_shape(*shape), stored) for plane in self._planes)
        return self._colouring.applied([self._turn.upright(canvas) for canvas in canvases])

    def warp(self, target: Image, centre: tuple[float, float], axes: Axes) -> None:
        target[:] = self.views([(centre, axes)], *target.shape[:2])[0]

    def views(self, places: Sequence[Place], height: int, width: int) -> Image:
        stored = [self._stored_place(*place) for place in places]
        views = [plane.views(stored, height, width) for plane in self._planes]
        return self._colouring.applied(views)

    def _stored_shape(self, height: int, width: int) -> tuple[int, int]:
        return (width, height) if self._turn.transposed else (height, width)

    def _stored_place(self, centre: tuple[float, float], axes: Axes) -> Place:
        (x, y), (xx, xy, yx, yy) = centre, axes
        if self._turn.mirrored:
            x, xx, xy = self.width - x, -xx, -xy
        if self._turn.inverted:
            y, yx, yy = self.height - y, -yx, -yy
        return ((y, x), (yx, yy, xx, xy)) if self._turn.transposed else ((x, y), (xx, xy, yx, yy))

    def _stored_area(self, area: Area, height: int, width: int) -> Area:
        rows, columns = area
        if self._turn.mirrored:
            columns = slice(width - columns.stop, width - columns.start)
        if self._turn.inverted:
            rows = slice(height - rows.stop, height - rows.start)
        return (columns, rows) if self._turn.transposed else (rows, columns)


Picture = Octaves | PlanarOctaves


def picture_of(pixels: Image | Planes) -> Picture:
    return PlanarOctaves(pixels) if isinstance(pixels, Planes) else SparingOctaves(pixels)
