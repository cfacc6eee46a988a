import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pytest

import eartrack
from eartrack.core.errors import DatasetError
from eartrack.core.results import Box
from eartrack.detection.config import HEADS
from eartrack.detection.head_outputs import angles_of, sightings_from, turned_places, unmirrored
from eartrack.sources.portrait import portrait
from eartrack.training.corpus import Corpus
from eartrack.training.head_photos import read_head_photos
from eartrack.training.head_sampling import HeadSampler
from eartrack.training.mining import FalseAlarms
from eartrack.training.recipes import prepare
from eartrack.training.sampling import Tolerance
from eartrack.training.trainer import Plan

HEAD = Box(150, 20, 220, 315)
"""In the portrait, with its cap."""


def write_set(folder, name="heads.json", annotations=None, category="head"):
    (folder / "images").mkdir(parents=True)
    cv2.imwrite(str(folder / "images/a.jpg"), portrait())
    head = {"image_id": 1, "category_id": 1, "bbox": HEAD, "yaw": 10}
    coco = {
        "images": [{"id": 1, "file_name": "images/a.jpg"}],
        "categories": [{"id": 1, "name": category}],
        "annotations": [head] if annotations is None else annotations,
    }
    (folder / name).write_text(json.dumps(coco))
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path / "set")


def test_only_sets_with_heads_or_with_nothing_are_read(tmp_path):
    write_set(tmp_path / "people")
    write_set(tmp_path / "rooms", "annotations.json", [])
    write_set(tmp_path / "ears", "annotations.json", category="ear")
    people, rooms = read_head_photos([tmp_path])
    assert (people.labels[0].box, people.labels[0].yaw_deg) == (HEAD, 10)
    assert (rooms.folder.name, rooms.labels) == ("rooms", ())
    with pytest.raises(DatasetError, match=r"no heads\.json"):
        read_head_photos([tmp_path / "ears"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")
def test_a_run_resumed_with_workers_equals_an_unbroken_one_without(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("eartrack.training.head_trainer.BATCH_SIZE", 32)
    whole, resumed = (prepare(Plan("heads", 3, 2), read_head_photos([folder]), "cpu") for _ in "ab")
    for _ in range(2):
        whole.run_round(lambda: None)
    (tmp_path / "checkpoint").write_bytes(whole.checkpoint())
    resumed.resume(tmp_path / "checkpoint")
    resumed.workers, halfway = 1, whole.model.weights().digest()
    for run in (whole, resumed):
        run.run_round(lambda: None)
    assert resumed.model.weights().digest() == whole.model.weights().digest() != halfway


def test_training_from_nothing_learns(folder, monkeypatch):
    monkeypatch.setattr("eartrack.training.head_trainer.BATCH_SIZE", 64)
    trainer = prepare(Plan("heads", rounds=2, steps=20), read_head_photos([folder]), "cpu")
    first, second = (trainer.run_round(lambda: None) for _ in range(2))
    assert all(after < 0.8 * before for before, after in zip(first, second, strict=True))


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_windows_targets_lead_back_to_its_head(mirrored, folder, monkeypatch):
    """The sampler and the detector must mean the same by every term, and turn the same way."""
    corpus, config, spots = Corpus(read_head_photos([folder])), HEADS.confirm, []
    sampler = HeadSampler(corpus, config, Tolerance(0.2, 1.3), FalseAlarms(), Random(0), 1)
    monkeypatch.setattr(sampler, "_pose", lambda: (2.0, -1 if mirrored else 1))
    monkeypatch.setattr(sampler, "_render", lambda spot, *_: spots.append(spot))
    outputs = np.array([(0, 0, *sampler.positive(*corpus.positives[0]).terms)])
    (spot,) = spots
    pose = np.array([(spot.x, spot.y, spot.size, spot.size, spot.angle)])
    ((_, axes),) = turned_places(pose, config)
    assert axes == pytest.approx(spot._replace(stretch=1).axes(config.object_px))
    seen = sightings_from(config, unmirrored(outputs) if mirrored else outputs, pose)
    assert seen.poses[0] == pytest.approx((*HEAD.centre, HEAD.width, HEAD.height, 0), abs=1e-6)
    assert np.degrees(angles_of(seen.yaws)) == pytest.approx([10])


def test_the_command_trains_and_reports_on_a_model_that_runs_without_torch(
    cli, folder, monkeypatch
):
    monkeypatch.setattr("eartrack.training.head_trainer.BATCH_SIZE", 32)
    held_out = write_set(folder / "more") / "heads.json"
    held_out.write_text(held_out.read_text().replace('"file_name"', '"person": 5, "file_name"'))
    plan = "--architecture", "heads", "--rounds", 1, "--steps", 2, "--validation", 0.5
    code, out, err = cli("train", folder, *plan, "--out", "mine.safetensors")
    assert code == 0 and "1 held out" in err and "head recall" in out
    script = """
import sys, numpy
from eartrack.core.results import Box
from eartrack.detection.heads import Head, load_head_detector
from eartrack.imaging.octaves import Octaves
detector = load_head_detector("mine.safetensors", 1)
picture = Octaves(numpy.zeros((99, 99, 3), numpy.uint8))
assert detector.find(picture, threshold=1) == detector.follow(picture, []) == []
assert len(detector.follow(picture, [Head(Box(9, 9, 60, 70), 0, 0, 1)] * 2)) == 2
assert "torch" not in sys.modules
"""
    source = {**os.environ, "PYTHONPATH": str(Path(eartrack.__file__).parents[1])}
    assert subprocess.run([sys.executable, "-c", script], env=source).returncode == 0
