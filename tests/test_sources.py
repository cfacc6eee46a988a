import csv
import gc
import itertools
import weakref
from contextlib import closing, suppress
from random import Random

import cv2
import numpy as np
import pytest
from PIL import Image

import eartrack
from eartrack import DamagedVideoError, SourceError
from eartrack.sources.opening import open_file
from eartrack.sources.seeking import Seeker, index_frames, open_seeker
from eartrack.sources.stills import read_image
from eartrack.sources.video import Video
from tests.media import RATE, assert_both_ears, encode, start
from tests.storing import SHOWN_OTHERWISE

UNEVEN = np.cumsum([0] + [0.02, 0.06, 0.031] * 20).tolist()[:60]


def interlaced(folder, pictures):
    woven = [picture.copy() for picture in pictures]
    for picture in woven:
        picture[1::2] = np.roll(picture[1::2], 14, axis=1)
    return encode(folder / "a.mkv", woven, options={"x264-params": "tff=1"})


def size_change(folder, pictures):
    larger = [cv2.resize(picture, None, fx=2, fy=2) for picture in pictures[30:]]
    parts = encode(folder / "1.ts", pictures[:30]), encode(folder / "2.ts", larger)
    (folder / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return folder / "a.ts"


def numbered(folder, pictures):
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(folder / f"shot-{number:03}.bmp"), picture)
    return folder / "shot-%03d.bmp"


def stacked(folder, pictures):
    first, *rest = (Image.fromarray(picture[..., ::-1]) for picture in pictures)
    first.save(folder / "a.tif", save_all=True, append_images=rest)
    return folder / "a.tif"


def ten_bits_in_sixteen(folder, pictures):
    deep = [picture.astype(np.uint16) * 4 for picture in pictures]
    return encode(folder / "a.mkv", deep, codec="ffv1", pixels="gbrp16le")


def plain(name, **how):
    return lambda folder, pictures: encode(folder / name, pictures, **how)


STORED = {
    **SHOWN_OTHERWISE,
    **{
        store.__name__: store
        for store in (interlaced, size_change, numbered, stacked, ten_bits_in_sixteen)
    },
    "variable rate": plain("a.mp4", times=UNEVEN),
    "late start": plain("a.mkv", times=[7 + index / RATE for index in range(60)]),
    "transport stream": plain("a.ts"),
    "no duration": plain("a.webm", codec="libvpx", muxer={"live": "1"}),
    "no timestamps": plain("a.h264"),
    "reordered AVI": plain("a.avi"),
    "program stream": plain("a.mpg", codec="mpeg2video", options={"bf": "2"}),
    "unknown colour matrix": plain("a.mp4", options={"x264-params": "colormatrix=YCgCo"}),
    "GIF": plain("a.gif", codec="gif", pixels="rgb8"),
    "awkward name": plain("耳 é:100%d.MP4"),
}


@pytest.fixture(scope="module", params=STORED)
def stored(request, tmp_path_factory, pictures):
    return STORED[request.param](tmp_path_factory.mktemp("stored"), pictures)


def test_however_a_clip_is_stored_it_gives_the_same_ears(stored):
    results = list(eartrack.track(stored))
    assert len(results) == 60 and results[0].time_s == 0 and 1.9 < results[-1].time_s < 2.4
    assert all(a.time_s < b.time_s for a, b in itertools.pairwise(results))
    for result in results:
        assert_both_ears(result.ears, result.index)


def assert_exact_seeking(path, count=25):
    with open_file(path) as video:
        frames = [(frame.time_s, hash(frame.image.tobytes())) for frame in video.frames()]
    index, last = index_frames(path), len(frames) - 1
    assert len(index.times) == len(frames)
    with closing(open_seeker(path, index)) as seeker:
        jumps = [Random(seed).randrange(len(frames)) for seed in range(count)]
        for wanted in (last, last - 1, last - 2, 0, 1, *jumps):
            time_s, pixels = frames[wanted]
            assert hash(seeker.picture(wanted, time_s).tobytes()) == pixels, wanted


def test_however_a_clip_is_stored_seeking_is_exact(stored):
    assert_exact_seeking(stored)


def test_a_closed_video_is_freed_without_the_cycle_collector(pictures, tmp_path):
    clip = encode(tmp_path / "a.mp4", pictures)
    seeker = Seeker(clip, index_frames(clip).key_times)
    seeker.picture(30, 1.0)
    videos = [
        weakref.ref(held) for held in gc.get_objects() if type(held) is Video and held.path == clip
    ]
    seeker.close()
    del seeker
    assert len(videos) > 1 and not any(video() for video in videos)


def test_tags_that_are_not_utf8_do_no_harm(pictures, tmp_path):
    path = encode(tmp_path / "a.mp4", pictures[:5])
    path.write_bytes(
        path.read_bytes().replace(b"Lavf", b"L\xe4vf").replace(b"VideoH", b"Vid\xe9oH")
    )
    assert len(list(eartrack.track(path))) == 5


def test_variable_rate_gives_true_times(pictures, tmp_path):
    with Video(encode(tmp_path / "a.mp4", pictures, times=UNEVEN)) as video:
        assert [frame.time_s for frame in video.frames()] == pytest.approx(UNEVEN, abs=1e-6)


def test_an_edit_list_hides_the_frames_before_it(pictures, tmp_path):
    path = encode(tmp_path / "a.mp4", pictures, times=[(index - 10) / 25 for index in range(60)])
    results = list(eartrack.track(path))
    assert len(results) == 50 and results[0].time_s == 0
    assert_both_ears(results[0].ears, 10)
    assert_exact_seeking(path)


def test_a_stream_cut_at_both_ends_is_ordinary(pictures, tmp_path):
    whole = encode(tmp_path / "a.ts", pictures).read_bytes()
    (tmp_path / "cut.ts").write_bytes(whole[len(whole) // 188 // 5 * 188 : -2000])
    results = list(eartrack.track(tmp_path / "cut.ts"))
    assert 30 < len(results) <= 40 and results[0].time_s == 0
    assert_both_ears(results[0].ears, 20)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_that_ends_early_gives_its_frames_and_then_says_so(name, pictures, tmp_path):
    muxer = {"movflags": "faststart"} if name == "a.mp4" else None
    whole = encode(tmp_path / name, pictures, muxer=muxer).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    results = []
    with pytest.raises(DamagedVideoError, match=r"of a stated 2\.00 s"):
        results.extend(eartrack.track(tmp_path / name))
    assert len(results) > 15 and len(results[-1].ears) == 2


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.webm", "libvpx"),
        ("a.h264", "libx264"),
    ],
)
def test_random_damage_causes_no_hang_and_no_other_error(name, codec, pictures, tmp_path):
    small = [picture[::4, ::4] for picture in pictures[:24]]
    whole, random, decoded = (
        encode(tmp_path / name, small, codec=codec).read_bytes(),
        Random(name),
        0,
    )
    for _ in range(60):
        damaged = bytearray(whole[: random.choice((len(whole), random.randrange(len(whole)) + 1))])
        for _ in range(random.choice((1, 5, 40))):
            damaged[random.randrange(len(damaged))] = random.randrange(256)
        (tmp_path / name).write_bytes(damaged)
        with suppress(SourceError):
            index_frames(tmp_path / name)
            for _ in eartrack.track(tmp_path / name):
                decoded += 1
    assert decoded > 200


def test_a_frame_past_the_size_limit_is_refused(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(
        b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420jpeg\nFRAME\n" + bytes(99)
    )
    with pytest.raises(SourceError, match="150 megapixels"):
        Video(tmp_path / "huge.y4m")
    bitmap = bytearray(cv2.imencode(".bmp", np.zeros((4, 4, 3), np.uint8))[1])
    bitmap[18:26] = (20_000).to_bytes(4, "little") * 2
    (tmp_path / "huge.bmp").write_bytes(bitmap)
    assert (
        "150 megapixels"
        in start("detect", "huge.bmp", "--csv", "a.csv", cwd=tmp_path).communicate()[1]
    )


def test_the_awkward_real_files_read_as_expected(shared):
    folder = shared / "video/formats"
    with (folder / "expected.csv").open(newline="") as file:
        expected = list(csv.DictReader(file))
    for row in expected:
        path = folder / row["file"]
        if row["frames"] == "0":
            with pytest.raises(SourceError, match="no video"):
                Video(path)
            continue
        shape = (int(row["shown_height"]), int(row["shown_width"]), 3)
        if not row["last_time_s"]:
            assert read_image(path).shape == shape and read_image(path).max() > 127, path
            continue
        with Video(path) as video:
            frames = [(frame.image.shape, frame.time_s) for frame in video.frames()]
        assert len(frames) == int(row["frames"]), path
        assert frames[-1] == (shape, pytest.approx(float(row["last_time_s"]), abs=6e-4)), path
        assert_exact_seeking(path, 4)
