"""Pictures from film and science, whose samples Pillow refuses or cuts to eight bits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.ExifTags import Base
from PIL.Image import Exif
from PIL.TiffImagePlugin import PREFIXES

from eartrack.core.settings import MAX_PIXELS

_FFMPEG_CODECS = {b"SDPX": "dpx", b"XPDS": "dpx", b"v/1\1": "exr", b"\1\xda": "sgi"}
_OPENCV_SIGNATURES = (b"P7\n", b"PF\n", b"#?RADIANCE", b"#?RGBE")
_JPEG_2000, _CODESTREAM = b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"
_HEAD_BYTES = 1 << 16
_GAMMA = 2.2


class RawStill(NamedTuple):
    page_count: int
    read: Callable[[int], NDArray[Any]]
    """A page by its number, in grey or BGR."""


def as_raw_still(path: Path) -> RawStill | None:
    """None for a file that is left to Pillow."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    codec = next((name for mark, name in _FFMPEG_CODECS.items() if head.startswith(mark)), None)
    # OpenCV writes PAM of no stated type, in its own order of colours, and misreads the others.
    if head.startswith(b"P7\n") and b"TUPLTYPE" in head:
        codec = "pam"
    if codec or _is_deep_jpeg_2000(head):
        return RawStill(1, lambda _: _read_by_ffmpeg(path, codec or "jpeg2000"))
    if head.startswith(_OPENCV_SIGNATURES) or (head[:4] in PREFIXES and _is_signed_colour(path)):
        return RawStill(max(cv2.imcount(str(path)), 1), partial(_read_by_opencv, path))
    return None


def _is_deep_jpeg_2000(head: bytes) -> bool:
    # The codestream's header gives the first component's bits, less one, at this place.
    depth = head.partition(_CODESTREAM)[2][38:39]
    return head.startswith((_JPEG_2000, _CODESTREAM)) and int.from_bytes(depth) & 0x7F >= 8


def _is_signed_colour(tiff: Path) -> bool:
    """Floats are signed too."""
    with tiff.open("rb") as file:
        (tags := Exif()).load_from_fp(file)
        is_signed = np.max(tags.get(Base.SampleFormat, 1)) > 1
        return bool(is_signed and tags.get(Base.SamplesPerPixel, 1) > 1)


def _read_by_opencv(path: Path, number: int) -> NDArray[Any]:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    _, (pixels,) = cv2.imreadmulti(str(path), number, 1, flags=flags)
    return np.asarray(pixels, np.float32)


def _read_by_ffmpeg(path: Path, codec: str) -> NDArray[Any]:
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options["max_pixels"] = str(MAX_PIXELS)
    (frame,) = decoder.decode(av.Packet(path.read_bytes())) + decoder.decode(None)
    pixels = frame.to_ndarray(format="bgr48le" if frame.format.components[0].bits > 15 else "bgr24")
    # EXR holds linear light, which looks far too dark as it is.
    return (pixels / np.float32(65535)) ** (1 / _GAMMA) if codec == "exr" else pixels
