"""Cameras, through OpenCV."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cv2_enumerate_cameras import enumerate_cameras

from eartrack.core.errors import SourceError
from eartrack.sources.base import Frame, Source
from eartrack.sources.camera_permission import wait_for_permission

# Listing and opening must use one backend, or the numbers won't name the same cameras.
_BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
DEFAULT_SIZE = (1280, 720)
DEFAULT_RATE = 30.0
_MJPG = cv2.VideoWriter.fourcc(*"MJPG")
"""Uncompressed, most USB cameras reach only 10 frames/s at 720p."""
_SETTING_UP = threading.Lock()
"""OpenCV's DirectShow backend keeps all its cameras in one table, which it doesn't lock."""


@dataclass(frozen=True, slots=True)
class CameraMode:
    """A camera, and what to ask of it. It answers with the nearest that it has."""

    number: int
    size: tuple[int, int] = DEFAULT_SIZE
    rate: float = DEFAULT_RATE

    @property
    def name(self) -> str:
        return f"camera {self.number}"


def list_cameras() -> dict[int, str]:
    return {camera.index: camera.name for camera in enumerate_cameras(_BACKEND)}


class Camera(Source):
    live = True

    def __init__(self, mode: CameraMode) -> None:
        self.name = mode.name
        with _SETTING_UP:
            self._device = _open_device(mode.number)
            if not self._device.isOpened():
                raise SourceError(f"{self.name}: {_why_not(mode.number)}")
            self._ask_for(mode)
        works, image = self._device.read()
        if not works:
            self.close()
            raise SourceError(f"{self.name}: gives no picture; another program may be using it")
        self.height, self.width = image.shape[:2]
        self.rate = max(self._device.get(cv2.CAP_PROP_FPS), 0) or mode.rate

    def _ask_for(self, mode: CameraMode) -> None:
        wishes = [
            (cv2.CAP_PROP_FRAME_WIDTH, mode.size[0]),
            (cv2.CAP_PROP_FRAME_HEIGHT, mode.size[1]),
            (cv2.CAP_PROP_FPS, mode.rate),
        ]
        # V4L2 offers sizes and rates by the format. DirectShow forgets the format with each.
        wishes.insert(len(wishes) if _BACKEND == cv2.CAP_DSHOW else 0, (cv2.CAP_PROP_FOURCC, _MJPG))
        for name, value in wishes:
            self._device.set(name, value)

    def frames(self) -> Iterator[Frame]:
        for index in itertools.count():
            works, image = self._device.read()
            if not works:
                raise SourceError(f"{self.name}: stopped; it may have been unplugged")
            yield Frame(index, time.monotonic(), np.asarray(image, np.uint8))

    def close(self) -> None:
        self._device.release()


def _open_device(number: int) -> cv2.VideoCapture:
    if _BACKEND == cv2.CAP_AVFOUNDATION and number in list_cameras():
        wait_for_permission(CameraMode(number).name)
    # OpenCV adds its backends' numbers to a camera's, so 100 and up would name other things.
    return cv2.VideoCapture(number, _BACKEND) if 0 <= number < 100 else cv2.VideoCapture()


def _why_not(number: int) -> str:
    node = Path(f"/dev/video{number}")
    if node.exists() and not os.access(node, os.R_OK | os.W_OK):
        return f"no permission to use {node}; add your user to the 'video' group"
    if number not in list_cameras():
        return "not connected; 'eartrack cameras' lists those that are"
    return "busy or forbidden; close other programs that use it, and check the privacy settings"
