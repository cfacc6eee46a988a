"""The networks are spared what has not changed, and must still notice what has."""

import cv2
import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from eartrack import Box, Side, State
from eartrack.analysis.scenes import ChangeFinder, any_change, arrivals, cells_in
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.patches import Stillness
from eartrack.tracking.motion import Motion
from tests.media import true_box
from tests.test_people import BOTH, analysed, head, scene, without_ears

FRAME = Box(0, 0, 640, 360)


def clutter(left, seed=0):
    """Blocks of colour, seen through a window that is this far from their left edge."""
    blocks = np.random.default_rng(seed).integers(0, 255, (9, 20, 3), np.uint8)
    return cv2.resize(blocks, (800, 360), interpolation=cv2.INTER_NEAREST)[:, left:][:, :640].copy()


@BOTH
@pytest.mark.parametrize("covered", [9, 10, 11])
def test_a_row_is_detected_only_if_its_ear_shows_in_that_very_frame(
    covered, live, models, pictures
):
    images = [pictures[0]] * 16
    images[covered] = without_ears(pictures[0], 0, [Side.LEFT])
    results = analysed(models, images, live)[4:]
    states = {(r.index, ear.side): ear.state for r in results for ear in r.ears}
    assert len(states) == 2 * len(results)
    assert [at for at, state in states.items() if state is State.PREDICTED] == [
        (covered, Side.LEFT)
    ]


@pytest.mark.parametrize("start", [13, 15])
def test_a_head_that_shows_for_a_moment_is_found_while_the_camera_pans(start, models):
    images, shown = [clutter(2 * index) for index in range(24)], range(start, start + 4)
    for index in shown:
        images[index][100:262, 300:444] = head()
    assert [result.index for result in analysed(models, images) if result.ears] == list(shown)


@pytest.mark.parametrize("seed", range(5))
def test_a_small_shift_is_a_change_but_no_arrival(seed):
    def changed(differing, after):
        finder = ChangeFinder(differing)
        finder.changed(cells_in(clutter(0, seed), FRAME, 56), FRAME)
        return finder.changed(cells_in(after, FRAME, 56), FRAME)

    shifted = clutter(5, seed)
    assert changed(any_change, shifted) and not changed(arrivals, shifted)
    shifted[100:262, 300:444] = head()
    assert changed(arrivals, shifted).iou(Box(300, 100, 144, 162)) > 0.4


def test_a_place_is_still_under_noise_and_a_change_of_exposure_but_not_when_it_moves():
    image, stillness = scene((head(), 100, 100)), Stillness(0.975)
    assert not stillness.holds("head", Octaves(image))
    stillness.note("head", Octaves(image), Box(110, 110, 120, 140))
    noise = np.random.default_rng(0).normal(0, 3, image.shape)
    assert stillness.holds("head", Octaves((0.7 * image + noise).clip(0, 255).astype(np.uint8)))
    assert not stillness.holds("head", Octaves(scene((head(), 106, 100))))


def test_every_frame_has_a_mask_on_its_moving_ears(models, pictures):
    for result in analysed(models, pictures[:14], masks=True):
        assert len(result.ears) == 2
        for ear in result.ears:
            assert ear.raw_box.iou(true_box(ear.side, result.index)) > 0.6
            assert ear.mask.shape == ear.box.pixels[:1:-1] and ear.mask.mean() > 0.4


def test_the_smoother_gives_what_filterpys_does():
    random, motion = np.random.default_rng(0), Motion(Box(0, 0, 20, 40), 0)
    for time_s in np.cumsum(random.uniform(0.02, 0.2, 30)):
        motion.update(Box(*random.normal((90 * time_s, 0, 20, 40))), time_s, 0.5)
    moves, _, priors, states, covariances = map(np.array, zip(*motion._steps, strict=True))
    noises = priors - moves @ np.roll(covariances, 1, axis=0) @ moves.swapaxes(1, 2)
    expected, *_ = KalmanFilter(8, 4).rts_smoother(states, covariances, moves, noises)
    ours = [(*box.centre, box.width, box.height) for box in motion.smoothed()]
    assert np.allclose(ours, expected[:, :4])


def test_someone_who_is_covered_between_two_searches_of_a_still_scene_is_found_again(models):
    image, covered = scene((head(0.25), 300, 100)), scene()
    results = analysed(models, [image] * 3 + [covered] * 26 + [image] * 16)
    assert results[0].people and not results[20].people and results[-1].people
