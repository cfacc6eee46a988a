"""Results and a draft from when the record had format 2, with people but no landmarks."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import eartrack
from eartrack import PlaceState, Settings, Side
from eartrack.core.errors import ResultsError
from eartrack.core.outputs import LANDMARK_TABLE, Outputs
from eartrack.review.drafts import left_over_drafts
from eartrack.review.review import Review
from eartrack.runs.archive import Ending, Job, run_job
from eartrack.sources.base import WHOLE
from tests.media import rows

DATA = Path(__file__).parent / "data"


@pytest.fixture(autouse=True)
def files(cli):
    shutil.copytree(DATA / "format2", ".", dirs_exist_ok=True)
    shutil.copy(DATA / "format1" / "clip.mp4", ".")


def test_its_people_open_with_their_video_and_export_the_same(cli):
    results = eartrack.read_csv("clip.csv")
    assert results == list(Review(Path("clip.mp4")).results.between(0, 8))
    for result in results:
        (person,) = result.people
        assert [ear.person_id for ear in result.ears] == [person.person_id] * 2
        assert person.left.state is person.right.state is PlaceState.SEEN
    assert cli("export", "clip.csv", "--csv", "again.csv").code == 0
    assert all(
        old.items() <= new.items()
        for old, new in zip(rows(Path("clip.csv")), rows(Path("again.csv")), strict=True)
    )
    assert eartrack.read_csv("again.csv") == results


def test_its_draft_is_restored(user_data):
    (user_data / "drafts").mkdir(parents=True)
    review = Review(Path("clip.mp4"))
    shutil.copy("clip.draft", user_data / f"drafts/{review.facts.fingerprint}-0.draft")
    review.restore(*next(left_over_drafts()))
    result = next(review.results.between(6, 7))
    assert [(ear.track_id, ear.side) for ear in result.ears] == [(n, Side.LEFT) for n in (1, 2, 9)]
    assert result.ears[0] == eartrack.read_csv("clip.csv")[6].ears[0] and len(result.people) == 1


def test_it_gives_its_sharpest_crops_but_no_best_ones_that_would_pass_for_none(cli):
    assert cli("export", "clip.csv", "--crops", "sharp", "--sharpest").code == 0
    assert len(list(Path("sharp").rglob("*.png"))) == 2
    code, _, err = cli("export", "clip.csv", "--crops", "best", "--best", 2)
    assert code == 1 and "analyse it again" in err and not Path("best").exists()


def test_an_archive_counts_as_done_until_it_is_overwritten(models):
    stem, before = Path("clip"), Path("clip.csv").read_bytes()
    plain = Job(Path("clip.mp4"), stem, Outputs(), models, Settings(), WHOLE, overwrite=False)
    more = replace(plain, also=Outputs({LANDMARK_TABLE: LANDMARK_TABLE.path_for(stem)}))
    with pytest.raises(ResultsError, match="analyse it again"):
        run_job(more)
    assert run_job(plain).ending is Ending.SKIPPED and Path("clip.csv").read_bytes() == before
    assert run_job(replace(more, overwrite=True)).ending is Ending.DONE
    assert len(rows(Path("clip.landmarks.csv"))) == 16


def test_an_archive_never_replaces_its_corrections(models):
    Path("clip.csv").write_bytes(edited := Path("clip.csv").read_bytes().replace(b"214.28", b"210"))
    job = Job(Path("clip.mp4"), Path("clip"), Outputs(), models, Settings(), WHOLE, overwrite=True)
    assert run_job(job).ending is Ending.SKIPPED and Path("clip.csv").read_bytes() == edited
