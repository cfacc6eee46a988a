"""From a decoded frame to the picture that a player shows."""

import threading
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.imaging.depth import as_bgr_bytes, white_level
from eartrack.imaging.planes import Plane, Planes, Turn
from eartrack.sources.colour import colorspace_of, colouring_of, tone_map_of

_PLANAR_BITS = {
    name.format(chroma): bits
    for name, bits in (("yuv{}p", 8), ("yuvj{}p", 8), ("yuv{}p10le", 10), ("yuv{}p12le", 12))
    for chroma in (420, 422, 444)
}
_LEAST_PLANAR_PIXELS = 300_000
"""A smaller picture is converted whole in less time than its planes are sampled one by one."""
_SIXTEEN_BITS = ("gray16", "ya16", "rgb48", "bgr48", "rgba64", "bgra64", "gbrp16", "gbrap16")
"""The formats that scientific cameras fill only in part."""


class Display:
    """Applies pixel aspect ratio, deinterlacing, tone mapping and the display matrix."""

    def __init__(self, name: str, first: av.VideoFrame, pixel_aspect: float) -> None:
        self._name, self._pixel_aspect = name, pixel_aspect
        self._reformatter = VideoReformatter()
        self._converting = threading.Lock()
        # Read once: a frame whose side data was touched is freed only by the cycle collector.
        matrix = first.side_data.get("DISPLAYMATRIX")
        terms = np.frombuffer(bytes(matrix), np.int32).tolist() if matrix else [1, 0, 0, 0, 1]
        a, b, _, c, d = terms[:5]
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        self._turn = Turn(transposed, across < 0, down < 0)
        self._stored_size = size = (self._square_width(first), first.height)
        self.width, self.height = size[::-1] if transposed else size
        is_deep = first.format.name.startswith(_SIXTEEN_BITS)
        self._white = white_level(self._converted(first)) if is_deep else 0

    def pixels(self, frame: av.VideoFrame) -> Image | Planes:
        return self.planes(frame) or self.show(frame)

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
        size = self.height, self.width
        return Planes(yuv, size, self._turn, colouring_of(frame, bits), partial(self.show, frame))

    def show(self, frame: av.VideoFrame) -> Image:
        image = as_bgr_bytes(self._converted(frame), self._white)
        if frame.interlaced_frame and frame.height > 2:
            # One field alone has no combing, and needs no other frame, so seeking gives the same.
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if tone_map := tone_map_of(frame):
            image = tone_map.applied(image)
        return fit(self._turn.upright(image), self.width, self.height)

    def _converted(self, frame: av.VideoFrame) -> Plane:
        """To BGR with square pixels."""
        name = frame.format.name
        deep = "gray16le" if name.startswith(("gray", "ya")) else "bgr48le"
        wanted = deep if name.startswith(_SIXTEEN_BITS) else "bgr24"
        try:
            with self._converting:
                if not frame.format.is_rgb:
                    frame.colorspace = colorspace_of(frame)
                converted = self._reformatter.reformat(
                    frame, self._square_width(frame), frame.height, wanted, threads=1
                )
        except av.FFmpegError as error:
            raise SourceError(f"{self._name}: its {name} pictures can't be converted") from error
        return np.require(converted.to_ndarray(), requirements=("C", "W"))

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
