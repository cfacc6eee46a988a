"""No secret leaves a URL."""

import json
import shutil
import traceback
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eartrack
from eartrack.core import urls
from eartrack.core.urls import public_name
from eartrack.formats.csv_reader import load_csv
from eartrack.review.pairing import find_video
from eartrack.review.review import Review
from tests.media import encode
from tests.platforms import needs_odd_names
from tests.servers import serving_files

PLACES = (
    "rtsp://ann:{}@cam.invalid:554/live",
    "rtsp://{}@cam.invalid/live",
    "rtmp://cam.invalid/live/{}",
    "http://cam.invalid/{}/index.m3u8",
    "http://cam.invalid/video.cgi?channel=2&loginpas={}",
    "http://cam.invalid/video?{}",
    "rtsp://cam.invalid/user=a_password={}_channel=1",
    "srt://cam.invalid:9000?streamid=#!::u={}",
    "http://cam.invalid/live#{}",
    "admin:{}@cam.invalid/x",
    "cam.invalid/video?jwt={}",
    "rtsp:/admin:{}@cam.invalid",
    " rtsp://admin:{}@cam.invalid",
    "localhost/live/{}",
    "cam.invalid/live/{}",
    "[::1]/live/{}",
    "{}@localhost/x",
    "{}@localhost",
    "cam/x?{}",
    "rtmp//cam/live/{}",
    "rtmp:cam/live/{}",
    "//cam.invalid/live/{}",
    "rtsp://ann:{}***@cam.invalid/live#12345678",
)


@pytest.mark.parametrize("place", PLACES)
@given(st.text("@/:?#&=.% \nab1", max_size=4))
def test_no_part_of_any_password_is_kept(place, between):
    name = public_name(place.format(f"Xq7{between}Zk9"))
    assert "Xq7" not in name and "Zk9" not in name
    assert public_name(name) == name


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://10.0.0.5:554/Streaming/Channels/101",
        "rtsp://[::1]/cam/realmonitor?channel=2&subtype=0",
        "http://cam.invalid/axis-cgi/mjpg/video.cgi",
    ],
)
def test_harmless_parts_are_kept(url):
    assert public_name(url.replace("//", "//ann:pw@")) == url


def test_cameras_on_one_host_differ_by_a_tag_that_only_this_user_can_make(user_data):
    urls._tag_key.cache_clear()
    door, desk = (public_name(f"rtmp://cam.invalid/live/{key}") for key in ("door", "desk"))
    assert door != desk and door.startswith("rtmp://cam.invalid/live/***#")
    urls._tag_key.cache_clear()
    assert public_name("rtmp://cam.invalid/live/door") == door
    urls._tag_key.cache_clear()
    (user_data / "url-tag.key").unlink()
    assert public_name("rtmp://cam.invalid/live/door") != door


def test_no_output_or_log_holds_one(cli, pictures, tmp_path):
    (served := tmp_path / "in/Xq7").mkdir(parents=True)
    encode(served / "a.ts", pictures)
    with serving_files(tmp_path / "in", "cut") as server:
        url = server.url.replace("//", "//ann:Xq7@") + "/Xq7/a.ts?jwt=Xq7"
        outputs = ("--csv", "o/a.csv", "--coco", "o/a.json", "--summary", "o/s.csv", "--jsonl")
        code, out, err = cli("track", url, *outputs, "--verbose")
    written = "".join(file.read_text() for file in Path("o").iterdir())
    assert code == 3 and "Analysing" in err and "127.0.0.1" in written
    assert "Xq7" not in out + err + written


@pytest.mark.parametrize(
    "address",
    ["localhost/live/Xq7", "Xq7@localhost/x", "localhost/x?Xq7", "rtmp//localhost/live/Xq7"],
)
def test_an_address_without_its_scheme_is_not_repeated(address, cli):
    for command in (
        "track {} --csv a.csv",
        "track {} --out-dir r",
        "detect {} --csv a.csv",
        "export {} --jsonl",
        "gui {}",
        "evaluate {}",
        "{}",
    ):
        code, out, err = cli(*command.format(address).split())
        assert code in (1, 2) and err and "Xq7" not in out + err, command
    table = eartrack.to_dataframe([eartrack.FrameResult(0, 0.0, ())], source=address)
    assert "Xq7" not in table.source[0]


def test_a_missing_path_is_named_only_as_far_as_its_missing_folder(cli):
    code, _, err = cli("track", "cam/live/Xq7", "cam/Xq7%d", "photo@2x.mp4", "--csv", "a.csv")
    assert code == 1 and "Xq7" not in err
    assert "cam: no such folder" in err and "photo@2x.mp4: no such file" in err


@pytest.mark.parametrize("address", ["rtsp://ann:Xq7@127.0.0.1/Xq7", "admin:Xq7@127.0.0.1/x"])
def test_an_address_in_the_wrong_place_is_not_repeated(address, cli, clip, tmp_path):
    for command in (
        ("detect", address, "--csv", "a.csv"),
        ("track", address.removeprefix("rtsp://"), "--csv", "a.csv"),
        ("track", address.removeprefix("rtsp://"), "--out-dir", "r"),
        ("track", clip, "--csv", address),
        ("track", clip, "--csv", "a.csv", "--model", address),
        ("track", clip, f"--threshold={address}"),
        ("gui", address.removeprefix("rtsp://")),
        ("export", address, "--coco", "a.json"),
        ("evaluate", address),
        (address,),
    ):
        code, out, err = cli(*command)
        assert code in (1, 2) and err and "Xq7" not in out + err, command
    assert not [path for path in tmp_path.rglob("*") if "Xq7" in path.name]
    for call in (
        lambda: eartrack.detect(address),
        lambda: eartrack.read_csv(address),
        lambda: eartrack.Tracker(eartrack.Settings(model=address)),
    ):
        with pytest.raises(eartrack.EartrackError) as raised:
            call()
        assert "Xq7" not in "".join(traceback.format_exception(raised.value))


@needs_odd_names
def test_files_with_such_names_are_only_files(cli, clip):
    assert cli("track", shutil.copy(clip, "a:b@c?d=e.mp4"), "--csv", "a.csv").code == 0
    assert list(load_csv(Path("a.csv")).sources) == ["a:b@c?d=e.mp4"]
    Path("share:me@lab").mkdir()
    for new in ("share:me@lab/a.csv", "10.0.0.5/a.csv"):
        assert cli("export", "a.csv", "--csv", new).code == 0


def test_results_from_a_url_find_its_download_and_pass_on_no_old_secret(cli, clip):
    cli("track", shutil.copy(clip, "talk.mp4"), "--csv", "old.csv")
    url = "http://cam.invalid/files/talk.mp4?jwt=Xq7"
    csv, record = Path("old.csv"), json.loads(Path("old.csv.json").read_text())
    csv.write_text(csv.read_text().replace("talk.mp4", url))
    record["sources"][0] |= {"name": url, "fingerprint": None}
    del record["csv_hash"]
    Path("old.csv.json").write_text(json.dumps(record))
    saved = load_csv(csv)
    assert len(Review(find_video(saved), saved).results.tracks) == 2
    assert cli("export", csv, "--csv", "new.csv", "--coco", "new.json").code == 0
    assert "Xq7" not in "".join(file.read_text() for file in Path().glob("new*"))
