"""From an ear's box to its landmarks and its quality."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from eartrack.core.heads import EAR_ASPECT, cos_and_sin
from eartrack.core.results import LANDMARKS, Ear, Floats, Image, Side
from eartrack.imaging.octaves import Place
from eartrack.imaging.views import Picture
from eartrack.landmarks.config import POINT_UNIT, POINTS, LandmarkModelConfig
from eartrack.landmarks.outline import axes_of
from eartrack.landmarks.quality import parts_of, quality_of
from eartrack.networks.backends import backend_for
from eartrack.networks.model_files import Weights

_BATCH = 256
"""Windows at a time, which bounds the memory that a crowd takes."""


class Landmarker:
    """One small network sees each ear as an upright left one. It gives the points, and says how
    blurred and how covered the ear is. Holds no state, so threads may share one.
    """

    def __init__(self, model: Weights[LandmarkModelConfig], device: str) -> None:
        self.model_hash = model.digest()
        self._config = config = model.config.points
        self._network = backend_for(config, device).window_network(model.part("points", config))

    def mark(self, ears: Sequence[tuple[Picture, Ear]], *, mirrored: bool = False) -> list[Ear]:
        """These ears, of any pictures, with their landmarks, their tilt and their quality."""
        batches = (ears[start : start + _BATCH] for start in range(0, len(ears), _BATCH))
        return [ear for batch in batches for ear in self._marked(batch, mirrored)]

    def _marked(self, found: Sequence[tuple[Picture, Ear]], mirrored: bool) -> list[Ear]:
        pictures, ears = zip(*found, strict=True)
        places = [self._place(ear, mirrored) for ear in ears]
        windows = self._views(pictures, places)
        outputs = self._network(windows).reshape(len(ears), -1).astype(np.float64)
        points = self._in_picture(outputs, places)
        tilts, aspects = axes_of(points)
        frames = np.array([(picture.width, picture.height) for picture in pictures])
        inside = ((points >= 0) & (points <= frames[:, None])).all(axis=2).mean(axis=1)
        parts = parts_of(windows, outputs, [ear.box.size for ear in ears], aspects, inside)
        return [
            replace(
                ear,
                landmarks=its_points,
                tilt_deg=tilt if ear.mask is None else ear.tilt_deg,
                quality=quality_of(its_parts),
                quality_parts=its_parts,
            )
            for ear, its_points, tilt, its_parts in zip(ears, points, tilts, parts, strict=True)
        ]

    def _place(self, ear: Ear, mirrored: bool) -> Place:
        box, turn_deg = ear.box, ear.stance.turn_deg
        # The box of an ear that lies aslant is shorter than the ear.
        aslant = math.hypot(box.width, box.height) / math.hypot(EAR_ASPECT, 1)
        step = (aslant if turn_deg % 90 else box.size) / self._config.object_px
        across = step if (ear.side is Side.LEFT) != mirrored else -step
        cos, sin = cos_and_sin(turn_deg)
        return box.centre, (across * cos, -step * sin, across * sin, step * cos)

    def _views(self, pictures: Sequence[Picture], places: list[Place]) -> Image:
        side, pairs = self._config.window, zip(pictures, places, strict=True)
        return np.concatenate(
            [
                picture.views([place for _, place in some], side, side)
                for picture, some in groupby(pairs, lambda pair: pair[0])
            ]
        )

    def _in_picture(self, outputs: Floats, places: list[Place]) -> Floats:
        centres, axes = (np.array(each) for each in zip(*places, strict=True))
        steps = outputs[:, POINTS].reshape(-1, LANDMARKS, 2) * (POINT_UNIT * self._config.object_px)
        points: Floats = steps @ axes.reshape(-1, 2, 2).swapaxes(1, 2) + centres[:, None]
        return points
