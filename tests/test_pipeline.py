import itertools
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import eartrack
from eartrack import Settings, State
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models
from eartrack.analysis.scanner import Scanner
from eartrack.networks.torch_backend.backend import TorchBackend
from eartrack.networks.torch_backend.segnet import SegNet
from eartrack.runs.run import Run
from eartrack.sources.base import Frame
from eartrack.sources.opening import open_source, parse_address
from eartrack.tracking.people import People
from tests.media import HEIGHT, RATE, WIDTH, assert_both_ears, encode, rows, wait_for


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("eartrack")]


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_file_gives_every_frame_with_its_time_and_ears(clip, exhaustive):
    results = list(eartrack.track(clip, Settings(exhaustive=exhaustive)))
    assert [result.time_s for result in results] == pytest.approx(np.arange(60) / RATE, abs=1e-6)
    for index, result in enumerate(results):
        assert result.index == index and [ear.track_id for ear in result.ears] == [1, 2]
        assert_both_ears(result.ears, index)


def test_results_do_not_depend_on_the_readers_pace(clip):
    slowly = [result for result in eartrack.track(clip) if not time.sleep(0.005)]
    assert slowly == list(eartrack.track(clip))


@pytest.mark.parametrize("appears", [13, 17, 56])
def test_an_ear_found_between_scans_is_followed_back_to_when_it_appeared(
    appears, pictures, tmp_path
):
    covered = [picture.copy() for picture in pictures]
    for picture in covered[:appears]:
        picture[85:165] = 128
    results = list(eartrack.track(encode(tmp_path / "late.mp4", covered)))
    assert [len(result.ears) for result in results] == [0] * appears + [2] * (60 - appears)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "shift",
    [lambda index: 45 * (index % 10 in (4, 5)), lambda index: 25 * index],
    ids=["jumps", "speeds"],
)
def test_no_frame_loses_the_ears_of_a_head_that(shift, live, models, pictures):
    scanner, scanned = Scanner(models.finder, People(eartrack.Box(0, 0, 920, 840)), live=live), []
    wide = np.pad(pictures[0], ((0, 600), (0, 600), (0, 0)))
    for index in range(20):
        scanned += scanner.update(
            Frame(index, index / RATE, np.roll(wide, shift(index), 1)), Settings()
        )
    assert [len(each.ears) for each in scanned + scanner.finish(Settings())] == [2] * 20


def test_a_cut_starts_new_tracks_at_once(pictures, tmp_path):
    # Lit from the side, since across a cut a head that looks the same keeps its number.
    light = np.interp(np.arange(320), (110, 230), (1, 0.3))[:, None]
    other_scene = [(np.roll(each, 70, axis=0) * light).astype(np.uint8) for each in pictures[25:]]
    results = list(eartrack.track(encode(tmp_path / "cut.mp4", pictures[:25] + other_scene)))
    assert [[ear.track_id for ear in result.ears] for result in results[24:26]] == [[1, 2], [3, 4]]
    assert all(ear.state is State.DETECTED for result in results for ear in result.ears)


def test_leaving_the_loop_ends_the_threads_and_frees_the_camera(camera):
    for result in eartrack.track(0):
        if len(result.ears) == 2:
            break
    wait_for(lambda: not our_threads() and not camera.is_open, 5)


def test_a_slow_reader_of_a_camera_gets_fresh_frames_and_a_row_for_each_skipped_one(camera):
    results = []
    for result in itertools.takewhile(lambda result: result.index < 60, eartrack.track(0)):
        results.append(result)
        time.sleep(0 if result.skipped else 0.12)
    assert [result.index for result in results] == list(range(60))
    assert sum(result.skipped for result in results) > 20
    assert all(result.wall_time and not (result.skipped and result.ears) for result in results)
    assert all(a.time_s < b.time_s for a, b in itertools.pairwise(results))


def test_a_slow_machine_shows_ears_and_keeps_their_numbers(models, pictures):
    analyser, results = Analyser(models, WIDTH, HEIGHT, live=True), []
    for index in range(0, 18 * 17, 18):
        results += analyser.update(Frame(index, index / RATE, pictures[index % 60]), Settings())
    assert [[ear.track_id for ear in result.ears] for result in results[1:]] == [[1, 2]] * 16


def test_skipped_frames_do_not_lower_a_tracks_coverage(cli, camera, monkeypatch):
    update = Analyser.update
    monkeypatch.setattr(Analyser, "update", lambda *given: time.sleep(0.25) or update(*given))
    assert cli("track", 0, "--summary", "s.csv", "--end", 1.5).code == 0
    assert [row["coverage"] for row in rows(Path("s.csv"))] == ["1.0", "1.0"]


def test_no_camera_is_opened_until_the_model_has_loaded(cli, camera):
    assert "gone" in cli("track", 0, "--csv", "a.csv", "--model", "gone").err
    with pytest.raises(eartrack.EartrackError, match="gone"):
        next(eartrack.track(0, Settings(model="gone")))
    assert camera.openings == 0


def test_a_camera_that_stays_unplugged_ends_in_an_error(camera):
    source = open_source(parse_address(0))
    source.patience_s = 0.1
    with (
        pytest.raises(eartrack.SourceError, match="gave up"),
        Run(source, Models(Settings()), Settings()) as pipeline,
    ):
        for _ in pipeline:
            camera.plugged_in = False


@pytest.mark.parametrize(
    "stage",
    ["eartrack.sources.display.Display.planes", "eartrack.tracking.tracker.KalmanTracker.update"],
)
def test_an_error_in_either_thread_reaches_the_caller(stage, clip, monkeypatch):
    monkeypatch.setattr(stage, lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(eartrack.track(clip))
    wait_for(lambda: not our_threads(), 5)


def test_running_out_of_gpu_memory_is_named_and_loses_no_analysed_frame(clip, monkeypatch):
    forward, calls = SegNet.forward, itertools.count()

    def exhausting(*arguments):
        if next(calls) == 3:
            raise torch.cuda.OutOfMemoryError
        return forward(*arguments)

    monkeypatch.setattr(SegNet, "forward", exhausting)
    monkeypatch.setattr(
        "eartrack.segmentation.segmenter.backend_for", lambda *_: TorchBackend("cpu")
    )
    monkeypatch.setattr("eartrack.api._shared_models", Models)
    results = []
    with pytest.raises(eartrack.EartrackError, match="out of memory"):
        results.extend(eartrack.track(clip, Settings(masks=True)))
    assert [result.index for result in results] == list(range(9))


def test_results_become_a_table_like_the_csv(clip):
    table = eartrack.to_dataframe(eartrack.track(clip), "clip")
    assert table.groupby("side").track_id.nunique().to_dict() == {"left": 1, "right": 1}
    assert len(table) == 120 and table.x.dtype == float and list(table)[:2] == ["source", "frame"]
