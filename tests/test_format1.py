"""Files that eartrack 0.1.0 wrote still open and resume.

The models are tiny and untrained. Each checkpoint is round 1 of fine-tuning one on the "COCO with
masks" layout. The hashes and losses are those that 0.1.0 gave.
"""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings

import eartrack
from eartrack import Settings, Side
from eartrack.core.columns import COLUMNS
from eartrack.core.results import Ear
from eartrack.detection.config import ModelConfig
from eartrack.detection.detector import Detector
from eartrack.gui.preferences import Preferences
from eartrack.imaging.octaves import Octaves
from eartrack.networks.layers import SegNetConfig
from eartrack.networks.model_files import read_weights
from eartrack.review.drafts import left_over_drafts
from eartrack.review.review import Review
from eartrack.segmentation.segmenter import Segmenter
from tests.media import rows, true_box
from tests.test_training import lay_out

FILES = Path(__file__).parent / "data" / "format1"


def test_a_detector_opens_and_keeps_its_hash(pictures):
    detector = Detector(
        read_weights(FILES / "detector.safetensors", ModelConfig, "detector"), "cpu"
    )
    assert detector.model_hash.startswith("8afe72a06caa6f62")
    assert detector.detect(Octaves(pictures[0]), Settings(threshold=0))


def test_a_segnet_opens_and_keeps_its_hash(pictures):
    segmenter = Segmenter(read_weights(FILES / "segnet.safetensors", SegNetConfig, "SegNet"), "cpu")
    assert segmenter.model_hash.startswith("71ffe2c2efa9742f")
    found = [(Octaves(pictures[0]), [Ear(true_box(Side.LEFT, 0), Side.LEFT, 1)])]
    assert segmenter.refine(found, Settings())[0][0].mask.any()


@pytest.mark.parametrize(
    ("name", "architecture", "losses"),
    [("detector", "default", [2.958, 2.331, 2.083]), ("segnet", "segnet", [2.010])],
)
def test_a_checkpoint_resumes(name, architecture, losses, cli, pictures, tmp_path):
    shutil.copy(FILES / f"{name}.safetensors", tmp_path)
    shutil.copy(FILES / f"{name}-checkpoint.safetensors", tmp_path / "mine.checkpoint")
    folder = lay_out("COCO with masks", tmp_path / "set", pictures)
    plan = (
        "--from",
        f"{name}.safetensors",
        "--architecture",
        architecture,
        "--rounds",
        2,
        "--steps",
        2,
    )
    code, _, err = cli("train", folder, *plan, "--validation", 0, "--out", "mine", "--resume")
    assert code == 0 and "Round 1" not in err
    reported = err.split("Round 2 of 2: loss ")[1].splitlines()[0].split(",")
    assert [float(loss) for loss in reported] == pytest.approx(losses, rel=0.1)


def test_a_corrected_csv_opens_whole_stays_protected_and_exports_the_same(cli):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)
    review = Review(Path("clip.mp4"))
    assert review.own_csv == Path("clip.csv") and review.facts.settings.threshold == 0.15
    results = eartrack.read_csv("clip.csv")
    assert results == list(review.results.between(0, 8))
    marks = [(r.index, e.track_id, e.drawn) for r in results for e in r.ears if e.corrected]
    assert marks == [(2, 3, True), (4, 1, False)]
    assert "holds corrections" in cli("track", "clip.mp4", "--csv", "clip.csv", "--overwrite").err
    assert cli("export", "clip.csv", "--csv", "again.csv").code == 0
    empty = dict.fromkeys(COLUMNS, "")
    assert rows(Path("again.csv")) == [empty | row for row in rows(Path("clip.csv"))]


def test_its_results_give_bouts_but_no_table_of_people_that_would_pass_for_empty(cli):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)
    assert cli("export", "clip.csv", "--bouts", "bouts.csv").code == 0
    assert {row["track_id"] for row in rows(Path("bouts.csv"))} == {"1", "2", "3"}
    code, _, err = cli("export", "clip.csv", "--people", "people.csv")
    assert code == 1 and "analyse it again" in err and not list(Path().glob("people*"))


def test_an_archive_counts_as_done_until_it_is_overwritten(cli):
    shutil.copy(FILES / "clip.mp4", ".")
    Path("out").mkdir()
    for suffix in ("", ".json"):
        text = (FILES / f"clip.csv{suffix}").read_text()
        Path(f"out/clip.mp4.csv{suffix}").write_text(text)
    before = Path("out/clip.mp4.csv").read_bytes()
    code, _, err = cli("track", "clip.mp4", "--out-dir", "out")
    assert code == 0 and "already done" in err and Path("out/clip.mp4.csv").read_bytes() == before


def test_the_windows_settings_are_kept(tmp_path):
    file = str(shutil.copy(FILES / "window.ini", tmp_path))
    kept = Preferences(QSettings(file, QSettings.Format.IniFormat))
    assert (kept.settings.threshold, kept.settings.masks) == (0.4, True)
    assert (kept.remembered.theme, kept.remembered.trails) == ("dark", True)


def test_a_draft_of_corrections_is_restored(user_data):
    (user_data / "drafts").mkdir(parents=True)
    review = Review(FILES / "clip.mp4")
    shutil.copy(FILES / "clip.draft", user_data / f"drafts/{review.facts.fingerprint}-0.draft")
    review.restore(*next(left_over_drafts(review.facts.fingerprint)))
    assert {n: len(track.rows) for n, track in review.results.tracks.items()} == {1: 8, 3: 1, 9: 3}
