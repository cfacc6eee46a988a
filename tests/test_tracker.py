from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eartrack.core.results import Box, Ear, FrameResult, Side, State
from eartrack.tracking.people import People
from eartrack.tracking.tracker import KalmanTracker

FRAME = Box(0, 0, 2000, 1000)
BOTH = pytest.mark.parametrize("kind", ["file", "live"])


def ear(x, y=100, side=Side.LEFT, score=0.9):
    return Ear(Box.around(x, y, 24, 48), side, score)


def run(kind, detections, times=None, cuts=(), smoothing=0.5):
    tracker, results = KalmanTracker(FRAME, People(FRAME), live=kind == "live"), []
    for index, ears in enumerate(detections):
        frame = FrameResult(index, times[index] if times else index / 30, tuple(ears))
        results += tracker.update(frame, 0.4, smoothing, cut=index in cuts)
    return results + tracker.finish()


def numbers(results):
    return [[one.track_id for one in result.ears] for result in results]


def test_live_a_track_shows_once_confirmed_and_bridges_a_short_gap():
    results = run("live", [[ear(100)]] * 5 + [[]] * 6)
    assert numbers(results) == [[]] * 2 + [[1]] * 6 + [[]] * 3
    bridged = results[6].ears[0]
    assert (bridged.state, bridged.score, bridged.raw_box) == (State.PREDICTED, None, None)


def test_in_a_file_a_track_runs_from_first_to_last_detection_and_gaps_are_interpolated():
    detections = [
        [ear(100 + 4 * i)] if 3 <= i < 60 and not 30 <= i < 38 else [] for i in range(120)
    ]
    results = run("file", detections)
    assert numbers(results) == [[]] * 3 + [[1]] * 57 + [[]] * 60
    assert results[34].ears[0].state is State.PREDICTED
    assert results[34].ears[0].box.centre[0] == pytest.approx(236, abs=0.5)


@BOTH
def test_a_flash_and_weak_detections_start_no_track_but_weak_ones_continue_one(kind):
    assert not any(numbers(run(kind, [[ear(100)]] + [[]] * 9 + [[ear(100, score=0.3)]] * 20)))
    assert not any(numbers(run(kind, [[ear(100, score=0.5)]] * 20)))
    assert numbers(run(kind, [[ear(100)]] * 5 + [[ear(100, score=0.3)]] * 60))[-1] == [1]


@BOTH
@pytest.mark.parametrize(("hidden", "number"), [(30, 1), (60, 2)])
def test_an_ear_hidden_for_a_second_keeps_its_number_and_shows_no_box_meanwhile(
    kind, hidden, number
):
    detections = [[ear(100 + 5 * i)] if not 20 <= i < 20 + hidden else [] for i in range(100)]
    found = numbers(run(kind, detections))
    assert found[-1] == [number] and found[35] == []


@BOTH
def test_crossing_ears_keep_their_numbers(kind):
    results = run(kind, [[ear(100 + 8 * i), ear(580 - 8 * i, 108)] for i in range(60)])
    assert [round(one.box.centre[0]) for one in results[-1].ears] == [572, 108]


@BOTH
def test_the_side_does_not_flicker(kind):
    sides = [Side.RIGHT if i % 7 == 6 else Side.LEFT for i in range(60)]
    results = run(kind, [[ear(100, side=side)] for side in sides])
    assert {(one.track_id, one.side) for result in results for one in result.ears} == {
        (1, Side.LEFT)
    }


@BOTH
def test_nothing_carries_over_a_cut(kind):
    found = numbers(run(kind, [[ear(100)]] * 10 + [[]] * 2 + [[ear(100)]] * 10, cuts=[10]))
    assert found[9:12] == [[1], [], []] and found[-1] == [2]


@BOTH
def test_a_still_ear_has_under_half_the_detectors_jitter(kind):
    raw = 100 + np.random.default_rng(0).normal(0, 0.8, 300)
    smoothed = [result.ears[0].box.centre[0] for result in run(kind, [[ear(x)] for x in raw])[30:]]
    assert np.std(smoothed) < 0.5 * raw.std()


@BOTH
def test_time_is_real_time_so_uneven_frames_cause_no_lag(kind):
    random = Random(0)
    times = np.cumsum([random.choice((0.02, 0.04, 0.12)) for _ in range(60)]).tolist()
    for result in run(kind, [[ear(100 + 150 * time)] for time in times], times)[10:]:
        assert result.ears[0].box.centre[0] == pytest.approx(100 + 150 * result.time_s, abs=0.5)


@BOTH
def test_the_box_stays_on_an_ear_that_suddenly_moves(kind):
    detections = [[ear(100 + 10 * min(max(i - 30, 0), 10))] for i in range(70)]
    for result in run(kind, detections)[2:]:
        assert result.ears[0].box.iou(result.ears[0].raw_box) > 0.75


@BOTH
def test_a_time_lapse_is_tracked(kind):
    assert numbers(run(kind, [[ear(100)]] * 5, [0, 3, 6, 9, 12]))[1:] == [[1]] * 4


@BOTH
@given(
    st.lists(
        st.lists(
            st.builds(
                ear, st.integers(0, 300), st.just(100), st.sampled_from(Side), st.floats(0.2, 1)
            ),
            max_size=4,
        ),
        min_size=20,
        max_size=80,
    )
)
def test_every_frame_comes_out_once_and_numbers_count_up_from_one(kind, detections):
    results = run(kind, detections)
    assert [result.index for result in results] == list(range(len(detections)))
    assert all(len(set(frame)) == len(frame) for frame in numbers(results))
    appearing = list(dict.fromkeys(number for frame in numbers(results) for number in frame))
    assert appearing == list(range(1, len(appearing) + 1))
