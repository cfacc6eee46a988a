"""From a decoded frame to the picture that a player shows."""

from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter

from eartrack.results import Image


class Display:
    """Applies pixel aspect ratio, deinterlacing, tone mapping and the display matrix."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        self._pixel_aspect = pixel_aspect
        self._reformatter = VideoReformatter()
        # Read once: a frame whose side data was touched is freed only by the cycle collector.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(
            (bool(across < 0), bool(down < 0))
        )
        size = (self._square_width(first), first.height)
        self.width, self.height = size[::-1] if self._transposed else size

    def show(self, frame: av.VideoFrame) -> Image:
        converted = self._reformatter.reformat(
            frame, self._square_width(frame), frame.height, "bgr24", threads=1
        )
        image = np.require(converted.to_ndarray(), np.uint8, ("C", "W"))
        if frame.interlaced_frame and frame.height > 2:
            # One field alone has no combing, and needs no other frame, so seeking gives the same.
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if frame.color_trc == ColorTrc.SMPTE2084:
            cv2.LUT(image, _tone_curve(), image)
        if self._transposed:
            image = np.asarray(cv2.transpose(image), np.uint8)
        if self._flip is not None:
            image = np.asarray(cv2.flip(image, self._flip), np.uint8)
        return fit(image, self.width, self.height)

    def _square_width(self, frame: av.VideoFrame) -> int:
        return max(round(frame.width * self._pixel_aspect), 1)


def fit(image: Image, width: int, height: int) -> Image:
    """Letterbox a picture to this size, as a player does when a video's size changes."""
    if image.shape[:2] == (height, width):
        return image
    scale = min(width / image.shape[1], height / image.shape[0])
    rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    fitted = np.zeros((height, width, 3), np.uint8)
    fitted[top : top + rows, left : left + columns] = cv2.resize(
        image, (columns, rows), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    return fitted


@cache
def _tone_curve() -> Image:
    """From the PQ curve of HDR10 (SMPTE ST 2084) to ordinary gamma. HLG is viewable as it is."""
    signal = np.linspace(0, 1, 256) ** (1 / 78.84375)
    nits = 10_000 * ((signal - 0.8359375).clip(0) / (18.8515625 - 18.6875 * signal)) ** 6.277395
    light = nits / 203
    curve: Image = (255 * (light / (1 + light**3) ** (1 / 3)) ** (1 / 2.2)).round().astype(np.uint8)
    return curve
