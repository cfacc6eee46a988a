"""From a decoded frame to the picture that a player shows."""

import threading
from functools import cache, partial

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter

from eartrack.core.results import Floats, Image
from eartrack.imaging.planes import Colouring, Planes, Turn

_PLANAR_BITS = {
    name.format(chroma): bits
    for name, bits in (("yuv{}p", 8), ("yuvj{}p", 8), ("yuv{}p10le", 10), ("yuv{}p12le", 12))
    for chroma in (420, 422, 444)
}
_LEAST_PLANAR_PIXELS = 300_000
"""A smaller picture is converted whole in less time than its planes are sampled one by one."""
_LUMA_WEIGHTS: dict[int, tuple[float, float]] = {
    Colorspace.ITU709: (0.0722, 0.2126),
    Colorspace.BT2020: (0.0593, 0.2627),
}
"""The shares of blue and red, where they are not BT.601's."""


class Display:
    """Applies pixel aspect ratio, deinterlacing, tone mapping and the display matrix."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        self._pixel_aspect = pixel_aspect
        self._reformatter = VideoReformatter()
        self._converting = threading.Lock()
        # Read once: a frame whose side data was touched is freed only by the cycle collector.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        transposed = bool(abs(b) > abs(a))
        across, down = (c, b) if transposed else (a, d)
        self._turn = Turn(transposed, bool(across < 0), bool(down < 0))
        self._stored_size = size = (self._square_width(first), first.height)
        self.width, self.height = size[::-1] if transposed else size

    def planes(self, frame: av.VideoFrame) -> Planes | None:
        """The frame left unconverted, if it is large and needs no deinterlacing or letterbox."""
        bits = _PLANAR_BITS.get(frame.format.name)
        if (
            not bits
            or frame.interlaced_frame
            or frame.planes[0].line_size < 0
            or (self._square_width(frame), frame.height) != self._stored_size
            or frame.width * frame.height < _LEAST_PLANAR_PIXELS
        ):
            return None
        sample = "<u2" if bits > 8 else "u1"
        yuv = [
            np.asarray(plane).view(sample).reshape(plane.height, -1)[:, : plane.width]
            for plane in frame.planes
        ]
        is_full_range = frame.color_range == ColorRange.JPEG or "j" in frame.format.name
        colouring = _colouring(bits, frame.colorspace, is_full_range, _is_hdr10(frame))
        size = self.height, self.width
        return Planes(yuv, size, self._turn, colouring, partial(self.show, frame))

    def show(self, frame: av.VideoFrame) -> Image:
        with self._converting:
            converted = self._reformatter.reformat(
                frame, self._square_width(frame), frame.height, "bgr24", threads=1
            )
        image = np.require(converted.to_ndarray(), np.uint8, ("C", "W"))
        if frame.interlaced_frame and frame.height > 2:
            # One field alone has no combing, and needs no other frame, so seeking gives the same.
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if _is_hdr10(frame):
            cv2.LUT(image, _tone_curve(), image)
        return fit(self._turn.upright(image), self.width, self.height)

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


def _is_hdr10(frame: av.VideoFrame) -> bool:
    return frame.color_trc == ColorTrc.SMPTE2084


@cache
def _colouring(bits: int, colorspace: int, is_full_range: bool, is_hdr10: bool) -> Colouring:
    to_bgr, tones = _colour_matrix(colorspace, is_full_range), _tone_curve() if is_hdr10 else None
    level = 128 if tones is None else np.abs(tones - 128.0).argmin()
    grey = np.linalg.solve(to_bgr[:, :3], level - to_bgr[:, 3])
    return Colouring(bits, to_bgr, tones, tuple(round(value) << bits - 8 for value in grey))


def _colour_matrix(colorspace: int, is_full_range: bool) -> Floats:
    blue, red = _LUMA_WEIGHTS.get(colorspace, (0.114, 0.299))
    luma = np.array((blue, 1 - blue - red, red))
    u, v = ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)
    black, spans = (0, (255, 255, 255)) if is_full_range else (16, (219, 224, 224))
    gains = np.linalg.inv([luma, u, v]) * 255 / spans
    return np.column_stack([gains, -gains @ (black, 128, 128)])


@cache
def _tone_curve() -> Image:
    """From the PQ curve of HDR10 (SMPTE ST 2084) to ordinary gamma. HLG is viewable as it is."""
    signal = np.linspace(0, 1, 256) ** (1 / 78.84375)
    nits = 10_000 * ((signal - 0.8359375).clip(0) / (18.8515625 - 18.6875 * signal)) ** 6.277395
    light = nits / 203
    curve: Image = (255 * (light / (1 + light**3) ** (1 / 3)) ** (1 / 2.2)).round().astype(np.uint8)
    return curve
