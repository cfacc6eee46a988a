from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eartrack.formats.record import SourceFacts
from eartrack.runs.recorder import Recorder
from eartrack.runs.recording import CameraTimes, SharedClock, camera_videos
from eartrack.sources.base import Frame
from eartrack.sources.video import Video
from tests.media import HEIGHT, RATE, WIDTH, rows

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def test_cameras_that_join_late_or_pause_keep_to_one_clock(tmp_path, pictures):
    moments = {
        "Left": [0, 0.04, 0.08, 3.0, 3.04],
        "Right": [0.02, 0.06, 0.1],
        "Door": [2.0, 2.04, 2.08],
    }
    clock, videos = SharedClock(), camera_videos(tmp_path / "rig.mp4", moments)
    facts = SourceFacts(name="camera", width=WIDTH, height=HEIGHT, rate=RATE)
    for video, own in zip(videos, moments.values(), strict=True):
        with Recorder(video, facts, clock=clock) as recorder:
            for index, moment in enumerate(own):
                wall_time = NOON + timedelta(seconds=moment)
                frame = Frame(index, 7 + moment - own[0], pictures[0], wall_time, 500 + moment)
                recorder.add(frame)
                recorder.add(frame.result())

    expected = {"Left": moments["Left"], "Right": [0, 0.06, 0.1], "Door": [0, 2.0, 2.04, 2.08]}
    for name, times in expected.items():
        with Video(tmp_path / f"rig-{name}.mp4") as video:
            frames = list(video.frames())
        found = rows(tmp_path / f"rig-{name}.csv")
        assert [frame.time_s for frame in frames] == pytest.approx(times, abs=1e-4)
        assert [float(row["time_s"]) for row in found] == pytest.approx(times, abs=1e-4)
        assert (frames[0].image.max() < 10) == (found[0]["state"] == "skipped") == (name == "Door")
    assert datetime.fromisoformat(found[0]["wall_time"]) == NOON


@pytest.mark.parametrize("drift", [0.999, 1.001])
def test_a_stream_s_bursts_are_evened_out_and_its_drift_is_not_followed(drift):
    clock, random, arrival = SharedClock(), Random(0), 0.0
    clock.seconds_at(0.0)
    times = CameraTimes(clock)
    for index in range(600 * RATE):
        true_s = index / RATE
        arrival = max(arrival, true_s + (0.3 if index % 50 == 49 else random.uniform(0, 0.01)))
        frame = Frame(index, drift * true_s, None, None, arrival)
        assert abs(times.time_of(frame) - true_s) < 0.02


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a-2", "../a", "", "耳" * 99]), max_size=4))
def test_any_names_give_each_camera_a_file_of_its_own_in_the_folder(names):
    videos = camera_videos(Path("out/rig.mp4"), names)
    assert len({video.name.casefold() for video in videos}) == len(names)
    for video in videos:
        assert (video.parent, video.suffixes) == (Path("out"), [".mp4"])
        assert len(video.name.encode()) < 200 and not set(video.name) & set('<>:"/\\|?*\0\n')
