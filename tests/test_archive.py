import shutil
import signal
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from tests.media import encode, has_lines, rows, start, wait_for
from tests.platforms import needs_signals


@pytest.fixture
def archive(tmp_path, clip):
    for name in ("a/clip.mp4", "b/clip.mp4", "b/clip.MOV"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / "in" / name)
    (tmp_path / "in/notes.txt").write_text("stray")


def test_each_video_gets_its_own_files_and_finished_ones_are_skipped(cli, archive, clip, pictures):
    Path("in/bad.mp4").write_text("not a video")
    command = ("track", "in", "--out-dir", "in/out", "--also", "video")
    code, _, err = cli(*command, "--jobs", 2)
    assert (
        code == 1
        and "bad.mp4: damaged" in err
        and "3 done, 0 already done, 0 damaged, 1 failed" in err
    )
    results = sorted(Path("in/out").rglob("*.csv"))
    assert [str(path) for path in results] == [
        f"in/out/{name}.csv" for name in ("a/clip.mp4", "b/clip.MOV", "b/clip.mp4")
    ]
    assert all(len(rows(path)) == 120 for path in results)

    Path("in/bad.mp4").unlink()
    encode(Path("in/a/clip.mp4"), pictures[:10])
    code, _, err = cli(*command)
    assert (
        code == 1
        and "2 already done" in err
        and "--overwrite" in err
        and len(rows(results[0])) == 120
    )
    code, _, err = cli(*command, "--overwrite", "--threshold", 0.6)
    assert code == 0 and "3 done" in err and len(rows(results[0])) == 20


@needs_signals
def test_an_interrupted_archive_stops_its_workers_and_goes_on_when_run_again(
    cli, pictures, tmp_path
):
    video = encode(tmp_path / "long.h264", pictures)
    video.write_bytes(video.read_bytes() * 25)
    process = start("track", video, "--out-dir", "out", cwd=tmp_path)
    wait_for(has_lines(tmp_path / "out/long.h264.csv.partial", 2))
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1] and process.returncode == 130
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 10)
    assert cli("track", video, "--out-dir", "out").code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "long.h264.csv",
        "long.h264.csv.json",
    ]


def test_a_dask_cluster_gives_the_same_results(cli, archive, clip):
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        code, _, err = cli("track", "in", "--out-dir", "out", "--dask", cluster.scheduler_address)
    assert code == 0 and "3 done" in err
    cli("track", clip, "--csv", "local.csv")
    local, remote = (
        [float(row["x"]) for row in rows(Path(p))] for p in ("local.csv", "out/a/clip.mp4.csv")
    )
    assert remote == pytest.approx(local, abs=0.2)
