"""Frame rates on one clip, stored as phones, camcorders and security cameras store theirs."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from benchmarks.common import images_of, parser_for, print_table
from benchmarks.speed import SPEED_COLUMNS, race

_720P, _1080P = (1280, 720), (1920, 1080)


class Storage(NamedTuple):
    size: tuple[int, int]
    """Before any turn."""
    rate: int = 30
    turned: bool = False
    transfer: ColorTrc | None = None
    """With this, it is 10-bit HEVC. Only the tag is set: the pixels stay as they were."""
    interlaced: bool = False
    pixel_aspect: Fraction = Fraction(1)


KINDS = {
    "720p": Storage(_720P),
    "720p, turned": Storage(_720P, turned=True),
    "720p, 10-bit HEVC": Storage(_720P, transfer=ColorTrc.ARIB_STD_B67),
    "720p, 10 frames/s": Storage(_720P, rate=10),
    "1080p, turned": Storage(_1080P, turned=True),
    "1080p, turned, 10-bit HEVC": Storage(_1080P, turned=True, transfer=ColorTrc.ARIB_STD_B67),
    "1080p, HDR10": Storage(_1080P, transfer=ColorTrc.SMPTE2084),
    "1080p, 60 frames/s": Storage(_1080P, rate=60),
    "1080i": Storage(_1080P, interlaced=True),
    "1440×1080, anamorphic": Storage((1440, 1080), pixel_aspect=Fraction(4, 3)),
    "4K": Storage((3840, 2160)),
}


def store(clip: Path, storage: Storage, path: Path) -> Path:
    with av.open(str(path), "w") as container:
        if storage.transfer:
            options = {"preset": "ultrafast", "x265-params": "log-level=0"}
            stream = container.add_stream("libx265", storage.rate, options)
            stream.codec_context.pix_fmt = "yuv420p10le"
            stream.codec_context.color_trc = storage.transfer
        else:
            fields = {"flags": "+ildct+ilme"} if storage.interlaced else {}
            stream = container.add_stream("libx264", storage.rate, {"preset": "veryfast"} | fields)
        context = stream.codec_context
        context.width, context.height = storage.size[:: -1 if storage.turned else 1]
        context.sample_aspect_ratio = storage.pixel_aspect
        stream.set_display_rotation(90 * storage.turned)
        for image in images_of(clip):
            stored = np.rot90(cv2.resize(image, storage.size), -storage.turned)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored.copy(), "bgr24")))
        container.mux(stream.encode())
    return path


def rows(options: Namespace) -> Iterator[list[object]]:
    source = options.material / "video/ears/father_daughter.mp4"
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            run = race(store(source, KINDS[name], Path(folder, "clip.mp4")), options.peer)
            yield [name, *run.speeds(), f"{np.mean([len(ears) for ears in run.found]):.1f}"]


if __name__ == "__main__":
    chosen = parser_for(__doc__, KINDS, peer=True).parse_args()
    print_table(("Stored as", *SPEED_COLUMNS, "Ears in a frame"), rows(chosen))
