"""A CSV and a record of format 2, which is the first with people, still open whole."""

import shutil
from pathlib import Path

import eartrack
from eartrack import PlaceState
from eartrack.review.review import Review
from tests.media import rows

DATA = Path(__file__).parent / "data"


def test_its_people_open_with_their_video_and_export_the_same(cli):
    shutil.copytree(DATA / "format2", ".", dirs_exist_ok=True)
    shutil.copy(DATA / "format1" / "clip.mp4", ".")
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
