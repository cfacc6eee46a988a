"""What a video's colour tags mean: its YUV matrix, its HDR curve and its gamut."""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from eartrack.core.results import Floats
from eartrack.imaging.planes import Colouring, ToneMap

_BT2020_CONSTANT_LUMINANCE = 10
_LUMA_WEIGHTS: dict[int, tuple[float, float]] = {
    Colorspace.ITU601: (0.114, 0.299),
    Colorspace.ITU709: (0.0722, 0.2126),
    Colorspace.BT2020: (0.0593, 0.2627),
}
"""The shares of blue and red."""
_BT2020_TO_BT709 = np.array(
    [(1.1187, -0.1006, -0.0182), (-0.0083, 1.1329, -0.1246), (-0.0728, -0.5876, 1.6605)]
)
"""For linear BGR, from ITU-R BT.2087."""
_GAMMA = 2.2
_WHITE_NITS = 203
"""HDR's level for ordinary white, from ITU-R BT.2408."""


def colorspace_of(frame: av.VideoFrame) -> int:
    """Players take a matrix that they don't know for BT.601, and cameras do write nonsense."""
    if frame.colorspace == _BT2020_CONSTANT_LUMINANCE:
        return Colorspace.BT2020
    return frame.colorspace if frame.colorspace in _LUMA_WEIGHTS else Colorspace.ITU601


def tone_map_of(frame: av.VideoFrame) -> ToneMap | None:
    """None for a frame that an ordinary screen shows as it is."""
    return _tone_map(frame.color_trc, frame.color_primaries == ColorPrimaries.BT2020)


def colouring_of(frame: av.VideoFrame, bits: int) -> Colouring:
    is_full_range = frame.color_range == ColorRange.JPEG or "j" in frame.format.name
    return _colouring(bits, colorspace_of(frame), is_full_range, tone_map_of(frame))


@cache
def _colouring(
    bits: int, colorspace: int, is_full_range: bool, tone_map: ToneMap | None
) -> Colouring:
    to_bgr = _colour_matrix(colorspace, is_full_range)
    level = tone_map.mid_grey if tone_map else 128
    grey = np.linalg.solve(to_bgr[:, :3], level - to_bgr[:, 3])
    return Colouring(bits, to_bgr, tone_map, tuple(round(value) << bits - 8 for value in grey))


def _colour_matrix(colorspace: int, is_full_range: bool) -> Floats:
    blue, red = _LUMA_WEIGHTS[colorspace]
    luma = np.array((blue, 1 - blue - red, red))
    u, v = ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)
    black, spans = (0, (255, 255, 255)) if is_full_range else (16, (219, 224, 224))
    gains = np.linalg.inv([luma, u, v]) * 255 / spans
    return np.column_stack([gains, -gains @ (black, 128, 128)])


@cache
def _tone_map(transfer: int, is_wide_gamut: bool) -> ToneMap | None:
    signal = np.linspace(0, 1, 256)
    if transfer == ColorTrc.SMPTE2084:
        light = _rolled_off(_pq_nits(signal) / _WHITE_NITS)
    elif transfer == ColorTrc.ARIB_STD_B67:
        light = _rolled_off(_hlg_nits(signal) / _WHITE_NITS)
    elif is_wide_gamut:
        light = signal**_GAMMA
    else:
        return None
    return ToneMap(light, _BT2020_TO_BT709 if is_wide_gamut else np.eye(3), _GAMMA)


def _pq_nits(signal: Floats) -> Floats:
    """HDR10's curve, from SMPTE ST 2084."""
    root = signal ** (1 / 78.84375)
    nits: Floats = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** 6.277395
    return nits


def _hlg_nits(signal: Floats) -> Floats:
    """Hybrid log-gamma, from ITU-R BT.2100, on its reference screen of 1,000 nits."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    nits: Floats = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    return nits


def _rolled_off(light: Floats) -> Floats:
    """Highlights squeezed in under 1, with the mid-tones left nearly alone."""
    squeezed: Floats = light / (1 + light**3) ** (1 / 3)
    return squeezed
