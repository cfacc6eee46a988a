"""Results and a draft from when the record had format 3, which is the first with landmarks."""

import shutil
from pathlib import Path

import pytest

import eartrack
from eartrack import TRAGUS
from eartrack.review.drafts import left_over_drafts
from eartrack.review.review import Review

DATA = Path(__file__).parent / "data"


@pytest.fixture(autouse=True)
def files(cli):
    shutil.copytree(DATA / "format3", ".", dirs_exist_ok=True)
    shutil.copy(DATA / "format1" / "clip.mp4", ".")


def test_its_landmarks_open_with_their_video_and_export_the_same(cli):
    assert eartrack.read_csv("clip.csv") == list(Review(Path("clip.mp4")).results.between(0, 8))
    assert cli("export", "clip.csv", "--csv", "again.csv", "--landmarks", "points.csv").code == 0
    assert Path("again.csv").read_bytes() == Path("clip.csv").read_bytes()
    assert Path("points.csv").read_bytes() == Path("clip.landmarks.csv").read_bytes()


def test_its_draft_is_restored(user_data):
    (user_data / "drafts").mkdir(parents=True)
    review = Review(Path("clip.mp4"))
    shutil.copy("clip.draft", user_data / f"drafts/{review.facts.fingerprint}-0.draft")
    review.restore(*next(left_over_drafts()))
    kept, swapped, drawn = next(review.results.between(6, 7)).ears
    left, right = eartrack.read_csv("clip.csv")[6].ears
    assert kept == left and drawn.landmarks is None
    assert swapped.landmarks[TRAGUS, 0] < right.landmarks[TRAGUS, 0] - 3
