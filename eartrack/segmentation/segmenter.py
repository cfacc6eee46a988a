"""From a SegNet's output to ears with masks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from eartrack.core.results import Box, Ear, Side, Stance
from eartrack.core.settings import Settings
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.stances import Slot
from eartrack.imaging.views import Picture
from eartrack.networks.backends import backend_for
from eartrack.networks.layers import SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.segmentation.shape import resample, with_mask

_BATCH = 16
"""Crops at a time, which bounds the memory that a crowd takes."""
_LEAST_AGREEMENT = 0.25
"""With a lower IoU between a mask's bounds and the detector's box, it is of something else."""
_NARROWEST = 0.4
"""Even an ear seen edge-on gets a crop as wide as this share of its size, to allow for error."""


def crop_size(box: Box, crop: float) -> tuple[float, float]:
    least = _NARROWEST * box.size
    return crop * max(box.width, least), crop * max(box.height, least)


class Segmenter:
    """Holds no state between pictures, so threads may share one."""

    def __init__(self, model: Weights[SegNetConfig], device: str, threads: int = 1) -> None:
        self.config = model.config
        self.device = device
        self.model_hash = model.digest()
        self._odds = backend_for(self.config, device, threads).segnet(model)
        self._least_odds = float(np.log(self.config.threshold / (1 - self.config.threshold)))

    def refine(
        self, found: Sequence[tuple[Picture, list[Ear]]], settings: Settings
    ) -> list[list[Ear]]:
        """Give each picture's ears their masks, and the boxes that bound them."""
        spots = [(picture, ear) for picture, ears in found for ear in ears]
        batches = (spots[start : start + _BATCH] for start in range(0, len(spots), _BATCH))
        refined = (ear for batch in batches for ear in self._refine_batch(batch, settings))
        return [list(islice(refined, len(ears))) for _, ears in found]

    def _refine_batch(self, spots: list[tuple[Picture, Ear]], settings: Settings) -> list[Ear]:
        assert self.config.crop
        width, height = self.config.input_size
        crops, places = np.empty((len(spots), height, width, 3), np.uint8), []
        for crop, (picture, ear) in zip(crops, spots, strict=True):
            view = Slot(picture, Stance(ear.stance.turn_deg))
            upright = view.box_from_picture(ear.box)
            area = Box.around(*upright.centre, *crop_size(upright, self.config.crop))
            # Right ears are mirrored, so that the network has only the left one's shape to learn.
            sign = 1 if (ear.side is Side.LEFT) != settings.mirrored else -1
            axes = sign * area.width / width, 0.0, 0.0, area.height / height
            picture.warp(crop, *view.place_in_picture(area.centre, axes))
            places.append((ear, sign, area, view))
        return [
            self._refined(ear, *_turned_back(odds[:, ::sign], area, view), _frame_of(view.picture))
            for odds, (ear, sign, area, view) in zip(self._odds(crops), places, strict=True)
        ]

    def segment(self, picture: Octaves) -> list[tuple[Box, NDArray[np.bool_], float]]:
        """PED-CED: the whole picture's two largest regions, each with its box and mean score."""
        resized = np.empty((1, *self.config.input_size[::-1], 3), np.uint8)
        picture.resize_into(resized[0])
        odds = cv2.resize(self._odds(resized)[0], (picture.width, picture.height))
        regions = _largest_regions(odds > self._least_odds, 2)
        return [(box, mask, float(expit(odds[box.slices][mask]).mean())) for box, mask in regions]

    def _refined(self, ear: Ear, odds: NDArray[np.float32], area: Box, frame: Box) -> Ear:
        visible = area.within(frame)
        full, (left, top, _, _) = resample(odds, area, visible), visible.pixels
        for box, mask in _largest_regions(full > self._least_odds, 1):
            tight = box._replace(x=box.x + left, y=box.y + top)
            if tight.iou(ear.box) > _LEAST_AGREEMENT:
                return with_mask(replace(ear, box=tight, raw_box=tight), mask)
        # The two networks disagree, and an ellipse is the best guess at what the detector saw.
        _, _, width, height = ear.box.pixels
        ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height))
        return with_mask(ear, ellipse.astype(np.bool_))


def _frame_of(picture: Picture) -> Box:
    return Box(0, 0, picture.width, picture.height)


def _turned_back(
    odds: NDArray[np.float32], area: Box, view: Slot
) -> tuple[NDArray[np.float32], Box]:
    """From an upright ear's odds to those along the picture's own axes, and their area there."""
    if not view.stance.turn_deg:
        return odds, area
    side, count = math.hypot(area.width, area.height), 2 * len(odds)
    stretch = np.array(odds.shape[::-1]) / area[2:]
    axes = (
        np.transpose([view.from_picture(step) * stretch for step in ((1, 0), (0, 1))])
        * side
        / count
    )
    shift = (np.array(odds.shape[::-1]) - 1) / 2 - axes.sum(axis=1) * (count - 1) / 2
    flags, outside = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (float(odds.min()),)
    turned = cv2.warpAffine(
        odds, np.c_[axes, shift], (count, count), flags=flags, borderValue=outside
    )
    return np.asarray(turned, np.float32), Box.around(*view.to_picture(area.centre), side, side)


def _largest_regions(mask: NDArray[np.bool_], count: int) -> list[tuple[Box, NDArray[np.bool_]]]:
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    largest = 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA], kind="stable")[:count]
    boxes = [Box(*map(float, statistics[region, :4])) for region in largest]
    return [
        (box, regions[box.slices] == region) for box, region in zip(boxes, largest, strict=True)
    ]
