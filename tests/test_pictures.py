"""Pictures are read as a viewer shows them."""

from random import Random

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import eartrack
from eartrack.sources.stills import read_header, read_image
from eartrack.sources.video import Video
from tests.media import HEIGHT, WIDTH, assert_both_ears, encode
from tests.storing import SHOWN_OTHERWISE, turned_picture


@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
@pytest.mark.parametrize("suffix", ["heic", "avif", "webp", "png", "tif"])
def test_every_format_is_turned_upright(suffix, orientation, pictures, tmp_path):
    pillow_heif.register_heif_opener()
    path = turned_picture(tmp_path / f"a.{suffix}", pictures[0], orientation)
    assert_both_ears(eartrack.detect(path))
    assert read_header(path).size == (WIDTH, HEIGHT)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm", "grey.png", "grey.tif", "grey.pgm"])
def test_deep_pictures_are_scaled_by_the_bits_that_they_use(name, bits, pictures, tmp_path):
    picture = pictures[0][..., 1] if name.startswith("grey") else pictures[0]
    cv2.imwrite(str(tmp_path / name), (picture * ((2**bits - 1) / 255)).round().astype(np.uint16))
    assert np.abs(read_image(tmp_path / name) - np.atleast_3d(picture).astype(int)).max() <= 1


def test_a_deep_video_that_dims_is_not_brightened_again(pictures, tmp_path):
    deep = [pictures[0].astype(np.uint16) * 4, pictures[0].astype(np.uint16)]
    with Video(encode(tmp_path / "a.mkv", deep, codec="ffv1", pixels="gbrp16le")) as video:
        bright, dim = (frame.image.mean() for frame in video.frames())
    assert bright == pytest.approx(pictures[0].mean(), abs=1) == pytest.approx(4 * dim, abs=2)


def test_what_is_transparent_is_not_seen(pictures, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([pictures[0], 0 * pictures[0][..., 0]]))
    assert eartrack.detect(tmp_path / "a.png") == []


@pytest.mark.parametrize("kind", ["HLG", "HDR10"])
def test_hdr_keeps_its_colours_in_the_annotated_video(kind, cli, tmp_path):
    colours = np.array([[(40, 50, 180), (60, 160, 50), (170, 90, 40), (110, 140, 190)]], np.uint8)
    source = SHOWN_OTHERWISE[kind](tmp_path, [colours.repeat(64, 0).repeat(64, 1)] * 2)
    assert cli("track", source, "--video", "out.mp4").code == 0
    with Video(tmp_path / "out.mp4") as video:
        shown = next(video.frames()).image[32, 32::64]
    assert np.abs(shown - colours[0].astype(int)).max() < 14


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_random_damage_gives_a_picture_or_a_clear_error(suffix, pictures, tmp_path):
    pillow_heif.register_heif_opener()
    Image.fromarray(pictures[0][::4, ::4]).save(path := tmp_path / f"a.{suffix}")
    whole, random, refused = path.read_bytes(), Random(suffix), 0
    for _ in range(25):
        damaged = bytearray(whole[: random.choice((len(whole), random.randrange(len(whole)) + 1))])
        damaged[random.randrange(min(len(damaged), 300))] = random.randrange(256)
        path.write_bytes(damaged)
        try:
            assert read_image(path).shape[2] == 3
        except eartrack.SourceError:
            refused += 1
    assert refused
