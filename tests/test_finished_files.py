"""A finished name is a finished, current file."""

import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import pytest

import eartrack
from eartrack.networks.model_files import locate
from tests.media import encode, has_lines, rows, start, wait_for
from tests.platforms import needs_dev_stdin, needs_file_size_limit, needs_signals

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3_000, 3_000))"


@pytest.fixture
def video(tmp_path, pictures):
    path = encode(tmp_path / "a.h264", pictures)
    path.write_bytes(path.read_bytes() * 10)
    return path


@needs_dev_stdin
def test_a_second_run_is_refused_every_output_of_the_first(cli, video, clip, tmp_path):
    # Fed through a pipe, it can't finish before the second has tried, however slow that is.
    outputs = ("--csv", "r/a.h264.csv", "--crops", "crops")
    first = start("track", "/dev/stdin", *outputs, cwd=tmp_path, stdin=subprocess.PIPE)
    first.stdin.buffer.write(video.read_bytes())
    first.stdin.flush()
    wait_for(has_lines(tmp_path / "r/a.h264.csv.partial", 2))
    Path("link").symlink_to("r")
    for outputs in (
        "--out-dir r",
        "--csv link/a.h264.csv",
        "--coco r/a.h264.csv.json",
        "--masks crops",
    ):
        code, _, err = cli("track", video, *outputs.split(), "--overwrite")
        assert code == 1 and "another run is writing it" in err, (outputs, err)
    err = first.communicate(timeout=90)[1]
    assert first.returncode == 0, err
    assert len(rows(Path("r/a.h264.csv"))) == 1200
    assert not list(tmp_path.rglob(".*")) and not list(tmp_path.rglob("*.partial"))


@needs_signals
def test_a_folder_that_was_interrupted_says_so_and_is_made_again(cli, video, tmp_path):
    command = ("track", video, "--out-dir", "r")
    cli(*command)
    process = start(*command, "--also", "crops", cwd=tmp_path)
    wait_for(lambda: any(tmp_path.rglob("*.png")))
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)
    assert Path("r/a.h264.crops/unfinished.partial").exists()
    assert "1 done" in cli(*command, "--also", "crops").err
    assert len(list(Path("r").rglob("*.png"))) == 1200 and not list(Path("r").rglob("*.partial"))


def test_an_archives_other_outputs_follow_its_csv_and_their_options(cli, clip):
    command, summary = ("track", clip, "--out-dir", "r"), Path("r/clip.mp4.tracks.csv")
    cli(*command, "--also", "summary", "--also", "crops")
    sides = [row["side"] for row in rows(summary)]
    assert cli(*command, "--mirrored", "--overwrite").code == 0
    assert [row["side"] for row in rows(summary)] == sides[::-1]
    assert "1 done" in cli(*command, "--mirrored", "--also", "crops", "--sharpest").err
    assert len(list(Path("r").rglob("*.png"))) == len(list(Path("r").glob("*.crops/*"))) == 2

    cli("track", clip, "--summary", summary, "--overwrite")
    code, _, err = cli(*command, "--mirrored", "--also", "summary")
    assert code == 1 and "--overwrite" in err and [row["side"] for row in rows(summary)] == sides


def test_a_csv_that_was_cut_short_is_not_already_done(cli, clip):
    cli("track", clip, "--out-dir", "r")
    csv = Path("r/clip.mp4.csv")
    whole = csv.read_text()
    for kept in (whole[:-20], whole[:-90], "".join(whole.splitlines(True)[:40]), ""):
        csv.write_text(kept)
        assert cli("track", clip, "--out-dir", "r").code == 1


def test_a_range_with_no_frame_fails_and_leaves_nothing(cli, clip):
    for outputs in (("--out-dir", "."), ("--video", "v.mp4", "--crops", "c")):
        code, _, err = cli("track", clip, *outputs, "--start", 0.01, "--end", 0.02)
        assert code == 1 and "has no frame" in err and not list(Path().iterdir())


def test_overwriting_leaves_no_crop_of_the_earlier_run(cli, pictures):
    cv2.imwrite("face.png", pictures[0])
    command = ("detect", "face.png", "--csv", "a.csv", "--crops", "crops", "--overwrite")
    cli(*command)
    Path("crops/mine.png").write_text("kept")
    cli(*command, "--threshold", 1)
    assert [path.name for path in Path("crops").iterdir()] == ["mine.png"]


@needs_file_size_limit
def test_a_full_disk_ends_a_run_with_masks_in_good_order(video, tmp_path):
    process = start("track", video, "--masks", "m", "--csv", "a", prelude=FULL_DISK, cwd=tmp_path)
    err = process.communicate(timeout=90)[1]
    assert process.returncode == 1 and "can't write" in err and "Traceback" not in err
    assert (tmp_path / "m/unfinished.partial").exists()


def test_an_archive_outlives_the_moving_of_its_models(clip, tmp_path):
    own = [shutil.copy(locate(name).path, tmp_path) for name in ("detector", "segnet")]
    videos = [shutil.copy(clip, tmp_path / name) for name in ("a.mp4", "b.mp4")]
    options = ("--out-dir", "r", "--jobs", 1, "--model", own[0], "--mask-model", own[1])
    process = start("track", *videos, *options, cwd=tmp_path)
    assert process.stderr.readline().startswith("Tracking 2 videos")
    for model in own:
        Path(model).unlink()
    assert "2 done" in process.communicate(timeout=90)[1]


def test_an_output_of_unknown_origin_does_not_pass_for_one_of_new_results(cli, clip):
    command, summary = ("track", clip, "--out-dir", "r"), Path("r/clip.mp4.tracks.csv")
    cli(*command, "--also", "summary")
    Path("r/clip.mp4.outputs.json").unlink()
    earlier = summary.read_bytes()
    code, _, err = cli(*command, "--mirrored", "--overwrite")
    assert code == 0 and "tracks.csv was of the earlier results" in err and not summary.exists()
    assert Path(f"{summary}.1.bak").read_bytes() == earlier


def test_overwriting_leaves_nothing_of_pictures_that_have_gone(cli, pictures):
    for name in ("in/a.png", "in/sub/é.png", "other/c.png", "m/mine.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(cv2.imencode(".png", pictures[0])[1])
    outputs = ("--csv", "a.csv", "--crops", "c", "--masks", "m", "--overwrite")
    for folder in ("other", "in"):
        cli("detect", folder, *outputs)
    assert Path("m/sub/é.png").exists()
    Path("in/sub/é.png").unlink()
    assert cli("detect", "in", *outputs).code == 0
    assert sorted(path.name for path in Path("m").rglob("*")) == ["a.png", "c.png", "mine.png"]
    assert sorted(path.name[0] for path in Path("c").rglob("*")) == list("aacc")


def test_what_results_lack_goes_with_every_export_of_them(cli, clip, caplog):
    cli("track", clip, "--csv", "a.csv")
    cut = "".join(Path("a.csv").read_text().splitlines(True)[:41])
    for name, lack in (("b.csv.partial", "is unfinished"), ("a.csv", "has lost its rows")):
        Path(name).write_text(cut)
        assert cli("export", name, "--csv", f"{name}.csv").code == 3
        code, _, err = cli("export", f"{name}.csv", "--jsonl")
        assert code == 3 and lack in err
        for each in (name, f"{name}.csv"):
            caplog.clear()
            assert len(eartrack.read_csv(each)) == 20 and lack in caplog.text


def test_a_source_that_is_named_twice_is_tracked_once(cli, clip):
    Path("in").mkdir()
    video = Path(shutil.copy(clip, "in/a.mp4"))
    assert cli("track", "in", video, video.absolute(), "--csv", "a.csv", "--end", 0.2).code == 0
    assert len(eartrack.read_csv("a.csv")) == 6
