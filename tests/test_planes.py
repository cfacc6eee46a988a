"""Large frames stay in the decoder's planes, and must look the same to the networks."""

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace

import eartrack
from eartrack.detection.config import DEFAULT
from eartrack.detection.octaves import Octaves, PlanarOctaves
from eartrack.planes import Planes
from eartrack.sources.display import Display
from eartrack.sources.video import Video
from tests.media import assert_both_ears, encode


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p"])
@pytest.mark.parametrize("colours", [Colorspace.ITU601, Colorspace.ITU709, Colorspace.BT2020])
@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
def test_views_of_planes_equal_views_of_the_converted_picture(layout, colours, levels, pictures):
    frame = av.VideoFrame.from_ndarray(cv2.resize(pictures[0], (702, 526)), "bgr24")
    frame = frame.reformat(format=layout)
    frame.colorspace, frame.color_range = colours, levels
    display = Display(frame, 1)
    planar, plain = PlanarOctaves(display.planes(frame)), Octaves(display.show(frame))
    boxes = np.random.default_rng(0).uniform((0, 0, 9, 9), (702, 526, 200, 200), (20, 4))
    areas = [np.s_[:200, :267], np.s_[210:250, 8:61]]
    for view in (lambda p: p.windows(boxes, DEFAULT.medium), lambda p: p.mosaic((256, 270), areas)):
        assert np.abs(view(planar).astype(int) - view(plain)).mean() < 1.2


def padded(picture):
    return np.pad(picture, ((0, 360), (0, 400), (0, 0)))


def test_a_large_clip_is_tracked_and_masked_in_planes(pictures, tmp_path):
    path = encode(tmp_path / "large.mp4", [padded(picture) for picture in pictures[:20]])
    with Video(path) as video:
        assert isinstance(next(video.frames()).pixels, Planes)
    for result in eartrack.track(path, eartrack.Settings(masks=True)):
        assert_both_ears(result.ears, result.index)
        assert all(ear.mask.mean() > 0.4 for ear in result.ears)


def test_a_large_mirrored_clip_is_still_shown_as_a_player_would(pictures, tmp_path):
    stored = [padded(picture)[:, ::-1] for picture in pictures[:5]]
    path = encode(
        tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(0, hflip=True)
    )
    for result in eartrack.track(path):
        assert_both_ears(result.ears, result.index)
