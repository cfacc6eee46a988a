import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.media import encode, has_lines, rows, start, wait_for
from tests.platforms import needs_file_size_limit, needs_odd_names, needs_signals

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
CONTRACT = (
    "source,frame,time_s,track_id,side,x,y,width,height,score,state,"
    "raw_x,raw_y,raw_width,raw_height"
)


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory, pictures):
    whole = encode(tmp_path_factory.mktemp("long") / "long.h264", pictures)
    whole.write_bytes(whole.read_bytes() * 300)
    return whole


@needs_odd_names
def test_the_csv_keeps_the_contract(cli, pictures, tmp_path):
    encode(tmp_path / "=cmd|'x'.mp4", [pictures[0] * 0] * 3 + pictures[:10])
    code, _, err = cli("track", "=cmd|'x'.mp4", "--csv", "out.csv")
    assert code == 0 and "smallest ear 24 px" in err
    assert Path("out.csv").read_text().startswith(CONTRACT + ",")
    found = rows(tmp_path / "out.csv")
    assert [row["frame"] for row in found[:6]] == ["0", "1", "2", "3", "3", "4"]
    assert {name for name, cell in found[1].items() if cell} == {"source", "frame", "time_s"}
    assert all(found[3][name] for name in CONTRACT.split(","))
    assert {row["source"] for row in found} == {"'=cmd|'x'.mp4"}
    record = json.loads(Path("out.csv.json").read_text())
    (source,) = record["sources"]
    assert (record["format"], source["width"], source["rate"], source["settings"]["min_ear"]) == (
        3,
        320,
        30,
        24,
    )
    assert len(source["model_hash"]) == 64


def test_a_range_keeps_the_sources_frame_numbers_and_times(cli, clip, tmp_path):
    assert cli("track", clip, "--csv", "out.csv", "--start", 0.5, "--end", 1).code == 0
    found = rows(tmp_path / "out.csv")
    assert (found[0]["frame"], found[0]["time_s"], found[-1]["frame"]) == ("15", "0.5", "29")
    assert "before the start" in cli("track", clip, "--csv", "late.csv", "--start", 9).err
    assert not Path("late.csv").exists()


def test_track_numbers_start_again_in_each_source_and_a_bad_one_stops_no_other(cli, clip, tmp_path):
    Path("bad.mp4").write_text("not a video")
    shutil.copy(clip, "copy.mp4")
    assert cli("track", clip, "bad.mp4", "copy.mp4", "--csv", "out.csv").code == 1
    found = {(Path(row["source"]).name, row["track_id"]) for row in rows(tmp_path / "out.csv")}
    assert found == {(name, number) for name in ("clip.mp4", "copy.mp4") for number in "12"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4", "no such file"),
        ("empty.mp4", "empty"),
        ("text.mp4", "not a video"),
        ("notes.txt", "no video"),
        ("folder", "no videos"),
        ("still.jpg", "eartrack detect"),
        ("97", "not connected"),
        ("clip.mp4 --threshold 7", "threshold"),
        ("clip.mp4 --start 2 --end 1", "--end"),
        ("clip.mp4 --start 0.01 --end 0.02", "no frame from 0.01 s until 0.02 s"),
        ("clip.mp4 --mot a.partial", "unfinished files"),
        ("clip.mp4 --model text.mp4", "not an eartrack"),
        ("clip.mp4 --mask-model ped-ced", "still pictures only"),
        ("clip.mp4 --record kept.mp4", "cameras"),
        ("clip.mp4 --mot out.csv", "name of its own"),
        ("clip.mp4 --video clip.mp4", "would replace the input"),
        ("clip.mp4 --video link.mp4", "would replace the input"),
        ("clip.mp4 --mot notes.txt/x", "can't write"),
        ("clip.mp4 --mot folder", "is a folder"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(arguments, cause, cli, clip, tmp_path):
    shutil.copy(clip, "clip.mp4")
    Path("link.mp4").symlink_to("clip.mp4")
    Path("folder").mkdir()
    Image.new("RGB", (9, 9)).save("still.jpg")
    for name, text in {
        "empty.mp4": "",
        "text.mp4": "hello",
        "notes.txt": "hello\n" * 999,
        "out.csv": "old",
    }.items():
        Path(name).write_text(text)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}
    code, _, err = cli("track", *arguments.split(), "--csv", "out.csv", "--overwrite")
    assert code == 1 and cause in err and err.count("eartrack: ") == 1
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("existing", ["out.csv", "out.csv.partial", "out.csv.json"])
def test_an_existing_output_is_replaced_only_when_asked(existing, cli, clip):
    Path(existing).write_text("mine")
    assert "--overwrite" in cli("track", clip, "--csv", "out.csv").err
    assert Path(existing).read_text() == "mine"
    assert cli("track", clip, "--csv", "out.csv", "--overwrite").code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["out.csv", "out.csv.json"]


def test_a_damaged_video_gives_a_finished_csv_the_place_and_its_own_code(cli, pictures, tmp_path):
    damaged = bytearray(encode(tmp_path / "a.mp4", pictures).read_bytes())
    damaged[len(damaged) // 2 : len(damaged) // 2 + 1500] = bytes(1500)
    Path("a.mp4").write_bytes(damaged)
    code, _, err = cli("track", "a.mp4", "--csv", "out.csv", "--video", "out.mp4")
    assert code == 3 and "decoding failed near frame" in err
    assert float(rows(tmp_path / "out.csv")[-1]["time_s"]) == pytest.approx(59 / 30, abs=1e-5)


def assert_only_whole_rows(folder):
    assert [path.name for path in folder.glob("[!.]*")] == ["out.csv.partial"]
    assert (folder / "out.csv.partial").read_bytes().endswith(b"\r\n")
    found = rows(folder / "out.csv.partial")
    assert len(found) > 20 and all(None not in row.values() for row in found)


@needs_signals
@pytest.mark.parametrize(
    ("ending", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)]
)
def test_an_interrupted_run_leaves_whole_rows_under_the_partial_name(
    ending, code, long_clip, tmp_path
):
    process = start("track", long_clip, "--csv", "out.csv", cwd=tmp_path)
    wait_for(has_lines(tmp_path / "out.csv.partial", 50))
    process.send_signal(signal.Signals[ending])
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == code
    assert_only_whole_rows(tmp_path)


@needs_file_size_limit
def test_a_full_disk_leaves_whole_rows(long_clip, tmp_path):
    process = start("track", long_clip, "--csv", "out.csv", prelude=FULL_DISK, cwd=tmp_path)
    err = process.communicate(timeout=90)[1]
    assert process.returncode == 1 and "out.csv: can't write" in err and "Traceback" not in err
    assert_only_whole_rows(tmp_path)


@needs_file_size_limit
@pytest.mark.parametrize("output", ["--video", "--coco"])
def test_a_full_disk_leaves_no_other_output_under_its_name(output, long_clip, tmp_path):
    process = start("track", long_clip, output, "out", prelude=FULL_DISK, cwd=tmp_path)
    err = process.communicate(timeout=90)[1]
    assert process.returncode == 1 and "out: can't write" in err and "Traceback" not in err
    assert [path.name for path in tmp_path.iterdir()] == ["out.partial"]


def test_the_demo_has_ears_in_every_frame(cli, tmp_path):
    assert cli("demo", "--csv", "demo.csv").code == 0
    found = rows(tmp_path / "demo.csv")
    assert len({row["frame"] for row in found if row["side"]}) == 240
    assert [len({row[name] for row in found}) for name in ("person_id", "track_id")] == [3, 6]


def test_help_imports_nothing_heavy():
    program = "import sys, eartrack.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "cv2", "numpy", "av", "PySide6"} & set(modules)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_window_says_so_and_doctor_still_reports(cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in cli().err
    monkeypatch.setenv("QT_QPA_PLATFORM", "missing")
    assert "apt install" in cli("gui").err
    code, out, _ = cli("doctor")
    assert code == 0 and out.count("loads") == 6 and "cpu" in out
