"""Noticing what has changed: a cut to another scene, or a part of this one."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from eartrack.core import tuning
from eartrack.core.results import Box, Image
from eartrack.imaging.octaves import halved
from eartrack.imaging.planes import Plane, Planes
from eartrack.imaging.views import Picture

_CUT_CELLS = 24
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def _thumbnail(pixels: Image | Planes, width: int, height: int, halvings: int) -> Image:
    if not isinstance(pixels, Planes):
        return _shrunk(pixels, (width, height), halvings)
    size = (height, width) if pixels.turn.transposed else (width, height)
    # Colour is smoother than brightness, so fewer samples of it will do.
    luma, *chroma = pixels.yuv
    planes = [_shrunk(luma, size, halvings), *(_shrunk(plane, size, 0) for plane in chroma)]
    return pixels.turn.upright(pixels.colouring.applied(planes))


def _shrunk(image: Plane, size: tuple[int, int], halvings: int) -> Plane:
    # Each halving averages four samples, and costs less than `INTER_AREA`.
    sampled = [side << halvings for side in size]
    image = cv2.resize(image, sampled, interpolation=cv2.INTER_NEAREST)
    for _ in range(halvings):
        image = halved(image)
    return image


class Change(NamedTuple):
    """What has happened between two frames."""

    is_cut: bool = False
    jolted: Plane | None = None
    """The picture in cells, with 1 in those that have changed suddenly, if there are some."""
    frame: Box = Box(0, 0, 1, 1)

    def breaks_with(self, head: Box) -> bool:
        """Whether all round a head is suddenly different, as when a video call's tile changes."""
        if self.is_cut or self.jolted is None:
            return self.is_cut
        cells = _cells_of(head, tuning.JOLT_SURROUNDINGS, self.frame, self.jolted)
        return cells.size > 0 and float(cells.mean()) >= tuning.JOLTED_SHARE


class CutFinder:
    def __init__(self) -> None:
        self._previous: Image | None = None
        self._usual_change: float | None = None
        self._last_changes: Plane = np.zeros((_CUT_CELLS, _CUT_CELLS), np.uint8)

    def change_in(self, pixels: Image | Planes, picture: Picture) -> Change:
        """A cut changes far more than the frames before it did, and not only in brightness.

        A blank frame, such as a flash, is passed over: the scene may go on after it.
        """
        previous, current = self._previous, _thumbnail(pixels, _CUT_CELLS, _CUT_CELLS, 2)
        if previous is None:
            self._previous = current
            return Change()
        changes = cv2.cvtColor(cv2.absdiff(current, previous), cv2.COLOR_BGR2GRAY)
        change, likeness = cv2.mean(changes)[0], 1.0
        if change >= tuning.CUT_CHANGE:
            if cv2.meanStdDev(current)[1].max() < tuning.BLANK_CONTRAST:
                return Change()
            likeness = cv2.matchTemplate(current, previous, cv2.TM_CCOEFF_NORMED).item()
        self._previous = current
        if self._is_cut(change, likeness):
            self._last_changes[:] = 0
            return Change(is_cut=True)
        excess = cv2.addWeighted(changes, 1, self._last_changes, -tuning.CUT_JUMP, 0)
        self._last_changes = changes
        _, jolted = cv2.threshold(excess, tuning.CUT_CHANGE, 1, cv2.THRESH_BINARY)
        # When nearly all of it jolts and it is no cut, only the light has changed.
        if not 0 < cv2.countNonZero(jolted) < tuning.RELIT_SHARE * jolted.size:
            return Change()
        return Change(False, jolted, Box(0, 0, picture.width, picture.height))

    def _is_cut(self, change: float, likeness: float) -> bool:
        if likeness < tuning.UNRELATED_LIKENESS:
            self._usual_change = self._usual_change or 0.0
            return True
        usual = change if self._usual_change is None else self._usual_change
        self._usual_change = (usual + change) / 2
        return likeness < tuning.CUT_LIKENESS and change >= tuning.CUT_JUMP * usual


def cells_in(pixels: Image | Planes, frame: Box, min_head: float) -> Image:
    """A thumbnail that is just fine enough to show the smallest head."""
    columns, rows = (math.ceil(tuning.CELLS_PER_HEAD * side / min_head) for side in frame[2:])
    return _thumbnail(pixels, columns, rows, 1)


def any_change(before: Image, after: Image) -> Plane:
    """Which cells differ by more than noise."""
    return _spread(cv2.absdiff(before, after)) >= tuning.CELL_CHANGE


def arrivals(before: Image, after: Image) -> Plane:
    """Which cells differ as they do when a head arrives.

    That is by much, and not only by a shift: what has moved by a cell or less leaves each cell
    within the range of its neighbours, and is no more a head than it was.
    """
    beyond = cv2.max(_beyond_neighbours(before, after), _beyond_neighbours(after, before))
    is_large = _spread(cv2.absdiff(before, after)) >= tuning.ARRIVAL_CHANGE
    return is_large & (_spread(beyond) >= tuning.CELL_CHANGE)


def _beyond_neighbours(cells: Image, others: Image) -> Plane:
    above = cv2.subtract(cells, cv2.dilate(others, _NEIGHBOURS))
    return cv2.add(above, cv2.subtract(cv2.erode(others, _NEIGHBOURS), cells))


def _spread(differences: Plane) -> Plane:
    return cv2.blur(cv2.cvtColor(differences, cv2.COLOR_BGR2GRAY), _NEIGHBOURS.shape)


class ChangeFinder:
    """Says where a new head could be, so that the rest of a frame need not be scanned."""

    def __init__(self, differing: Callable[[Image, Image], Plane]) -> None:
        self._differing = differing
        self._scanned: Image | None = None
        """Each cell as it was when it was last scanned."""

    def changed(self, current: Image, frame: Box, known: Iterable[Box] = ()) -> Box | None:
        """A region round all that has changed outside these boxes, which then counts as scanned."""
        if self._scanned is None or self._scanned.shape != current.shape:
            return self.all_of(current, frame)
        is_changed = self._differing(self._scanned, current)
        for box in known:
            _cells_of(box, tuning.HEAD_SURROUNDINGS, frame, is_changed)[:] = False
        cells = Box(*cv2.boundingRect(is_changed.view(np.uint8)))
        if not cells.area:
            return None
        self._scanned[cells.slices] = current[cells.slices]
        across, down = frame.width / current.shape[1], frame.height / current.shape[0]
        region = Box(cells.x * across, cells.y * down, cells.width * across, cells.height * down)
        # A strip may be the edge of a head that is as large as the strip is long.
        return Box.around(*region.centre, *[region.size] * 2).within(frame)

    def all_of(self, current: Image, frame: Box) -> Box:
        """The whole frame, which then counts as scanned."""
        self._scanned = current.copy()
        return frame


def _cells_of(box: Box, factor: float, frame: Box, cells: Plane) -> Plane:
    """Those under a box that has been made this many times as large."""
    x, y, width, height = Box.around(*box.centre, factor * box.width, factor * box.height).within(
        frame
    )
    across, down = cells.shape[1] / frame.width, cells.shape[0] / frame.height
    return cells[Box(x * across, y * down, width * across, height * down).slices]
