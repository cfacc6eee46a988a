"""Large frames stay in the decoder's planes, and must look the same to the networks."""

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace
from hypothesis import given
from hypothesis import strategies as st

import eartrack
from eartrack.detection.config import DEFAULT
from eartrack.imaging.depth import as_bgr_bytes
from eartrack.imaging.octaves import Octaves, window_places
from eartrack.imaging.planes import Planes
from eartrack.imaging.views import PlanarOctaves, SparingOctaves
from eartrack.sources.colour import tone_map_of
from eartrack.sources.display import Display
from eartrack.sources.video import Video
from tests.media import assert_both_ears
from tests.storing import SHOWN_OTHERWISE


def assert_same_views(display, frame):
    planar, plain = PlanarOctaves(display.planes(frame)), Octaves(display.show(frame))
    assert (planar.height, planar.width) == (plain.height, plain.width)
    boxes = np.random.default_rng(0).uniform((0, 0, 9, 9), (702, 526, 200, 200), (20, 4))
    areas = [np.s_[0:200, 0:267], np.s_[210:250, 8:61]]

    def difference(view):
        return np.abs(view(planar).astype(int) - view(plain)).mean()

    def slanted(picture):
        picture.warp(view := np.empty((64, 48, 3), np.uint8), (300, 200), (-2.5, 0.4, 0.7, 3))
        return view

    assert (
        difference(lambda picture: picture.views(window_places(boxes, DEFAULT.medium), 63, 63))
        < 1.2
    )
    assert difference(lambda picture: picture.mosaic((256, 270), areas)) < 1.2
    # This view has no grey border to lower the mean.
    # HDR's curve and gamut both enlarge the two ways' rounding.
    assert difference(slanted) < (1.7 if tone_map_of(frame) else 1.5)


@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv444p12le"]
)
@pytest.mark.parametrize("colours", [Colorspace.ITU601, Colorspace.ITU709, Colorspace.BT2020])
@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
def test_views_of_planes_equal_views_of_the_converted_picture(layout, colours, levels, pictures):
    frame = av.VideoFrame.from_ndarray(cv2.resize(pictures[0], (702, 526)), "bgr24")
    frame = frame.reformat(format=layout)
    frame.colorspace, frame.color_range = colours, levels
    assert_same_views(Display("frame", frame, 1), frame)


@given(st.integers(0, 2**32 - 1))
def test_halving_only_round_a_view_gives_the_same_view(seed):
    random = np.random.default_rng(seed)
    plane, size = random.integers(0, 256, (256, 384), np.uint8), (512, 768)
    place = tuple(random.uniform(-60, 800, 2)), tuple(random.uniform(-14, 14, 4))
    ours, whole = (kind(plane, size).views([place], 9, 14) for kind in (SparingOctaves, Octaves))
    assert np.abs(ours.astype(int) - whole).max() <= 8


@pytest.fixture(scope="module", params=SHOWN_OTHERWISE)
def large_clip(request, pictures, tmp_path_factory):
    padded = [np.pad(picture, ((0, 464), (0, 576), (0, 0))) for picture in pictures[:20]]
    return SHOWN_OTHERWISE[request.param](tmp_path_factory.mktemp("large"), padded)


def test_planes_are_viewed_as_a_player_shows_them(large_clip):
    with Video(large_clip) as video:
        assert_same_views(video.display, video.first)


def test_a_large_clip_is_tracked_and_masked_in_planes(large_clip):
    with Video(large_clip) as video:
        assert isinstance(next(video.frames()).pixels, Planes)
    results = list(eartrack.track(large_clip, eartrack.Settings(masks=True)))
    assert len(results) == 20
    for result in results:
        assert_both_ears(result.ears, result.index)
        assert all(ear.mask.mean() > 0.4 for ear in result.ears)


@pytest.mark.parametrize(("bits", "kind"), [(10, np.uint16), (12, np.uint16), (12, np.float32)])
def test_a_few_hot_pixels_do_not_darken_a_deep_picture(bits, kind, pictures):
    deep = pictures[0].astype(kind) * 2 ** (bits - 8)
    deep[5, 5:8] = 65535
    assert np.abs(as_bgr_bytes(deep).astype(int) - pictures[0]).mean() < 1
