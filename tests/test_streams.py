import itertools
import json
import signal
import subprocess

import pytest

import eartrack
from eartrack.sources.video import Video
from tests.media import has_lines, rows, start, wait_for
from tests.platforms import needs_signals
from tests.servers import Http, Rtsp, Silent, serving


@pytest.mark.parametrize("protocol", [Http, Rtsp])
def test_a_stream_is_tracked_and_reconnects(protocol, pictures):
    with serving(protocol, pictures[:40]) as server:
        results = list(itertools.islice(eartrack.track(server.url), 76))
    assert server.plays == 2
    assert [result.index for result in results] == list(range(76))
    pauses = [b.time_s - a.time_s for a, b in itertools.pairwise(results)]
    assert min(pauses) > 0 and max(pauses) > 1
    assert any(len(result.ears) == 2 for result in results[42:])


def test_a_streams_times_are_those_of_its_frames_even_when_it_states_none(pictures):
    with serving(Http, pictures, rate=10) as server:
        last = list(itertools.islice(eartrack.track(server.url), 21))[-1]
    assert last.time_s > 1.5


def test_a_silent_server_times_out_and_no_password_shows(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("eartrack.sources.containers.TIMEOUT_S", 0.3)
    with serving(Silent) as server:
        code, _, err = cli("track", server.url, "--csv", "out.csv")
        usage = cli("detect", "a.jpg", "--csv", "out.csv", "--no", server.url)
    assert code == 1 and "no answer within" in err
    assert "hunter2" not in err + usage.err and not list(tmp_path.iterdir())


@needs_signals
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_is_the_normal_end_of_a_live_run(ending, pictures, tmp_path):
    with serving(Http, pictures * 60) as server:
        arguments = ("--csv", "out.csv", "--record", "kept.mp4", "--jsonl")
        process = start("track", server.url, *arguments, cwd=tmp_path, stdout=subprocess.PIPE)
        lines = [json.loads(process.stdout.readline()) for _ in range(30)]
        process.send_signal(signal.Signals[ending])
        _, err = process.communicate(timeout=30)
    assert process.returncode == 0 and "Traceback" not in err
    assert [line["frame"] for line in lines] == list(range(30)) and any(
        line["ears"] for line in lines
    )
    assert {path.name for path in tmp_path.iterdir()} == {
        "out.csv",
        "out.csv.json",
        "kept.mp4",
        "kept.csv",
        "kept.csv.json",
    }
    assert "hunter2" not in err + str(lines) + "".join(
        p.read_text() for p in tmp_path.glob("*.csv*")
    )
    with Video(tmp_path / "kept.mp4") as video:
        recorded = {(frame.index, frame.time_s) for frame in video.frames()}
    assert recorded == {(int(r["frame"]), float(r["time_s"])) for r in rows(tmp_path / "kept.csv")}


def test_a_recording_plays_after_kill_9(pictures, tmp_path):
    with serving(Http, pictures * 60) as server:
        process = start("track", server.url, "--record", "kept.mp4", cwd=tmp_path)
        wait_for(has_lines(tmp_path / "kept.csv.partial", 160))
        process.kill()
        process.communicate()
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        "kept.mp4.partial",
        "kept.csv.partial",
    }
    assert len(list(eartrack.track(tmp_path / "kept.mp4.partial"))) >= 30
