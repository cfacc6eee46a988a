"""Training photos held in memory, and the spots on them that windows are cut from."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eartrack.core.errors import DatasetError
from eartrack.core.results import Floats, Image
from eartrack.formats.labels import Label, Photo
from eartrack.imaging.octaves import Axes, Octaves
from eartrack.sources.stills import read_image
from eartrack.training.augment import fill_beyond

FAVOUR = 3
"""How many times as often the labels of a favoured folder are drawn."""
NEAR_SHIFT, NEAR_RATIO = 0.62, 2.0
"""A spot this close to a label, in its sizes and as a ratio of sizes, is never called background.
It is twice as far as a scan's nearest window falls, which leaves a margin between the classes."""
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Spot(NamedTuple):
    """A place, size and orientation on a photo."""

    photo: int
    x: float
    y: float
    size: float
    angle: float = 0.0
    stretch: float = 1.0
    """How much wider than tall a step across the view is; negative for a mirrored view."""

    def axes(self, object_px: float) -> Axes:
        """The matrix from steps in a view where `size` spans `object_px` to steps on the photo."""
        down = self.size / object_px
        across = down * self.stretch
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return across * cos, -down * sin, across * sin, down * cos

    def moved(self, across: float, down: float, zoom: float = 1.0) -> "Spot":
        """Step along the view's own axes, in units of `size`, and then multiply `size`."""
        xx, xy, yx, yy = self.axes(1)
        x, y = self.x + xx * across + xy * down, self.y + yx * across + yy * down
        return Spot(self.photo, x, y, self.size * zoom, self.angle, self.stretch)


class Corpus:
    def __init__(
        self, photos: Iterable[Photo], favoured: Collection[Path] = (), labelled: str = "ears"
    ) -> None:
        self.pictures: list[Octaves] = []
        self.labels: list[tuple[Label, ...]] = []
        self.positives: list[tuple[int, Label]] = []
        for index, photo in enumerate(photos):
            self.pictures.append(Octaves(read_image(photo.path)))
            self.labels.append(photo.labels)
            repeats = FAVOUR if photo.folder in favoured else 1
            sure = [(index, label) for label in photo.labels if not label.unsure]
            self.positives += sure * repeats
        if not self.positives:
            raise DatasetError(f"the training photos have no labelled {labelled}")

    def view(self, spot: Spot, object_px: float, width: int, height: int) -> Image:
        view = np.empty((height, width, 3), np.uint8)
        self.pictures[spot.photo].warp(view, (spot.x, spot.y), spot.axes(object_px))
        return view

    def grey_outside(self, view: Image, spot: Spot, object_px: float) -> None:
        """Restore the plain grey beyond the photo's edge, after a view's colours were changed."""
        if (corners := self.edge_in(view, spot, object_px)) is not None:
            fill_beyond(view, corners)

    def edge_in(self, view: Image, spot: Spot, object_px: float) -> Floats | None:
        """The photo's corners in a view's pixels; None if the view lies wholly on the photo."""
        picture = self.pictures[spot.photo]
        height, width = view.shape[:2]
        xx, xy, yx, yy = spot.axes(object_px)
        reach_x = (abs(xx) * width + abs(xy) * height) / 2
        reach_y = (abs(yx) * width + abs(yy) * height) / 2
        if (
            reach_x < spot.x < picture.width - reach_x
            and reach_y < spot.y < picture.height - reach_y
        ):
            return None
        inverse = np.array([(yy, -yx), (-xy, xx)]) / (xx * yy - xy * yx)
        corners: Floats = (
            _UNIT_SQUARE * (picture.width, picture.height) - (spot.x, spot.y)
        ) @ inverse
        corners += ((width - 1) / 2, (height - 1) / 2)
        return corners

    def is_background(self, spot: Spot) -> bool:
        """Whether no label, sure or not, is close to this spot in both place and size."""
        for label in self.labels[spot.photo]:
            x, y = label.box.centre
            size = label.box.size
            ratio = NEAR_RATIO * (1.5 if label.unsure else 1)
            near = math.hypot(spot.x - x, spot.y - y) < NEAR_SHIFT * max(size, spot.size)
            if near and 1 / ratio < spot.size / size < ratio:
                return False
        return True
