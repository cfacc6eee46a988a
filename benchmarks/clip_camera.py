"""A stand-in for a camera device: a clip, played over and over at its own rate."""

import time
from collections.abc import Sequence

import cv2

from eartrack.core.results import Image


class ClipCamera:
    """Has the parts of `cv2.VideoCapture` that eartrack uses."""

    def __init__(self, pictures: Sequence[Image], rate: float) -> None:
        self.plugged_in = True
        self.openings = 0
        self.delivered = 0
        self.asked: dict[int, float] = {}
        self.is_open = False
        self._pictures, self._rate = pictures, rate

    def open(self, number: int) -> "ClipCamera":
        self.openings += 1
        self.is_open = self.plugged_in
        return self

    def isOpened(self) -> bool:
        return self.is_open

    def set(self, name: int, value: float) -> None:
        self.asked[name] = value

    def get(self, name: int) -> float:
        return self._rate if name == cv2.CAP_PROP_FPS else 0

    def read(self) -> tuple[bool, Image | None]:
        time.sleep(-time.monotonic() % (1 / self._rate))
        if not self.plugged_in:
            return False, None
        self.delivered += 1
        return True, self._pictures[self.delivered % len(self._pictures)].copy()

    def release(self) -> None:
        self.is_open = False
