"""Floors under the shipped models. The figures themselves are in docs/benchmarks.md."""

from collections import deque
from random import Random

import pytest

import eartrack
from benchmarks.common import score_clip, track
from benchmarks.sequences import accumulate, crossing, ears_in, identity_scores
from benchmarks.tracking import analyse
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label
from eartrack.sources.portrait import portrait
from eartrack.training.evaluation import Evaluation
from tests.media import EARS


def evaluated(shared, photos="awe", **settings):
    evaluation = Evaluation(eartrack.Settings(**settings))
    deque(evaluation.run(read_photos([shared / "data/test" / photos])), 0)
    return evaluation


def test_boxes_on_awe(shared):
    boxes = evaluated(shared).boxes
    assert boxes.f1 >= 0.955 and boxes.side_accuracy >= 0.99


def test_landmarks_on_ibug(shared):
    landmarks = evaluated(shared, "ibug").landmarks
    assert len(landmarks.errors) == 33 and landmarks.means()["landmark"] <= 0.046


@pytest.mark.parametrize(("model", "floor"), [("segnet", 0.89), ("ped-ced", 0.745)])
def test_masks_on_awe(shared, model, floor):
    assert evaluated(shared, masks=True, mask_model=model).pixels.means()["IoU"] >= floor


def test_the_webcam_clip(shared):
    clip = shared / "video/ears/webcam_moves.mp4"
    found = track(clip)
    tally = score_clip(clip, found)
    assert len(found) == 1337 and {ear.track_id for ears in found for ear in ears} == {1, 2}
    assert tally.recall >= 0.995 and tally.precision >= 0.985 and tally.side_accuracy >= 0.995


def test_identities_of_crossing_portraits():
    labels = [Label(box._replace(x=box.x - 120, y=box.y - 90), side) for side, box in EARS.items()]
    scene = crossing([(portrait()[90:370, 120:410].copy(), labels)] * 3, Random(0))
    assert identity_scores([accumulate(scene, ears_in(analyse(scene, live=False)))])["idf1"] >= 0.97


@pytest.mark.parametrize(
    ("clip", "people", "most_tracks"),
    [
        ("ears/classroom_walk_out.mp4", 7, 14),
        ("ears/face_then_none.mov", 1, 2),
        ("empty/cars_overhead.mp4", 0, 0),
    ],
)
def test_people_in_clips(shared, clip, people, most_tracks):
    results = list(eartrack.track(shared / "video" / clip))
    assert len({person.person_id for result in results for person in result.people}) == people
    assert people <= len({ear.track_id for result in results for ear in result.ears}) <= most_tracks
