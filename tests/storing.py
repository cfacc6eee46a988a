"""Ways to store a clip so that a player must turn, stretch or tone-map it."""

from fractions import Fraction

import cv2
import numpy as np

from tests.media import encode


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


def hdr10(folder, pictures):
    light = ((np.arange(256) / 255) ** 2.2 * 203 / 10_000) ** 0.1593017578125
    curve = (255 * ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375).round()
    tags = {"x264-params": "transfer=smpte2084:colorprim=bt2020"}
    return encode(
        folder / "a.mp4",
        [curve.astype(np.uint8)[p] for p in pictures],
        pixels="yuv420p10le",
        options=tags,
    )


SHOWN_OTHERWISE = {
    **{f"turned {d}, mirror {m}": turned(d, m) for d in (0, 90, 180, 270) for m in (False, True)},
    "narrow pixels": narrow_pixels,
    "HDR10": hdr10,
}
