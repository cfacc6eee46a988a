"""Resampling a picture at any scale, the same way in training and in detection."""

import math

import cv2
import numpy as np

from eartrack.detection.config import NetworkConfig
from eartrack.results import Floats, Image

OUTSIDE = 128
"""The grey that networks see beyond a picture's edge."""


class Octaves:
    """A picture and its halvings, so that no bilinear read shrinks by more than two."""

    def __init__(self, image: Image) -> None:
        self.height, self.width = image.shape[:2]
        self._octaves = {0: image}

    def resize_into(self, target: Image) -> None:
        height, width = target.shape[:2]
        source = self._octave(min(self.width / width, self.height / height))
        cv2.resize(source, (width, height), dst=target, interpolation=cv2.INTER_LINEAR)

    def warp(
        self,
        target: Image,
        centre: tuple[float, float],
        axes: tuple[float, float, float, float],
    ) -> None:
        """Fill `target` with the view around `centre`.

        `axes` is the row-major 2×2 matrix that takes steps in the target to steps in the picture.
        """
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
            source, matrix, (width, height), target, flags, cv2.BORDER_CONSTANT, (OUTSIDE,) * 3
        )

    def windows(self, boxes: Floats, config: NetworkConfig) -> Image:
        """One network's window on each box (centre x, centre y, width, height)."""
        windows = np.empty((len(boxes), config.window, config.window, 3), np.uint8)
        for window, (x, y, width, height) in zip(windows, boxes.tolist(), strict=True):
            step = max(width, height) / config.ear_px
            self.warp(window, (x, y), (step, 0, 0, step))
        return windows

    def _octave(self, shrink: float) -> Image:
        depth = max(int(math.log2(shrink)), 0)
        if depth not in self._octaves:
            whole = self._octave(2 ** (depth - 1))
            half = np.empty((max(whole.shape[0] // 2, 1), max(whole.shape[1] // 2, 1), 3), np.uint8)
            # At a factor of two, bilinear is the mean of each four pixels.
            cv2.resize(whole, half.shape[1::-1], dst=half)
            self._octaves[depth] = half
        return self._octaves[depth]
