"""People in the files: their tables, and their way through saving, opening and correcting."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import eartrack
from eartrack import Box, Ear, FrameResult, PlaceState, Side
from eartrack.formats.bouts import BoutSink
from eartrack.formats.csv_reader import load_csv
from eartrack.formats.record import SourceFacts
from eartrack.review import corrections
from eartrack.review.drafts import left_over_drafts
from eartrack.review.lanes import lanes_of
from eartrack.review.review import Review
from tests.media import encode, rows, true_box
from tests.test_people import without_ears

TABLES = ("people", "bouts", "summary", "person-summary")


@pytest.fixture(scope="module")
def turning_away(tmp_path_factory, pictures):
    """The left ear is hidden from frame 15 until 45."""
    images = [
        without_ears(p, i, [Side.LEFT]) if 15 <= i < 45 else p for i, p in enumerate(pictures)
    ]
    return encode(tmp_path_factory.mktemp("turning") / "clip.mp4", images)


@pytest.fixture
def tracked(cli, turning_away):
    shutil.copy(turning_away, "=clip.mp4")
    tables = (word for name in TABLES for word in (f"--{name}", f"{name}.csv"))
    code, out, _ = cli("track", "=clip.mp4", "--csv", "ears.csv", *tables, "--jsonl")
    assert code == 0
    return [json.loads(line) for line in out.splitlines()]


def test_the_tables_keep_their_contracts_and_agree(tracked):
    people, bouts, summary, (person,) = (rows(Path(f"{name}.csv")) for name in TABLES)
    assert ",".join(people[0]) == (
        "source,frame,time_s,person_id,name,head_x,head_y,head_width,head_height,yaw_deg,roll_deg,"
        "left_x,left_y,left_state,right_x,right_y,right_state"
    )
    assert ",".join(bouts[0]) == "source,person_id,name,side,track_id,start_s,end_s,duration_s"
    assert list(rows(Path("ears.csv"))[0])[-10:] == [
        *("wall_time", "person_id", "head_yaw_deg", "quality"),
        *("top_x", "top_y", "lobe_x", "lobe_y", "tragus_x", "tragus_y"),
    ]
    assert {row["source"] for row in (*people, *bouts, *summary, person)} == {"'=clip.mp4"}
    assert [row["left_state"][0] for row in people] == list("s" * 15 + "e" * 30 + "s" * 15)
    assert [line["people"][0]["left_x"] for line in tracked] == [float(r["left_x"]) for r in people]
    spans = [(row["side"], float(row["start_s"]), round(float(row["end_s"]), 3)) for row in bouts]
    assert sorted(spans) == [("left", 0, 0.5), ("left", 1.5, 2), ("right", 0, 2)]
    visible = {row["side"]: float(row["visible_s"]) for row in summary if row["person_id"] == "1"}
    assert visible == pytest.approx({"left": 1, "right": 2}, abs=1e-4)
    figures = [float(person[name]) for name in list(person)[-5:]]
    assert figures == pytest.approx([2, 1, 2, 2, 1], abs=1e-4)


def test_they_come_out_the_same_from_the_saved_csv(tracked, cli):
    tables = (word for name in TABLES for word in (f"--{name}", f"again/{name}.csv"))
    assert cli("export", "ears.csv", *tables).code == 0
    for name in TABLES:
        assert Path(f"again/{name}.csv").read_bytes() == Path(f"{name}.csv").read_bytes()
    assert cli("export", "ears.csv", "--bouts", "bouts.csv", "--overwrite").code == 0
    assert not list(Path().glob("*.bak"))


def test_each_source_keeps_its_own_people(cli, turning_away, clip):
    assert cli("track", clip, turning_away, "--csv", "both.csv").code == 0
    states = [
        eartrack.read_csv("both.csv", path)[30].people[0].left.state
        for path in (clip, turning_away)
    ]
    assert states == [PlaceState.SEEN, PlaceState.ESTIMATED]


def test_damaged_people_in_a_record_are_named(tracked, cli):
    record = Path("ears.csv.json")
    record.write_text(record.read_text().replace("[0,7,[1,", "[0,7,["))
    code, _, err = cli("export", "ears.csv", "--people", "again.csv")
    assert code == 1 and "ears.csv.json: its people are damaged" in err


def test_a_drawn_ear_joins_its_persons_track_and_all_survives_a_draft_and_saving(tracked):
    review, box = Review(Path("=clip.mp4"), load_csv(Path("ears.csv"))), true_box(Side.LEFT, 30)
    results = review.results
    left, right = lanes_of(results)
    number = corrections.track_to_draw_in(results, 30, Side.LEFT, box, [])
    assert [number] == left.tracks and len(left.in_view) == 60
    drawn = corrections.set_box(results.tracks, number, Side.LEFT, 30, box, results.people_in(30))
    review.correct(corrections.delete(drawn, right.tracks))
    review.close()

    reopened = Review(Path("=clip.mp4"))
    reopened.restore(*next(left_over_drafts(reopened.facts.fingerprint)))
    assert [lane.tracks for lane in lanes_of(reopened.results)] == [[number], []]
    list(reopened.save(Path("ears.csv")))
    saved = eartrack.read_csv("ears.csv")[30]
    (ear,), (person,) = saved.ears, saved.people
    assert (ear.person_id, ear.head_yaw_deg) == (1, person.yaw_deg)
    assert (person.left.state, person.right.state) == (PlaceState.SEEN, PlaceState.ESTIMATED)


def test_a_bout_spans_skipped_frames_but_not_a_lost_camera(tmp_path):
    sink, now = BoutSink(tmp_path / "bouts.csv"), datetime.now(UTC)
    sink.begin(SourceFacts(name="camera 0", width=9, height=9, rate=10))
    ears = (Ear(Box(0, 0, 5, 5), Side.LEFT, 1.0, 1, person_id=1),)
    for index, time_s in enumerate((0, 0.1, 0.2, 9, 9.1)):
        sink.write(FrameResult(index, time_s, () if index == 1 else ears, index == 1, now))
    sink.finish()
    spans = [(float(row["start_s"]), float(row["end_s"])) for row in rows(sink.path)]
    assert spans == [(0, 0.3), (9, 9.2)]
