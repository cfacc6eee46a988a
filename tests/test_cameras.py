"""Several live sources on one command line."""

import json
import signal
import socket
import subprocess
from collections import Counter
from datetime import datetime
from itertools import groupby
from pathlib import Path

import pytest

from eartrack.analysis.stretches import STRETCH_S
from eartrack.formats.csv_reader import load_csv
from eartrack.sources.video import Video
from tests.media import encode, rows, start
from tests.platforms import needs_signals
from tests.servers import Http, OscListener, Rtsp, Silent, serving, serving_files


def read_until(process, is_enough):
    """Counts each source's lines of JSON."""
    counts = Counter()
    while not is_enough(counts):
        counts[json.loads(process.stdout.readline())["source"]] += 1
    return counts


def test_cameras_run_together_into_outputs_that_read_back(cli, pictures):
    tables = ("csv", "people", "bouts", "summary", "person-summary", "coco")
    outputs = [word for name in tables for word in (f"--{name}", f"{name}.out")]
    alone = [picture * 0 for picture in pictures]
    with (
        serving(Rtsp, pictures * 60) as first,
        serving(Http, alone * 60) as second,
        serving(Http, pictures * 60) as third,
        OscListener() as listener,
    ):
        urls = first.url, second.url, third.url
        ran = cli("track", *urls, "--end", 2, "--osc", listener.address, *outputs)
        messages = listener.messages()
    assert ran.code == 0 and ran.err.count("% skipped") == 3
    assert len(list(groupby(row["source"] for row in rows(Path("csv.out"))))) > 6

    names = {m[0].split("/")[2]: m[-1] for m in messages if m[0].endswith("/frame")}
    for number, server in enumerate((first, second, third), 1):
        assert f":{server.server_address[1]}/" in names[str(number)]
        assert (f"/eartrack/{number}/lost",) in messages
    assert {m[0] for m in messages if m[0].endswith("/ear")} == {f"/eartrack/{n}/ear" for n in "13"}
    assert "hunter2" not in str(messages) + ran.err

    saved = load_csv(Path("csv.out"))
    assert set(saved.sources) == set(names.values()) and not saved.incompleteness
    for name, source in saved.sources.items():
        results = list(source.results())
        assert sorted(source.frames) == list(range(len(results)))
        assert any(result.people for result in results) == (name != names["2"])
    assert {row["source"] for row in rows(Path("summary.out"))} == {names["1"], names["3"]}

    again = [word.replace(".out", ".again") for word in outputs[2:-2]]
    assert cli("export", "csv.out", *again).code == 0
    for name in tables[1:-1]:
        live, exported = (Path(name + end).read_text().splitlines() for end in (".out", ".again"))
        assert sorted(live) == sorted(exported) and len(live) > 2
    assert json.loads(Path("coco.out").read_text())["annotations"]


def test_losing_a_camera_or_never_reaching_it_leaves_the_rest(cli, pictures, monkeypatch):
    monkeypatch.setattr("eartrack.sources.live.PATIENCE_S", 0)
    monkeypatch.setattr("eartrack.sources.live.RETRY_S", 0.05)

    class Once(Http):
        def serve(self):
            if not self.server.plays:
                super().serve()

    with (
        serving(Once, pictures[:30]) as short,
        serving(Once) as dead,
        serving(Http, pictures * 60) as steady,
        OscListener() as listener,
    ):
        urls = short.url, dead.url, steady.url
        ran = cli("track", *urls, "--end", 2.5, "--csv", "out.csv", "--osc", listener.address)
        from_short = [m[0] for m in listener.messages() if m[0].startswith("/eartrack/1/")]
    assert ran.code == 1 and ran.err.count("eartrack: ") == 2 and "gave up" in ran.err
    saved = load_csv(Path("out.csv"))
    damaged, whole = sorted(saved.record.sources, key=lambda facts: not facts.damage)
    assert f":{short.server_address[1]}/" in damaged.name and not whole.damage
    assert list(saved.sources[whole.name].results())[-1].time_s > 2
    if from_short:  # A busy machine may have analysed nothing before the loss.
        assert "/eartrack/1/frame" not in from_short[from_short.index("/eartrack/1/lost") :]


@needs_signals
def test_one_signal_ends_them_all_and_each_is_recorded_on_one_clock(pictures, tmp_path):
    with serving(Http, pictures * 60) as first, serving(Rtsp, pictures * 60) as second:
        arguments = first.url, second.url, "--record", "rig.mp4", "--csv", "rig.csv", "--jsonl"
        process = start("track", *arguments, cwd=tmp_path, stdout=subprocess.PIPE)
        read_until(process, lambda counts: len(counts) == 2 and min(counts.values()) > 40)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert len(load_csv(tmp_path / "rig.csv").sources) == 2
    assert not [path for path in tmp_path.iterdir() if "hunter2" in path.name]
    starts = []
    for server in (first, second):
        (video,) = tmp_path.glob(f"rig-*{server.server_address[1]}*.mp4")
        found = rows(video.with_suffix(".csv"))
        with Video(video) as recorded:
            frames = {(frame.index, frame.time_s) for frame in recorded.frames()}
        assert frames == {(int(row["frame"]), float(row["time_s"])) for row in found}
        offsets = [
            datetime.fromisoformat(row["wall_time"]).timestamp() - float(row["time_s"])
            for row in found[1:]
        ]
        starts.append(min(offsets))
    assert starts[0] == pytest.approx(starts[1], abs=0.1)


@needs_signals
def test_a_signal_also_ends_the_files_beside_a_camera_and_says_so(pictures, clip, tmp_path):
    long = encode(tmp_path / "long.h264", pictures[:20])
    long.write_bytes(long.read_bytes() * 3000)
    with serving(Http, pictures * 60) as camera, serving(Silent) as silent:
        arguments = "long.h264", clip, silent.url, camera.url, "--csv", "out.csv", "--jsonl"
        process = start("track", *arguments, cwd=tmp_path, stdout=subprocess.PIPE)
        read_until(process, lambda counts: len(counts) == 2)
        process.send_signal(signal.SIGTERM)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 1 and "Traceback" not in err and err.count("eartrack: ") == 3
    assert "clip.mp4: the run was ended before it began" in err
    sources = load_csv(tmp_path / "out.csv").record.sources
    assert {facts.name: "ended after" in facts.damage for facts in sources if facts.damage} == {
        "long.h264": True
    }
    assert len(sources) == 2


def test_urls_of_finished_files_are_taken_in_turn(cli, pictures, tmp_path):
    names = [encode(tmp_path / name, pictures[:8]).name for name in ("1.mp4", "2.mp4", "3.mp4")]
    with serving_files(tmp_path) as server:
        sources = f"{server.url}/1.mp4", "2.mp4", f"{server.url}/3.mp4"
        assert cli("track", *sources, "--csv", "out.csv").code == 0
        refused = cli("track", sources[0], "--record", "kept.mp4")
    in_order = [name for name, _ in groupby(row["source"] for row in rows(Path("out.csv")))]
    assert len(in_order) == len(names) and in_order[1] == "2.mp4"
    assert refused.code == 1 and "--record is for cameras" in refused.err


def test_no_camera_starts_if_one_recording_would_be_replaced(cli, camera):
    Path("rig-camera-2.csv").write_text("mine")
    ran = cli("track", 0, 2, "--record", "rig.mp4")
    assert ran.code == 1 and "rig-camera-2.csv: already exists" in ran.err
    assert camera.openings == 0 and len(list(Path().iterdir())) == 1


def test_an_output_that_fails_ends_every_camera(cli, camera, monkeypatch):
    def fill_the_disk(sink, result):
        if sink.source.name == "camera 2":
            raise OSError("no space left")

    monkeypatch.setattr("eartrack.formats.people.PeopleSink.write", fill_the_disk)
    ran = cli("track", 0, 2, "--people", "out.csv")
    assert ran.code == 1 and "no space left" in ran.err and not Path("out.csv").exists()


@pytest.mark.parametrize("listener", ["9000", "", "udp://ann:hunter2@127.0.0.1:9000"])
def test_a_bad_osc_listener_is_refused_before_any_work(listener, cli, camera):
    ran = cli("track", 0, "--osc", listener)
    assert ran.code == 1 and "HOST:PORT" in ran.err and "hunter2" not in ran.err
    assert camera.openings == 0


def test_a_host_that_is_never_found_costs_no_other_output(cli, clip, monkeypatch):
    def know_no_host(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", know_no_host)
    ran = cli("track", clip, "--end", 0.2, "--osc", "studio.test:9000", "--csv", "out.csv")
    assert ran.code == 1 and "nothing was sent" in ran.err and "studio.test:9000" in ran.err
    assert rows(Path("out.csv"))


def test_going_on_with_a_long_file_never_replaces_a_cameras_rows(
    cli, camera, pictures, monkeypatch
):
    def interrupting(sink, result):
        if sink.source.name == "lapse.mp4" and result.index == 8:
            raise KeyboardInterrupt

    encode(Path("lapse.mp4"), pictures[:12], times=[n * STRETCH_S / 2 for n in range(12)])
    monkeypatch.setattr("eartrack.formats.people.PeopleSink.write", interrupting)
    outputs = "--csv", "out.csv", "--people", "people.csv"
    assert cli("track", 0, "lapse.mp4", *outputs).code == 130
    for sources in ((0, "lapse.mp4"), ("lapse.mp4",)):
        assert "add --overwrite" in cli("track", *sources, *outputs).err
