"""Heads first, on scenes made from the demo's portrait."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eartrack
from eartrack import Box, PlaceState, Settings, Side, State
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.stills import analyse_still
from eartrack.core.heads import Head, wrapped
from eartrack.core.results import Stance
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.stances import Slot
from eartrack.sources.base import Frame
from eartrack.sources.portrait import portrait
from tests.media import EARS, RATE, true_box

BOTH = pytest.mark.parametrize("live", [False, True], ids=["file", "live"])
HEAD = portrait()[30:390, 105:425]


def head(scale=0.45, stranger=False):
    """The stranger is the mirror image, with a dark cap and a pale backdrop."""
    image = HEAD
    if stranger:
        image = HEAD[:, ::-1].copy()
        image[:115] = np.minimum(image[:115], (60, 50, 50))
        outside = np.ones(image.shape[:2], np.uint8)
        cv2.ellipse(outside, (158, 175), (125, 170), 0, 0, 360, 0, -1)
        image[outside > 0] = (190, 225, 215)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def scene(*placed, size=(360, 640)):
    """Later pictures lie in front. Each comes with its top-left corner."""
    image = np.repeat(np.linspace(40, 160, size[1], dtype=np.uint8)[None, :, None], 3, 2)
    image = np.repeat(image, size[0], 0)
    for picture, x, y in placed:
        image[y : y + len(picture), x : x + picture.shape[1]] = picture
    return image


def analysed(models, images, live=False, rate=RATE, **settings):
    analyser, settings = Analyser(models, *images[0].shape[1::-1], live=live), Settings(**settings)
    frames = (Frame(index, index / rate, image) for index, image in enumerate(images))
    results = [result for frame in frames for result in analyser.update(frame, settings)]
    return results + list(analyser.finish(settings))


def left_to_right(result):
    return [each.person_id for each in sorted(result.people, key=lambda each: each.head.x)]


def numbers(results):
    return {(ear.person_id, ear.track_id, ear.side) for result in results for ear in result.ears}


def without_ears(picture, index, sides=Side, length=120):
    covered = picture.copy()
    for side in sides:
        x, y = true_box(side, index).centre
        cv2.ellipse(covered, ((x, y), (40, length), 0), (30, 25, 25), -1)
    return covered


@pytest.mark.parametrize("roll", [0, 40, 90, 135, 180, -100])
def test_a_head_at_any_roll_has_both_ears_on_their_own_sides(roll, models):
    matrix = cv2.getRotationMatrix2D((265, 220), -roll, 0.6)
    result = analyse_still(
        cv2.warpAffine(portrait(), matrix, (530, 440)), models, Settings(masks=True)
    )
    (person,) = result.people
    assert abs(wrapped(person.roll_deg - roll)) < 15 and abs(person.yaw_deg) < 20
    assert sorted(ear.side for ear in result.ears) == list(Side)
    for ear in result.ears:
        assert math.dist(ear.box.centre, matrix @ (*EARS[ear.side].centre, 1)) < 10
        assert (ear.person_id, ear.head_yaw_deg) == (1, person.yaw_deg)
        assert getattr(person, ear.side) == (*ear.box.centre, PlaceState.SEEN)
        assert abs(wrapped(2 * (ear.tilt_deg - roll))) < 50 and 350 < ear.mask_area < 900


@pytest.mark.parametrize("side", Side)
def test_a_close_up_has_no_person_and_upside_down_never_the_wrong_side(side):
    close_up = cv2.resize(
        portrait()[Box.around(*EARS[side].centre, 90, 130).slices], None, fx=3, fy=3
    )
    assert [(ear.side, ear.person_id) for ear in eartrack.detect(close_up)] == [(side, None)]
    assert {ear.side for ear in eartrack.detect(close_up[::-1, ::-1])} <= {side}


def test_a_mirrored_source_gives_the_persons_own_sides_and_places(models, pictures):
    image = without_ears(pictures[0], 0, [Side.LEFT])
    plain = analyse_still(image, models, Settings())
    mirrored = analyse_still(image[:, ::-1].copy(), models, Settings(mirrored=True))
    assert [ear.side for ear in mirrored.ears] == [ear.side for ear in plain.ears] == [Side.RIGHT]
    assert mirrored.people[0].yaw_deg == pytest.approx(plain.people[0].yaw_deg, abs=5)
    assert 320 - mirrored.people[0].left.x == pytest.approx(plain.people[0].left.x, abs=9)


@BOTH
def test_a_hidden_ear_has_no_row_but_an_estimated_place_and_keeps_its_number(
    live, models, pictures
):
    """The short cover leaves a tuft of hair, which passes for a faint ear in a still."""
    images = [
        without_ears(pictures[i % 60], i, length=84) if 15 <= i < 105 else pictures[i % 60]
        for i in range(120)
    ]
    results = analysed(models, images, live)
    assert len(numbers(results)) == 2 and len(results[-1].ears) == 2
    for result in results[20:105]:
        (person,) = result.people
        assert person.person_id == 1 and not result.ears
        for side in Side:
            x, y, state = getattr(person, side)
            assert state is PlaceState.ESTIMATED
            assert math.dist((x, y), true_box(side, result.index).centre) < true_box(side).size / 2


@BOTH
def test_a_head_that_waits_behind_another_for_three_seconds_keeps_its_number(live, models):
    path = np.interp(range(150), (0, 30, 120, 149), (20, 240, 240, 460)).astype(int)
    images = [scene((head(), x, 100), (head(0.6, stranger=True), 216, 70)) for x in path]
    results = analysed(models, images, live)
    rear, front = left_to_right(results[4])
    assert left_to_right(results[75]) == [front] and left_to_right(results[-1]) == [front, rear]
    assert len(numbers(results)) == 4


@BOTH
@pytest.mark.parametrize(
    "spoilt",
    [
        lambda image: [image * 0] * 3,
        lambda image: [image * 0 + 255],
        lambda image: [cv2.add(image, (110,) * 3)],
    ],
    ids=["black frames", "a white frame", "a flash"],
)
def test_nobody_is_renumbered_by(spoilt, live, models):
    image = scene((head(), 60, 100), (head(stranger=True), 400, 100))
    results = analysed(models, [image] * 10 + spoilt(image) + [image] * 15, live)
    assert numbers(results) == numbers(results[-1:]) and len(numbers(results)) == 4


@BOTH
def test_when_one_tile_changes_person_only_that_one_is_new(live, models):
    others = [(head(), 20, 10), (head(), 240, 190)]
    backdrop = np.full((180, 220, 3), (190, 225, 215), np.uint8)
    before = scene(*others, (head(), 460, 10))
    after = scene(*others, (backdrop, 420, 0), (head(stranger=True), 460, 10))
    results = analysed(models, [before] * 14 + [after] * 24, live)
    *kept, old = left_to_right(results[10])
    assert left_to_right(results[-1]) == [*kept, 4]
    assert not [ear for result in results[14:] for ear in result.ears if ear.person_id == old]
    assert live or [len(result.ears) for result in results] == [6] * 38


def test_a_stranger_who_enters_where_someone_left_is_someone_else(models):
    def walking(picture, path):
        return [scene((picture, x, 100), size=(360, 900))[:, :640].copy() for x in path]

    leaving = walking(head(), [*[400] * 5, *range(400, 700, 12)])
    results = analysed(models, leaving + walking(head(stranger=True), range(700, 300, -12)))
    assert (left_to_right(results[0]), left_to_right(results[-1])) == ([1], [2])


def test_a_quick_walker_last_seen_short_of_the_edge_has_left(models):
    """So someone of the same look, who comes two seconds later, is not taken for them."""
    leaving = [scene((head(), x, 100)) for x in (*[250] * 6, *range(250, 491, 40))]
    results = analysed(models, leaving + [scene()] * 20 + leaving[:6], rate=10)
    assert (left_to_right(results[0]), left_to_right(results[-1])) == ([1], [2])


def test_unrelated_photos_each_get_their_ears_and_no_invented_boxes(models):
    random, images = np.random.default_rng(0), []
    for index in range(9):
        image = cv2.resize(random.integers(0, 255, (4, 6, 3), np.uint8), (640, 360))
        if index % 2 == 0:
            image[100:262, 200:344] = head(stranger=index % 4 == 2)
        images.append(image)
    results = analysed(models, images, rate=25)
    assert [len(result.ears) for result in results] == [2, 0] * 4 + [2]
    assert all(ear.state is State.DETECTED for result in results for ear in result.ears)


@BOTH
@pytest.mark.parametrize(("rate", "count"), [(30, 4), (25, 3), (10, 1), (1, 1)])
@pytest.mark.parametrize("start", [13, 14, 15])
def test_ears_that_show_for_a_moment_are_found(start, rate, count, live, models, pictures):
    if live and count > 1:
        count += 2  # Live, an ear can't be followed back, so it shows once it is confirmed.
    shown = range(start, start + count)
    hidden = without_ears(pictures[0], 0)
    results = analysed(
        models, [pictures[0] if i in shown else hidden for i in range(24)], live, rate
    )
    seen = [result.index for result in results if sum(ear.seen for ear in result.ears) == 2]
    assert set(seen) <= set(shown) and seen and (live or seen == list(shown))


def test_a_small_head_that_shows_for_a_moment_in_4k_has_its_24_px_ears_found(models):
    empty = scene(size=(2160, 3840))
    with_head = scene((head(0.3), 3000, 1500), size=(2160, 3840))
    results = analysed(models, [empty] * 6 + [with_head] * 4 + [empty] * 3)
    assert [len(result.ears) for result in results] == [0] * 6 + [2] * 4 + [0] * 3


def test_stills_number_their_people_from_left_to_right(cli):
    cv2.imwrite("two.png", scene((head(), 400, 100), (head(stranger=True), 60, 100)))
    assert cli("detect", "two.png", "--csv", "ears.csv", "--people", "people.csv").code == 0
    (result,) = eartrack.read_csv("ears.csv")
    assert left_to_right(result) == [1, 2]
    assert (
        sorted((ear.person_id, ear.box.x > 320) for ear in result.ears)
        == [(1, False)] * 2 + [(2, True)] * 2
    )
    assert cli("export", "ears.csv", "--people", "again.csv").code == 0
    assert Path("again.csv").read_bytes() == Path("people.csv").read_bytes()


def test_the_papers_model_gets_people_too(pictures):
    ears = eartrack.detect(pictures[0], Settings(model="paper"))
    assert ears and {ear.person_id for ear in ears} == {1}


@given(st.floats(-180, 180), st.floats(-180, 180), st.booleans(), st.sampled_from(Side))
def test_an_ears_usual_place_fits_its_head_and_a_mirror_reverses_it(roll, yaw, mirrored, side):
    pose = Head(Box(100, 50, 80, 100), roll, yaw, mirrored=mirrored)
    across, down = pose.usual_offset(side)
    assert pose.misfit(side, pose.point_at((across, down))) == pytest.approx(0, abs=1e-6)
    assert pose._replace(yaw_deg=-yaw).usual_offset(side.opposite) == pytest.approx((-across, down))


@given(st.sampled_from(range(0, 360, 45)), st.sampled_from([1, 1.6]), st.floats(-500, 500))
def test_a_box_comes_back_from_any_stance(turn, stretch, x):
    slot, box = Slot(Octaves(HEAD), Stance(turn, stretch)), Box(x, 20, 22, 40)
    assert slot.box_from_picture(slot.box_in_picture(box)) == pytest.approx(box, abs=1e-6)
