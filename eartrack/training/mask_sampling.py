"""Batches of augmented pictures with their masks."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box, Ear, Floats, Image, Side
from eartrack.formats.labels import Photo, read_mask
from eartrack.imaging.octaves import OUTSIDE, Octaves
from eartrack.networks.layers import SegNetConfig
from eartrack.segmentation.segmenter import crop_size
from eartrack.training import augment
from eartrack.training.corpus import Corpus, Spot

_PATCH = 96
"""A whole-picture network learns from patches, since most of a picture teaches it nothing."""


class _MaskedEar(NamedTuple):
    photo: int
    box: Box
    mask: NDArray[np.uint8]
    """Within the box."""
    points: Floats
    side: Side
    error: tuple[float, float, float, float] | None
    """The detector's, as shifts and ratios of the true box."""


class MaskSampler:
    def __init__(
        self,
        photos: Sequence[Photo],
        corpus: Corpus,
        config: SegNetConfig,
        detect: Callable[[Octaves], list[Ear]],
    ) -> None:
        self.corpus = corpus
        self._config = config
        self._by_photo: list[list[_MaskedEar]] = [[] for _ in photos]
        for index, (photo, picture) in enumerate(zip(photos, corpus.pictures, strict=True)):
            whole, found = read_mask(photo, (picture.height, picture.width)), detect(picture)
            for label in photo.labels:
                box = Box(*label.box.within(Box(0, 0, picture.width, picture.height)).pixels)
                mask = whole[box.slices] * np.uint8(255)
                seen = max(found, key=lambda ear: ear.box.iou(box), default=None)
                seen = seen if seen and seen.box.iou(box) > 0.4 else None
                if mask.any():
                    points = np.add(np.argwhere(mask)[:, ::-1] + 0.5, box[:2], dtype=np.float64)
                    side = label.side or (seen.side if seen else Side.LEFT)
                    error = _error(seen.box, box) if seen else None
                    self._by_photo[index].append(_MaskedEar(index, box, mask, points, side, error))
        self._ears = [ear for ears in self._by_photo for ear in ears]
        if not self._ears:
            raise DatasetError("the masks have no ears in them")

    def batch(self, size: int, random: Random) -> tuple[Image, NDArray[np.float32]]:
        draw = self._crop if self._config.crop else self._patch
        pictures, masks = zip(*(draw(random) for _ in range(size)), strict=True)
        return np.stack(pictures), np.stack(masks).astype(np.float32) / np.float32(255)

    def _crop(self, random: Random) -> tuple[Image, NDArray[np.uint8]]:
        """A crop as refinement takes it, with the detector's real error or a made-up one."""
        assert self._config.crop
        ear, angle = (
            random.choice(self._ears),
            random.gauss(0, 0.4 if random.random() < 0.2 else 0.12),
        )
        cos, sin = math.cos(angle), math.sin(angle)
        turned = ear.points @ ((cos, -sin), (sin, cos))
        (width, height), middle = (
            np.ptp(turned, axis=0) + 1,
            (turned.min(axis=0) + turned.max(axis=0)) / 2,
        )
        real = ear.error if random.random() < 0.5 else None
        spread = 0.03 if real else 0.09
        shift_x, shift_y, wider, taller = (
            term + random.gauss(0, spread * scale)
            for term, scale in zip(real or (0, 0, 0, 0), (1, 0.6, 1.6, 1.1), strict=True)
        )
        x, y = (middle + (shift_x * width, shift_y * height)) @ ((cos, sin), (-sin, cos))  # noqa: RUF005
        guess = Box(0, 0, width * math.exp(wider), height * math.exp(taller))
        across, down = np.divide(crop_size(guess, self._config.crop), self._config.input_size)
        spot = Spot(
            ear.photo, x, y, down, angle, across / down * (1 if ear.side is Side.LEFT else -1)
        )
        picture, mask = self._render(spot, [ear], self._config.input_size, 40, random)
        if random.random() < 0.1:
            # The frame's edge, which may cut the ear itself.
            side = random.randrange(4)
            depth = round(random.uniform(0.05, 0.3) * np.rot90(mask, side).shape[0])
            np.rot90(picture, side)[:depth], np.rot90(mask, side)[:depth] = OUTSIDE, 0
        return picture, mask

    def _patch(self, random: Random) -> tuple[Image, NDArray[np.uint8]]:
        ear = random.choice(self._ears)
        whole = self.corpus.pictures[ear.photo]
        across, down = np.divide((whole.width, whole.height), self._config.input_size)
        stretch = across / down * random.choice((-1, 1)) * math.exp(random.gauss(0, 0.12))
        spot = Spot(
            ear.photo,
            *ear.box.centre,
            down * math.exp(random.gauss(0, 0.22)),
            random.gauss(0, 0.15),
            stretch,
        )
        if random.random() < 0.6:
            spot = spot.moved(*(random.uniform(-0.42, 0.42) * _PATCH for _ in "xy"))
        else:
            spot = spot._replace(
                x=random.uniform(0.1, 0.9) * whole.width, y=random.uniform(0.1, 0.9) * whole.height
            )
        return self._render(spot, self._by_photo[ear.photo], (_PATCH, _PATCH), 24, random)

    def _render(
        self,
        spot: Spot,
        ears: list[_MaskedEar],
        size: tuple[int, int],
        object_px: float,
        random: Random,
    ) -> tuple[Image, NDArray[np.uint8]]:
        picture = self.corpus.view(spot, 1, *size)
        if random.random() < 0.7:
            cv2.transform(picture, augment.random_light(random), picture)
        if random.random() < 0.4:
            augment.degrade(picture, object_px, random)
        self.corpus.grey_outside(picture, spot, 1)
        mask = np.zeros(size[::-1], np.uint8)
        axes = np.reshape(spot.axes(1), (2, 2))
        for ear in ears:
            corner = (spot.x - ear.box.x - 0.5, spot.y - ear.box.y - 0.5) - axes @ (
                np.array(size) - 1
            ) / 2
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.max(
                mask,
                cv2.warpAffine(ear.mask, np.column_stack([axes, corner]), size, flags=flags),
                mask,
            )
        return picture, mask


def _error(guess: Box, true: Box) -> tuple[float, float, float, float]:
    (x, y), (true_x, true_y) = guess.centre, true.centre
    wider, taller = math.log(guess.width / true.width), math.log(guess.height / true.height)
    return (x - true_x) / true.width, (y - true_y) / true.height, wider, taller
