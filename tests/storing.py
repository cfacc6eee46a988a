"""Ways to store a clip so that a player must turn, stretch or tone-map it."""

from fractions import Fraction

import cv2
import numpy as np
from PIL import Image

from tests.media import encode

_UNDO = (
    *(None, "FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM"),
    *("TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"),
)


def as_stored(picture, orientation):
    """A BGR picture as a camera stores it under this EXIF orientation."""
    image, undo = Image.fromarray(picture[..., ::-1]), _UNDO[orientation - 1]
    return image.transpose(Image.Transpose[undo]) if undo else image


def turned_picture(path, picture, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quality = {} if path.suffix == ".tif" else {"quality": 95}
    as_stored(picture, orientation).save(path, exif=exif.tobytes(), **quality)
    return path


def turned(degrees, mirror):
    def store(folder, pictures):
        stored = [np.rot90(p[:, ::-1] if mirror else p, -degrees // 90) for p in pictures]
        return encode(
            folder / "a.mp4",
            stored,
            prepare=lambda s: s.set_display_rotation(degrees, hflip=mirror),
        )

    return store


def narrow_pixels(folder, pictures):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    return encode(
        folder / "a.mp4", [cv2.resize(p, None, fx=0.5, fy=1) for p in pictures], prepare=widen
    )


BT709_TO_BT2020 = np.array(
    [(0.8956, 0.0880, 0.0164), (0.0114, 0.9195, 0.0691), (0.0433, 0.3293, 0.6274)]
)


def pq(nits):
    light = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375


def hlg(nits):
    light = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log((12 * light - 0.28466892).clip(1e-6)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), upper)


def high_dynamic_range(curve, transfer):
    def store(folder, pictures):
        light = (((np.arange(256) / 255) ** 2.2).astype(np.float32)[p] for p in pictures)
        wide = (cv2.transform(each, BT709_TO_BT2020) for each in light)
        return encode(
            folder / "a.mp4",
            [(255 * curve(203 * each)).round().astype(np.uint8) for each in wide],
            pixels="yuv420p10le",
            options={"x264-params": f"transfer={transfer}:colorprim=bt2020"},
        )

    return store


SHOWN_OTHERWISE = {
    **{f"turned {d}, mirror {m}": turned(d, m) for d in (0, 90, 180, 270) for m in (False, True)},
    "narrow pixels": narrow_pixels,
    "HDR10": high_dynamic_range(pq, "smpte2084"),
    "HLG": high_dynamic_range(hlg, "arib-std-b67"),
}
