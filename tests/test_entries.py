"""Starting a video late gives the same frames, with the same numbers, as decoding up to there."""

from contextlib import suppress
from random import Random

import av
import pytest

from eartrack import DamagedVideoError
from eartrack.sources.base import WHOLE, Span
from eartrack.sources.rereading import Rereader
from eartrack.sources.video import Video
from tests.media import RATE, encode

OPEN = {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}}
HEVC = {"codec": "libx265", "options": {"x265-params": "log-level=none:keyint=20:pools=none"}}
UNEVEN = [index / RATE + index // 7 * 0.05 for index in range(120)]


@pytest.fixture(scope="module")
def small(pictures):
    return [picture[::4, ::4] for picture in pictures * 2]


@pytest.fixture
def decoded(monkeypatch):
    """Every frame that a video's own decoder has given."""
    frames, decode = [], Video.decode
    monkeypatch.setattr(
        Video, "decode", lambda *given: (frames.append(f) or f for f in decode(*given))
    )
    return frames


def read(path, span=WHOLE, *allowed):
    frames = []
    with suppress(*allowed), Video(path, span, 1) as video:
        frames += ((f.index, f.time_s, f.image.tobytes()) for f in video.frames())
    return frames


def assert_same_ranges(path, *allowed):
    whole, random = read(path, WHOLE, *allowed), Random(path.name)
    for _, start_s, _ in random.sample(whole, 4) + whole[::20]:
        span = Span(start_s, start_s + 0.2)
        assert read(path, span, *allowed) == [frame for frame in whole if span.holds(frame[1])]
    return whole


def assert_skips_to_the_end(path, decoded):
    whole = assert_same_ranges(path)
    decoded.clear()
    assert read(path, Span(whole[-1][1])) == whole[-1:] and len(decoded) < 25


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", {"sound": True}),
        ("open.mp4", OPEN),
        ("open.ts", OPEN),
        ("uneven.mkv", {"times": UNEVEN}),
        ("uneven.mp4", {"times": UNEVEN}),
        ("hevc.mov", HEVC),
        ("vp8.webm", {"codec": "libvpx", "options": {"g": "20"}}),
        ("mpeg2.ts", {"codec": "mpeg2video", "options": {"bf": "2"}}),
        ("mjpeg.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    ],
)
def test_the_frames_before_a_range_are_not_decoded(name, options, small, decoded, tmp_path):
    assert_skips_to_the_end(encode(tmp_path / name, small, **options), decoded)


def test_nor_behind_an_edit_list_or_in_a_recording_begun_midway(small, decoded, tmp_path):
    edited, stream = tmp_path / "edited.mp4", encode(tmp_path / "a.ts", small, **OPEN)
    with av.open(encode(tmp_path / "a.mp4", small)) as source, av.open(edited, "w") as target:
        copy = target.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            cut = 7 * packet.duration
            packet.pts, packet.dts, packet.stream = packet.pts - cut, packet.dts - cut, copy
            target.mux(packet)
    stream.write_bytes(stream.read_bytes()[188 * 30 :])
    for path in (edited, stream):
        assert len(read(path)) < 120
        assert_skips_to_the_end(path, decoded)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("no-times.h264", {}),
        ("guessed-times.avi", {}),
        ("no-true-key-frames.mp4", {"options": {"x264-params": "intra-refresh=1:bframes=0"}}),
        ("twice.ts", {}),
    ],
)
def test_a_file_that_can_not_be_entered_is_decoded_up_to_the_range(name, options, small, tmp_path):
    path = encode(tmp_path / name, small, **options)
    path.write_bytes(path.read_bytes() * (1 + ("twice" in name)))
    assert_same_ranges(path, *[DamagedVideoError] * ("twice" in name))


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_frames_lost_before_a_range_are_not_counted(name, pictures, tmp_path):
    path, random, lost = encode(tmp_path / name, pictures * 2, **OPEN), Random(name), 0
    intact, span = path.read_bytes(), Span(3.7)
    for _ in range(5):
        content, at = bytearray(intact), random.randrange(len(intact) // 5, len(intact) // 2)
        content[at : at + 3000] = random.randbytes(3000)
        path.write_bytes(content)
        whole, part = (read(path, each, DamagedVideoError) for each in (WHOLE, span))
        assert [f[:2] for f in part] == [f[:2] for f in whole if span.holds(f[1])]
        lost += 120 - len(whole)
    assert lost


def test_pictures_are_read_again_from_near_the_range(small, decoded, tmp_path):
    whole = read(path := encode(tmp_path / "a.mp4", small))
    decoded.clear()
    rereader = Rereader(path, whole[115][1])
    assert rereader.picture(115).tobytes() == whole[115][2] and len(decoded) < 50
    rereader.close()
