"""Every frame is read, or the exit code says what is missing."""

import itertools
import shutil
import subprocess
import threading
import time
from pathlib import Path, PureWindowsPath

import av
import cv2
import pytest
import trustme
from PIL import Image

import eartrack
from eartrack.sources.files import relative_names
from eartrack.sources.video import Video
from tests.media import RATE, assert_both_ears, encode, rows, start
from tests.platforms import needs_dev_stdin, needs_ssl_cert_file
from tests.servers import Files, serving_files


def frames_in(csv):
    return len({row["frame"] for row in rows(Path(csv))})


def number(pictures, numbers, pattern="f%04d.jpg"):
    for picture, each in zip(pictures, numbers, strict=False):
        cv2.imwrite(pattern % each, picture)


@pytest.mark.parametrize("numbers", [range(100, 112), range(0, 60, 5), range(9995, 10007)])
def test_numbered_pictures_may_start_anywhere_and_go_in_steps(numbers, cli, pictures):
    number(pictures, numbers)
    assert cli("track", "f%04d.jpg", "--csv", "a.csv", "--crops", "crops").code == 0
    assert rows(Path("a.csv"))[-1]["time_s"] == "0.44" and len(rows(Path("a.csv"))) == 24
    assert cli("export", "a.csv", "--video", "a.mp4").code == 0


def test_missing_and_damaged_pictures_are_named_and_the_rest_are_read(cli, pictures):
    number(pictures, [*range(1, 5), *range(6, 10), *range(13, 16)])
    Path("f0002.jpg").write_text("spoilt")
    code, _, err = cli("track", "f%04d.jpg", "--csv", "a.csv", "--crops", "crops")
    assert code == 3 and frames_in("a.csv") == 10
    assert all(
        part in err for part in ("f0002.jpg: damaged", "5 is missing", "10 to 12 are missing")
    )
    assert cli("export", "a.csv", "--crops", "again").code == 3
    assert "the input" in cli("track", "f%04d.jpg", "--csv", "f0003.jpg", "--overwrite").err


def test_detect_takes_every_page_of_a_stack(cli, pictures):
    first, *rest = (Image.fromarray(picture[..., ::-1]) for picture in pictures[:3])
    first.save("a.tif", save_all=True, append_images=rest)
    assert cli("detect", "a.tif", "--csv", "a.csv", "--crops", "c", "--masks", "m").code == 0
    assert [row["frame"] for row in rows(Path("a.csv"))] == list("001122")
    assert (len(list(Path("c").iterdir())), len(list(Path("m").iterdir()))) == (6, 3)
    with pytest.raises(eartrack.SourceError, match=r"3 pictures; use eartrack\.track"):
        eartrack.detect("a.tif")


@pytest.fixture
def playlist(tmp_path, pictures):
    """Six segments of two thirds of a second."""
    options = {"hls_time": "0.6", "hls_list_size": "0"}
    steady = {"x264-params": "scenecut=0"}
    return encode(tmp_path / "a.m3u8", pictures * 2, muxer=options, options=steady)


@pytest.mark.parametrize("lost", [(), (0,), (2, 3), (5,)])
def test_a_playlist_that_lacks_segments_is_damaged(lost, playlist, cli, tmp_path):
    for segment in lost:
        Path(f"a{segment}.ts").unlink()
    with serving_files(tmp_path) as server:
        for source in (playlist, f"{server.url}/a.m3u8"):
            code, _, _ = cli("track", source, "--csv", "a.csv", "--overwrite")
            assert (code, frames_in("a.csv")) == (3 * bool(lost), 120 - 20 * len(lost))


@pytest.mark.parametrize("lost", [None, 0, 5])
def test_sound_does_not_hide_a_playlists_missing_ends(lost, cli, pictures, tmp_path):
    options = {"muxer": {"hls_time": "0.6", "hls_list_size": "0"}, "options": {"sc_threshold": "0"}}
    encode(tmp_path / "a.m3u8", pictures * 2, sound=True, longer_sound_s=1, **options)
    Path(f"a{lost}.ts").unlink(missing_ok=lost is None)
    assert cli("track", "a.m3u8", "--csv", "a.csv").code == (0 if lost is None else 3)


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [("a.webm", "libvpx", False), ("a.wmv", "wmv2", True), ("a.mkv", "mpeg4", True)],
)
def test_a_spoilt_middle_is_damage_but_a_pause_is_not(name, codec, sound, pictures, tmp_path):
    times = [index / RATE + (index > 10) + (index > 50) for index in range(60)]
    options = {"codec": codec, "sound": sound, "options": {"g": "10"}}
    with Video(path := encode(tmp_path / name, pictures, times=times, **options)) as video:
        assert len(list(video.timed())) == 60
    content = bytearray(path.read_bytes())
    fifth = len(content) // 5
    content[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(content)
    with Video(path) as video, pytest.raises(eartrack.DamagedVideoError, match="frames are miss"):
        list(video.timed())


UNSTATED_LENGTH = {
    "a.ts": {},
    "a.m2ts": {},
    "a.mpg": {"codec": "mpeg2video"},
    "a.ogg": {"codec": "libvpx", "muxer": {"page_duration": "100000"}},
    "a.mkv": {"muxer": {"live": "1"}},
    "a.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
}


def frame_count(path):
    with Video(path) as video:
        return len(list(video.timed()))


@pytest.mark.parametrize("name", UNSTATED_LENGTH)
def test_a_recording_that_breaks_off_is_ordinary_but_is_named(name, pictures, tmp_path, caplog):
    path = encode(tmp_path / name, pictures, **UNSTATED_LENGTH[name])
    assert frame_count(path) == 60 and not caplog.text
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"moof") if name == "a.mp4" else len(whole) * 2 // 3 | 1])
    assert frame_count(path) < 60 and "breaks off at" in caplog.text


@pytest.mark.parametrize("is_zeroed", [False, True])
@pytest.mark.parametrize("name", ["a.ts", "a.ogg", "a.mp4"])
def test_a_lost_middle_is_damage_even_with_no_stated_length(name, is_zeroed, pictures, tmp_path):
    whole = (path := encode(tmp_path / name, pictures, **UNSTATED_LENGTH[name])).read_bytes()
    since, until = (int(len(whole) * share) // 188 * 188 for share in (0.45, 0.8))
    path.write_bytes(whole[:since] + bytes((until - since) * is_zeroed) + whole[until:])
    with pytest.raises(eartrack.DamagedVideoError):
        frame_count(path)


def test_a_transport_stream_may_pause_or_be_joined_but_not_lack_a_piece(playlist, pictures):
    folder, times = playlist.parent, [index / RATE + (index > 30) for index in range(60)]
    path = encode(folder / "whole.ts", pictures, times=times)
    path.write_bytes(path.read_bytes() * 2)
    assert frame_count(path) == 120
    pieces = [piece.read_bytes() for piece in sorted(folder.glob("a?.ts"))]
    path.write_bytes(b"".join(pieces))
    assert frame_count(path) == 120
    path.write_bytes(b"".join(pieces[:2] + pieces[3:]))
    with pytest.raises(eartrack.DamagedVideoError, match=r"missing from 1\.\d+ to "):
        frame_count(path)


def test_a_hole_lasts_until_frames_come_again(pictures, tmp_path):
    options = {"g": "50", "x265-params": "log-level=none:scenecut=0:open-gop=0", "preset": "fast"}
    path = encode(tmp_path / "a.ts", pictures, codec="libx265", options=options)
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux()]
    path.write_bytes(path.read_bytes()[: starts[10]] + path.read_bytes()[starts[20] :])
    times = []
    with Video(path) as video, pytest.raises(eartrack.DamagedVideoError) as raised:
        times.extend(time_s for _, time_s, _ in video.timed())
    _, resumed = max(itertools.pairwise(times), key=lambda pair: pair[1] - pair[0])
    assert resumed > 1.5 and f"to {resumed:.2f} s" in str(raised.value)


def test_sources_on_several_drives_get_names_of_their_own():
    places = [PureWindowsPath(name) for name in ("C:/in/a.mp4", "D:/in/a.mp4", "//nas/in/a.mp4")]
    names = relative_names(places, [place.parent for place in places])
    assert [name.as_posix() for name in names] == ["C/in/a.mp4", "D/in/a.mp4", "nas/in/a.mp4"]


def test_a_live_playlist_is_followed_at_its_own_pace_to_its_end(playlist, tmp_path, monkeypatch):
    monkeypatch.setattr("eartrack.sources.containers.TIMEOUT_S", 0.4)
    lines = playlist.read_text().splitlines(True)
    ends = [n + 1 for n, line in enumerate(lines) if line.endswith(".ts\n")]

    def broadcast():
        for end in [*ends[2:], None]:
            time.sleep(20 / RATE)
            (tmp_path / "next").write_text("".join(lines[:end]))
            (tmp_path / "next").replace(playlist)

    playlist.write_text("".join(lines[: ends[1]]))
    threading.Thread(target=broadcast).start()
    with serving_files(tmp_path) as server:
        results = list(eartrack.track(f"{server.url}/a.m3u8"))
    assert len(results) == 120 and all(result.wall_time for result in results)
    assert sum(result.skipped for result in results) < 60


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.h264"])
@pytest.mark.parametrize("manner", ["", "unsized", "cut", "chunked and cut"])
def test_a_download_is_read_once_and_is_damaged_if_it_stops(name, manner, cli, pictures, tmp_path):
    encode(tmp_path / name, pictures)
    with serving_files(tmp_path, manner) as server:
        code, _, _ = cli("track", f"{server.url}/{name}", "--csv", "a.csv", "--crops", "crops")
    count = frames_in("a.csv")
    assert (code, count == 60) == ((3, False) if "cut" in manner else (0, True))
    assert server.plays == 1 and len(list(Path("crops").glob("*/*.png"))) > 1.8 * count


def test_a_whole_download_of_a_recording_that_just_stops_is_ordinary(pictures, tmp_path):
    path = encode(tmp_path / "a.ts", pictures, codec="mpeg2video")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with serving_files(tmp_path) as server:
        assert frame_count(f"{server.url}/a.ts") == frame_count(path)


def test_a_file_served_as_slowly_as_it_plays_is_not_repeated(cli, pictures, tmp_path):
    encode(tmp_path / "a.ts", pictures * 2, options={"g": "1"})
    with serving_files(tmp_path, "slow") as server:
        server.seconds = 4
        code, _, err = cli("track", f"{server.url}/a.ts", "--csv", "a.csv")
    assert (code, frames_in("a.csv")) == (0, 120) and "Ctrl-C" in err


@pytest.mark.parametrize("timeout_s", [30, 1.8])
def test_a_download_that_stalls_is_not_live(timeout_s, cli, pictures, tmp_path, monkeypatch):
    monkeypatch.setattr("eartrack.sources.containers.TIMEOUT_S", timeout_s)
    encode(tmp_path / "a.ts", pictures * 2)
    with serving_files(tmp_path, "stalling") as server:
        server.seconds = 2 if timeout_s == 30 else 30
        code, _, err = cli("track", f"{server.url}/a.ts", "--csv", "a.csv")
    assert (code, frames_in("a.csv") == 120) == ((0, True) if timeout_s == 30 else (3, False))
    assert "Ctrl-C" not in err and server.plays == 1


@needs_ssl_cert_file
@pytest.mark.parametrize("name", ["a0.ts", "a.m3u8"])
def test_https_goes_by_the_systems_certificates(name, playlist, cli, tmp_path, monkeypatch):
    with serving_files(tmp_path, authority=(authority := trustme.CA())) as server:
        command = ("track", f"{server.url}/{name}", "--csv", "a.csv")
        code, _, err = cli(*command)
        assert code == 1 and "certificate" in err
        authority.cert_pem.write_to_path("authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert cli(*command).code == 0
    assert frames_in("a.csv") == (20 if name == "a0.ts" else 120)


class Redirecting(Files):
    """Sends "/watch" on to "/moved/a.m3u8"."""

    def request_lines(self):
        lines = super().request_lines()
        if lines[0].startswith(b"GET /watch "):
            self.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: /moved/a.m3u8\r\n\r\n")
            raise ConnectionAbortedError
        return lines


@needs_ssl_cert_file
@pytest.mark.parametrize("name", ["moved/a.m3u8", "watch"])
def test_an_https_playlist_may_be_encrypted_and_redirected(name, pictures, tmp_path, monkeypatch):
    (moved := tmp_path / "moved").mkdir()
    (moved / "key").write_bytes(bytes(range(16)))
    (moved / "about").write_text(f"key\n{moved / 'key'}\n")
    muxer = {"hls_time": "0.6", "hls_list_size": "0", "hls_key_info_file": str(moved / "about")}
    encode(moved / "a.m3u8", pictures, muxer=muxer, options={"sc_threshold": "0"})
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with serving_files(tmp_path, authority=authority) as server:
        server.RequestHandlerClass = Redirecting
        assert frame_count(f"{server.url}/{name}") == 60
        (moved / "a1.ts").unlink()
        with pytest.raises(eartrack.DamagedVideoError):
            frame_count(f"{server.url}/{name}")


@needs_dev_stdin
def test_a_pipe_gives_every_frame_to_every_output_with_its_sound(pictures, tmp_path):
    video = encode(tmp_path / "a.ts", pictures * 2, sound=True)
    outputs = ("--csv", "a.csv", "--crops", "crops", "--video", "a.mp4")
    process = start("track", "/dev/stdin", *outputs, cwd=tmp_path, stdin=subprocess.PIPE)
    process.stdin.buffer.write(video.read_bytes())
    process.communicate(timeout=60)
    assert process.returncode == 0 and frames_in(tmp_path / "a.csv") == 120
    assert len(list(tmp_path.glob("crops/*/*.png"))) == 240
    with Video(tmp_path / "a.mp4") as annotated:
        assert len(list(annotated.frames())) == 120
        assert annotated.container.streams.audio[0].duration / 48_000 == pytest.approx(4, abs=0.2)


def test_folders_are_searched_through_links_and_one_bad_source_stops_no_other(cli, clip):
    for name in ("in/a.264", "in/sub/b.DAV", "elsewhere/c.mp4"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(clip, name)
    Path("empty").mkdir()
    for link, target in {"far": "../elsewhere", "again": "sub", "up": "..", "usb": "/gone"}.items():
        Path("in", link).symlink_to(target)
    sources = ("missing.mp4", "empty", "in")
    code, _, err = cli("track", *sources, "--csv", "a.csv")
    found = {row["source"] for row in rows(Path("a.csv"))}
    assert code == 1 and found == {"in/a.264", "in/sub/b.DAV", "in/far/c.mp4"}
    assert all(
        part in err for part in ("missing.mp4: no such", "empty: no videos", "usb: the link")
    )
    assert (
        "3 done, 0 already done, 0 damaged, 3 failed"
        in cli("track", *sources, "--out-dir", "r").err
    )


def test_a_broken_link_is_named_whatever_it_is_called(cli, clip):
    Path("in").mkdir()
    shutil.copy(clip, "in/a.mp4")
    Path("in/disk.2024").symlink_to("gone")
    code, _, err = cli("track", "in", "--csv", "a.csv", "--end", 0.1)
    assert code == 1 and "disk.2024: the link" in err


def test_a_file_url_is_a_path_even_if_it_is_malformed(cli, clip):
    code, _, err = cli("track", "file://[x/a.mp4", clip.as_uri(), "--csv", "a.csv", "--end", 0.1)
    assert code == 1 and "[x: no such folder" in err and frames_in("a.csv") == 3


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_an_animation_keeps_its_own_times(name, cli, pictures):
    first, *rest = (Image.fromarray(picture[..., ::-1]) for picture in pictures[:4])
    first.save(name, save_all=True, append_images=rest, duration=[100, 10, 100, 100])
    assert [result.time_s for result in eartrack.track(name)] == [0, 0.1, 0.11, 0.21]
    assert cli("track", name, "--csv", "a.csv", "--video", "a.mp4").code == 0


def test_a_missing_picture_stops_no_other(cli, pictures):
    Path("in").mkdir()
    Image.fromarray(pictures[0][..., ::-1]).save("in/face.jfif")
    assert cli("detect", "missing.jpg", "in", "--csv", "a.csv").code == 1
    assert len(rows(Path("a.csv"))) == 2


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flv", "libx264"), ("a.wmv", "wmv2"), ("a.nut", "libx264")]
)
def test_longer_sound_is_no_damage_but_a_lost_end_is(name, codec, pictures, tmp_path):
    path = encode(tmp_path / name, pictures, codec=codec, sound=True, longer_sound_s=1)
    assert len(list(eartrack.track(path))) == 60
    if name != "a.nut":
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(eartrack.DamagedVideoError):
            list(eartrack.track(path))


def test_any_colour_tags_give_a_picture(clip):
    with Video(clip) as video:
        for tag, value in itertools.product(("colorspace", "color_primaries"), range(1, 19)):
            frame = av.VideoFrame.from_ndarray(video.first.to_ndarray(), "yuv420p")
            setattr(frame, tag, value)
            assert_both_ears(eartrack.detect(video.display.show(frame)))
