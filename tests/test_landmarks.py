"""Landmarks and quality, in stills and in video, and learning them from labels."""

import json
from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eartrack
from eartrack import Box, Ear, FrameResult, QualityParts, Settings, Side
from eartrack.core.results import LOBE, TOP, TRAGUS
from eartrack.formats.datasets import read_photos
from eartrack.imaging.octaves import Octaves
from eartrack.landmarks.config import LANDMARK_MODEL
from eartrack.landmarks.steadier import LandmarkSteadier
from eartrack.sources.portrait import portrait
from eartrack.training.corpus import Corpus
from eartrack.training.landmark_sampling import LandmarkSampler
from tests.media import offset


@pytest.fixture(scope="module")
def face():
    return portrait()[40:480, 50:490].copy()


@pytest.fixture(scope="module")
def ears(face):
    return {ear.side: ear for ear in eartrack.detect(face)}


def test_the_named_points_lie_where_their_names_say(ears):
    for side, outwards in ((Side.LEFT, 1), (Side.RIGHT, -1)):
        ear = ears[side]
        x, y = ((ear.landmarks - ear.box.centre) / ear.box.height).T
        assert y[TOP] < -0.35 and y[LOBE] > 0.35 and abs(y[TRAGUS]) < 0.25
        assert outwards * x[TRAGUS] < 0 < outwards * x[8] and np.abs([x, y]).max() < 0.65
        assert 0 < outwards * ear.tilt_deg < 30 and 0 < ear.quality <= min(ear.quality_parts) <= 1


@pytest.mark.parametrize("degrees", [20, 45, 90, 180, 235])
def test_landmarks_turn_with_the_head(degrees, face, ears):
    matrix = cv2.getRotationMatrix2D((220, 220), degrees, 1)
    turned = eartrack.detect(cv2.warpAffine(face, matrix, (440, 440)))
    assert turned
    for ear in turned:
        expected = cv2.transform(ears[ear.side].landmarks[None], matrix)[0]
        assert np.hypot(*(ear.landmarks - expected).T).mean() < 0.05 * ears[ear.side].box.height


def test_a_mirror_image_gives_mirrored_landmarks(face, ears):
    for ear in eartrack.detect(face[:, ::-1], Settings(mirrored=True)):
        expected = ears[ear.side].landmarks * (-1, 1) + (440, 0)
        assert np.abs(ear.landmarks - expected).max() < 0.05 * ear.box.height


@pytest.mark.parametrize(
    ("part", "spoil"),
    [
        ("sharpness", lambda image: cv2.GaussianBlur(image, (0, 0), 3)),
        ("sharpness", lambda image: cv2.blur(image, (1, 13))),
        ("sharpness", lambda image: cv2.add(cv2.GaussianBlur(image, (0, 0), 3), NOISE, dtype=0)),
        ("exposure", lambda image: image // 5),
        ("exposure", lambda image: cv2.add(image, (170,) * 3)),
        ("uncovered", lambda image: cv2.rectangle(image.copy(), (0, 0), (440, 175), (30,) * 3, -1)),
        ("uncovered", lambda image: image[:190]),
    ],
)
def test_a_spoilt_picture_ranks_lower_and_says_why(part, spoil, face, ears, models):
    ear = ears[Side.LEFT]
    (spoilt,) = models.landmarker.mark([(Octaves(spoil(face)), ear)])
    assert spoilt.quality < ear.quality
    assert getattr(spoilt.quality_parts, part) < 0.85 * getattr(ear.quality_parts, part)


NOISE = np.random.default_rng(0).normal(0, 12, (440, 440, 3))


@pytest.mark.parametrize("live", [False, True])
def test_every_row_of_a_video_has_landmarks_that_keep_up(live, clip, pictures):
    tracker = eartrack.Tracker()
    updates = (tracker.update(picture, index / 30) for index, picture in enumerate(pictures))
    results = list(updates if live else eartrack.track(clip))
    assert [result.index for result in results] == list(range(60))
    for side in Side:
        rows = [(r.index, ear) for r in results for ear in r.ears if ear.side is side]
        lobes = np.array([ear.landmarks[LOBE] - offset(index) for index, ear in rows])
        assert len(rows) > 55 and all(0 < ear.quality < 1 for _, ear in rows if ear.score)
        assert np.hypot(*(lobes - lobes.mean(axis=0)).T).mean() < 0.02 * rows[0][1].box.height


@given(st.lists(st.sampled_from("mmsp-"), min_size=1, max_size=70), st.booleans())
def test_any_run_of_measured_seen_predicted_and_absent_ears_moves_with_its_box(kinds, live):
    shape, steadier = np.random.default_rng(0).normal(0, 9, (55, 2)), LandmarkSteadier(live=live)
    results, before = [], "-"
    for index, kind in enumerate(kinds):
        kind = before = "m" if before == "-" and kind != "-" else kind
        ear = Ear(Box(9.0 * index, 5, 20, 40), Side.LEFT, None if kind == "p" else 0.9, 1)
        if kind == "m":
            parts = QualityParts(1, 1, 1, 1, 0.5)
            ear = replace(ear, landmarks=shape + ear.box.centre, quality_parts=parts)
        released = steadier.update(FrameResult(index, index / 30, (ear,) * (kind != "-")), 0.5)
        assert len(released) == 1 or not live
        results += released
    results += steadier.finish()
    assert [result.index for result in results] == list(range(len(kinds)))
    for ear in (ear for result in results for ear in result.ears):
        assert ear.landmarks == pytest.approx(shape + ear.box.centre, abs=0.1)
        assert ear.quality == (pytest.approx(0.5) if ear.score else None)


def test_a_frame_that_was_not_measured_never_has_the_best_quality():
    steadier, plain = LandmarkSteadier(live=False), Ear(Box(0, 0, 20, 40), Side.LEFT, 0.9, 1)
    first, last = (
        replace(plain, landmarks=np.zeros((55, 2)), quality_parts=QualityParts(*parts))
        for parts in ((1, 1, 1, 0.2, 1), (0.1, 1, 1, 1, 1))
    )
    frames = (FrameResult(n, n / 30, (ear,)) for n, ear in enumerate((first, plain, plain, last)))
    qualities = [r.ears[0].quality for frame in frames for r in steadier.update(frame, 0.5)]
    assert qualities == sorted(qualities, reverse=True) and len(qualities) == 4


def write_set(folder, layout, face, ears):
    """The first point of each ear is left unlabelled."""
    (folder / "images").mkdir(parents=True)
    cv2.imwrite(str(folder / "images/a.png"), face)
    points = [np.column_stack([e.landmarks, [0] + [2] * 54]) for e in ears.values()]
    if layout == "yolo":
        (folder / "data.yaml").write_text("names: [ear]\nkpt_shape: [55, 3]")
        boxes = [np.divide((*e.box.centre, *e.box[2:]), 440) for e in ears.values()]
        rows = [(0, *b, *(p / (440, 440, 1)).ravel()) for b, p in zip(boxes, points, strict=True)]
        np.savetxt(folder / "images/a.txt", rows, "%g")
        return folder
    boxes = [{"image_id": 1, "category_id": 1, "bbox": ear.box} for ear in ears.values()]
    marked = [b | {"keypoints": p.ravel().tolist()} for b, p in zip(boxes, points, strict=True)]
    files = (
        {"instances_a": boxes, "person_keypoints_a": marked} if layout == "apart" else {"a": marked}
    )
    (folder / "annotations").mkdir()
    for name, annotations in files.items():
        coco = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations}
        coco["categories"] = [{"id": 1, "name": "ear"}]
        (folder / f"annotations/{name}.json").write_text(json.dumps(coco))
    return folder


@pytest.mark.parametrize("layout", ["coco", "apart", "yolo"])
def test_keypoints_are_read_and_shown_to_the_network_as_left_ears(layout, face, ears, tmp_path):
    (photo,) = read_photos([write_set(tmp_path / "set", layout, face, ears)])
    for label, ear in zip(photo.labels, ears.values(), strict=True):
        assert np.isnan(label.landmarks[0]).all()
        assert label.landmarks[1:] == pytest.approx(ear.landmarks[1:], abs=0.01)
    points = LandmarkSampler(Corpus([photo]), LANDMARK_MODEL.points).batch(32, Random(0)).points
    assert (points[:, 9, 0] > points[:, TRAGUS, 0]).mean() > 0.9


def test_the_commands_fine_tune_and_measure_landmarks(cli, face, ears, tmp_path):
    shifted = {side: replace(ear, landmarks=ear.landmarks + 2) for side, ear in ears.items()}
    folder = write_set(tmp_path / "set", "coco", face, shifted)
    brief = "--rounds", 1, "--steps", 2, "--validation", 0
    assert cli("train", folder, "--from", "landmarks", "--out", "mine", *brief).code == 0
    shipped, mine = (cli("evaluate", folder, *more) for more in ((), ("--landmark-model", "mine")))
    expected = np.mean([8**0.5 / np.hypot(*ear.box[2:]) for ear in ears.values()])
    assert float(shipped.out.split()[-1]) == pytest.approx(expected, abs=0.003)
    assert "tragus error" in mine.out and mine.out != shipped.out
    wrong = cli("evaluate", folder, "--landmark-model", "heads")
    assert wrong.code and "not an eartrack landmark network" in wrong.err
