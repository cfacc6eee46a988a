"""Views of a video's frame, at a cost that follows the view's size and not the frame's."""

import math
from collections.abc import Sequence

from eartrack.core.results import Image
from eartrack.imaging.octaves import Area, Axes, Octaves, Place, Placing, halved
from eartrack.imaging.planes import Plane, Planes

_PART_COST = 100_000
"""Cutting out a part takes as long as halving this many samples does."""
_CHROMA_DETAIL = 0.5
"""Codecs keep little of colour's finest detail."""


class SparingOctaves(Octaves):
    """Halves only the parts that views cover, until that has cost as much as halving it all."""

    _spent = 0

    def _source_for(
        self, times: int, centre: tuple[float, float], axes: Axes, height: int, width: int
    ) -> tuple[Plane, Placing]:
        whole = self._octaves[0]
        if times and 1 not in self._octaves:
            down, across, block = len(whole) / self.height, whole.shape[1] / self.width, 2**times
            xx, xy, yx, yy = map(abs, axes)
            rows = _span(centre[1] * down, (yx * width + yy * height) * down, block)
            columns = _span(centre[0] * across, (xx * width + xy * height) * across, block)
            part = whole[rows, columns]
            part = part[: len(part) // block * block, : part.shape[1] // block * block]
            self._spent += _PART_COST + part.size
            if part.size and self._spent < whole.size / 2:
                for _ in range(times):
                    part = halved(part)
                return part, (
                    columns.start / block,
                    rows.start / block,
                    across / block,
                    down / block,
                )
        return super()._source_for(times, centre, axes, height, width)


def _span(centre: float, length: float, block: int) -> slice:
    """In whole blocks, so that halving pairs the same pixels as in the whole picture."""
    first, last = (centre - length / 2) / block, (centre + length / 2) / block
    return slice(max(math.floor(first) - 1, 0) * block, max(math.ceil(last) + 1, 0) * block)


class PlanarOctaves:
    """The same views of a picture in planes. Only the views are turned upright and coloured."""

    def __init__(self, planes: Planes) -> None:
        self.height, self.width = planes.size
        self.whole = planes.whole
        self._turn, self._colouring = planes.turn, planes.colouring
        size, details = self._stored_shape(*planes.size), (1.0, _CHROMA_DETAIL, _CHROMA_DETAIL)
        self._planes = [
            SparingOctaves(plane, size, grey, detail)
            for plane, grey, detail in zip(planes.yuv, planes.colouring.grey, details, strict=True)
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

    def grey_samples(self, place: Place, height: int, width: int) -> Plane:
        return self._planes[0].grey_samples(self._stored_place(*place), height, width)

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
