"""Pictures are read as a viewer shows them."""

import struct
from random import Random

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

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


@pytest.mark.parametrize(
    ("name", "kind", "white"),
    [
        ("a.jp2", "u2", 1023),
        ("a.tif", "f4", 1),
        ("a.tif", "i2", 1023),
        ("a.pfm", "f4", 1),
        ("a.pam", "u1", 255),
    ],
)
def test_samples_of_any_type_are_read(name, kind, white, pictures, tmp_path):
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (name == "a.jp2")
    cv2.imwrite(str(path := tmp_path / name), (pictures[0] * (white / 255)).astype(kind), lossless)
    assert np.abs(read_image(path) - pictures[0].astype(int)).max() <= 1
    assert read_header(path).size == (WIDTH, HEIGHT)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(eartrack.SourceError, match="damaged"):
        read_image(path)


def test_a_stack_of_floats_gives_every_page(pictures, tmp_path):
    cv2.imwritemulti(str(tmp_path / "a.tif"), [each / np.float32(255) for each in pictures[:3]])
    assert len(list(eartrack.track(tmp_path / "a.tif"))) == 3


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [("dpx", "gbrp10le"), ("exr", "gbrpf32le"), ("pam", "rgb24"), ("sgi", "rgb24")],
)
def test_film_formats_are_read_alone_and_numbered(codec, pixels, pictures, tmp_path):
    light = (pictures[0] / 255) ** (2.2 if codec == "exr" else 1)
    frame = av.VideoFrame.from_ndarray((light * 65535).astype(np.uint16), "bgr48le")
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, pixels
    (packet,) = encoder.encode(frame) + encoder.encode()
    for number in (1, 2):
        (tmp_path / f"{number}.{codec}").write_bytes(packet)
    assert np.abs(read_image(tmp_path / f"1.{codec}") - pictures[0].astype(int)).mean() < 2
    assert len(list(eartrack.track(tmp_path / f"%d.{codec}"))) == 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_flawed_or_large_metadata_does_not_hide_a_picture(name, pictures, tmp_path):
    upside_down = struct.pack("<HHII", 0x112, 3, 1, 3)
    resolution_as_text = struct.pack("<HHI4s", 0x11A, 2, 4, b"abc")
    flawed = b"II*\0\x08\0\0\0\2\0" + upside_down + resolution_as_text + bytes(4)
    (notes := PngInfo()).add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    for exif, step in ((b"garbage!", 1), (flawed, -1)):
        stored = Image.fromarray(pictures[0][::step, ::step, ::-1])
        stored.save(tmp_path / name, exif=b"Exif\0\0" + exif, pnginfo=notes)
        assert_both_ears(eartrack.detect(tmp_path / name))
        assert read_header(tmp_path / name).size == (WIDTH, HEIGHT)


def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(pictures, tmp_path):
    whole, path = cv2.imencode(".jpg", pictures[0])[1].tobytes(), tmp_path / "a.jpg"
    path.write_bytes(whole)
    shown = read_image(path)
    path.write_bytes(whole[:-2])
    assert np.array_equal(read_image(path), shown)
    for kept in range(1000, len(whole) - 100, 997):
        path.write_bytes(whole[:kept])
        with pytest.raises(eartrack.SourceError, match="damaged"):
            read_image(path)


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
