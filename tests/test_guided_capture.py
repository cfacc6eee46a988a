"""The rules of guided capture, on made-up results."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eartrack.core.errors import OutputError
from eartrack.core.results import (
    LANDMARKS,
    LOBE,
    TOP,
    Box,
    Ear,
    EarPlace,
    FrameResult,
    Person,
    QualityParts,
    Side,
)
from eartrack.runs.guided_capture import DWELL_S, PATIENCE_S, STEADY_S, GuidedCapture
from eartrack.runs.prompts import SIDE_ON_DEG, Prompt
from eartrack.sources.base import Frame

LEFT, RIGHT = Side
PICTURE = np.tile(np.arange(100, dtype=np.uint8)[None, :, None], (100, 1, 3))


def head(yaw, number=1, size=200, ear_x=50):
    return Person(number, Box(0, 0, size, size), yaw, 0, *[EarPlace(ear_x, 50)] * 2)


def ear(side, person=1, track=1, x=40, **parts):
    parts = QualityParts(*[0.95] * 5)._replace(**parts)
    points = np.full((LANDMARKS, 2), 50.0)
    points[[TOP, LOBE], 1] = 30, 70
    return Ear(
        Box(x, 30, 20, 40),
        side,
        0.9,
        track,
        person_id=person,
        landmarks=points,
        quality=math.prod(parts),
        quality_parts=parts,
    )


class Sitting(GuidedCapture):
    time_s = 0.0

    def show(self, people=(), ears=(), seconds=STEADY_S + 0.2, camera=1, image=PICTURE, **options):
        for _ in range(round(10 * seconds)):
            self.time_s += 0.1
            frame = Frame(0, self.time_s, image, None, self.time_s)
            result = FrameResult(0, self.time_s, tuple(ears), people=tuple(people))
            self.update(camera, frame, result, **options)
        return self.prompt


@pytest.mark.parametrize(
    ("people", "ears", "prompt"),
    [
        ([], [], Prompt.COME_INTO_VIEW),
        ([head(0)], [ear(LEFT), ear(RIGHT)], Prompt.TURN_RIGHT),
        ([head(150)], [ear(LEFT)], Prompt.TURN_LEFT),
        ([head(80)], [ear(LEFT)], Prompt.HOLD_STILL),
        ([head(80)], [ear(LEFT, sharpness=0.3)], Prompt.HOLD_STILL),
        ([head(80)], [ear(LEFT, size=0.4, sharpness=0.2)], Prompt.COME_CLOSER),
        ([head(80)], [ear(LEFT, exposure=0.4, sharpness=0.2)], Prompt.MORE_LIGHT),
        ([head(-80)], [ear(RIGHT, uncovered=0.4)], Prompt.MOVE_HAIR),
        ([head(80)], [ear(LEFT, uncovered=0.4, x=0)], Prompt.CENTRE),
        ([head(-55)], [ear(RIGHT)], Prompt.TURN_LEFT),
        ([head(80)], [ear(LEFT, squareness=0.4)], Prompt.HOLD_STILL),
        ([head(80)], [ear(LEFT, uncovered=0.65)], Prompt.HOLD_STILL),
        ([head(80)], [], Prompt.MOVE_HAIR),
        ([head(80, size=80)], [], Prompt.COME_CLOSER),
        ([head(80, ear_x=99)], [], Prompt.CENTRE),
        ([], [ear(LEFT, person=None, size=0.6)], Prompt.COME_CLOSER),
    ],
)
def test_the_prompt_names_what_is_most_wrong(people, ears, prompt):
    assert Sitting().show(people, ears) is prompt


def test_a_burnt_out_ear_asks_for_less_light():
    assert (
        Sitting().show([head(80)], [ear(LEFT, exposure=0.3)], image=PICTURE + 150)
        is Prompt.LESS_LIGHT
    )


def test_a_passing_fault_does_not_change_the_prompt():
    guide = Sitting()
    guide.show([head(0)])
    assert guide.show(seconds=STEADY_S - 0.1) is Prompt.TURN_RIGHT


def test_it_moves_on_after_a_good_picture_or_a_long_try():
    guide = Sitting()
    assert guide.show([head(100)], [ear(LEFT)], DWELL_S + 1) is Prompt.TURN_LEFT
    assert guide.show([head(-80)], [ear(RIGHT, size=0.3)], PATIENCE_S - 1) is Prompt.COME_CLOSER
    assert guide.show([head(-80)], [ear(RIGHT, size=0.3)], 2) is Prompt.DONE
    guide.retake(LEFT)
    assert guide.show([head(-80)], [ear(RIGHT)]) is Prompt.TURN_RIGHT


@given(st.lists(st.tuples(st.floats(-180, 180), st.sampled_from(Side), st.floats(0, 1))))
def test_the_best_side_on_picture_of_each_ear_is_the_one_kept(views):
    guide, best = Sitting(), {}
    for yaw, side, sharpness in views:
        guide.show([head(yaw)], [seen := ear(side, sharpness=sharpness)], 0.1)
        if SIDE_ON_DEG[0] <= (yaw if side is LEFT else -yaw) <= SIDE_ON_DEG[1]:
            best[side] = max(best.get(side, 0), seen.quality)
    assert {side: picture.ear.quality for side, picture in guide.pictures.items()} == best


def test_a_profile_beats_a_slightly_better_three_quarter_view_but_not_a_far_better_one():
    guide, kept = Sitting(), []
    for yaw, sharpness in ((55, 1.0), (85, 0.6), (80, 0.95)):
        guide.show([head(yaw)], [replace(ear(LEFT, sharpness=sharpness), head_yaw_deg=yaw)])
        kept.append(guide.pictures[LEFT].ear.head_yaw_deg)
    assert kept == [55, 55, 80]


def test_a_camera_on_each_side_takes_both_ears_with_no_turning():
    guide, prompts = Sitting(), set()
    for _ in range(10):
        prompts.add(guide.show([head(85)], [ear(LEFT)], 0.1, camera="a"))
        prompts.add(guide.show([head(-85, 7)], [ear(RIGHT, 7)], 0.1, camera="b"))
    assert prompts == {Prompt.HOLD_STILL, Prompt.DONE}


def test_two_people_s_ears_are_never_mixed_unless_the_operator_says_so():
    guide = Sitting()
    guide.show([head(80), head(-80, 2, size=100)], [ear(LEFT), ear(RIGHT, 2)], 2)
    other = [head(-80, 2, size=300)], [ear(RIGHT, 2)]
    assert guide.show(*other) is guide.show(*other, camera=2) is Prompt.SOMEONE_ELSE
    assert list(guide.pictures) == [LEFT]
    guide.accept_person()
    assert guide.show(*other, seconds=2) is Prompt.DONE

    guide.next_person()
    assert guide.show(*other) is Prompt.NEXT_PERSON and not guide.pictures
    guide.show([*other[0], head(80, 3)], [*other[1], ear(LEFT, 3)])
    assert [picture.ear.person_id for picture in guide.pictures.values()] == [3]


def test_a_good_close_up_gives_way_only_to_its_own_track():
    guide = Sitting()
    for track, sharpness in ((1, 0.9), (1, 0.95), (2, 1.0)):
        guide.show([], [ear(LEFT, None, track, sharpness=sharpness)])
    assert guide.pictures[LEFT].ear.quality_parts.sharpness == 0.95


def test_saving_replaces_nothing_and_what_was_saved_stays_on_show(tmp_path):
    (tmp_path / "ANN-right.png").write_text("earlier")
    guide = Sitting()
    guide.show([head(80)], [ear(LEFT, size=0.8)], mirrored=True)
    with pytest.raises(OutputError, match="letter or a digit"):
        guide.save(tmp_path, "../")
    assert guide.has_unsaved and guide.save(tmp_path, "Ann") == [tmp_path / "Ann-2-left.png"]
    saved = cv2.imread(str(tmp_path / "Ann-2-left.png"))
    assert saved[0, 0, 0] > saved[0, -1, 0], "a mirrored source's picture is flipped back"
    guide.show([head(80)], [ear(LEFT)])
    assert np.array_equal(guide.pictures[LEFT].image, saved) and not guide.has_unsaved
    guide.show([head(-80)], [ear(RIGHT)])
    assert guide.has_unsaved and (tmp_path / "ANN-right.png").read_text() == "earlier"
