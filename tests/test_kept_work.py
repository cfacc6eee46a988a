"""No analysis destroys a person's work, and further outputs are made from it."""

import json
import shutil
from collections import deque
from pathlib import Path

import cv2
import pytest

import eartrack
from eartrack.core.errors import OutputError
from eartrack.core.outputs import CSV, Outputs
from eartrack.formats.csv_reader import load_csv
from eartrack.review import corrections
from eartrack.review.review import Review
from tests.editing import DRAWN, correct, draw
from tests.media import encode, rows

EVERY_OUTPUT = ("csv", "summary", "coco", "mot", "video", "crops")


@pytest.fixture
def saved(cli, clip, pictures):
    shutil.copy(clip, "clip.mp4")
    assert cli("track", "clip.mp4", "--csv", "a.csv").code == 0
    return Path("a.csv")


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()}


def in_the_window(csv):
    correct(csv, "clip.mp4")


def by_deleting_only(csv):
    correct(csv, "clip.mp4", lambda tracks: corrections.delete(tracks, [1]))


def without_its_record(csv):
    in_the_window(csv)
    Path("a.csv.json").unlink()


def in_a_spreadsheet(csv):
    csv.write_text(csv.read_text().replace("left", "right"))


def as_unicode_text(csv):
    csv.write_text(csv.read_text(), "utf-16")


@pytest.mark.parametrize(
    "edit", [in_the_window, by_deleting_only, without_its_record, in_a_spreadsheet, as_unicode_text]
)
def test_no_command_replaces_corrections(edit, saved, cli, pictures):
    edit(saved)
    cv2.imwrite("face.png", pictures[0])
    before = contents(".")
    for command in (
        "track clip.mp4 --csv a.csv",
        "track clip.mp4 --summary a.csv",
        "detect face.png --csv a.csv",
        "demo --csv a.csv",
        *["track clip.mp4 --coco a.csv.json"] * (edit is not without_its_record),
    ):
        code, _, err = cli(*command.split(), "--overwrite")
        assert code == 1 and "holds corrections" in err, command
    assert contents(".") == before


def test_an_archive_makes_further_outputs_from_the_corrected_csv(cli, clip):
    command = ("track", shutil.copy(clip, "clip.mp4"), "--out-dir", "res")
    cli(*command, "--also", "summary")
    corrected = correct("res/clip.mp4.csv", "clip.mp4")
    assert cli(*command, "--also", "coco", "--also", "masks").code == 0
    assert len(json.loads(Path("res/clip.mp4.coco.json").read_text())["annotations"]) == 123
    assert rows(Path("res/clip.mp4.tracks.csv"))[-1]["track_id"] == "9"
    assert cv2.imread("res/clip.mp4.masks/000005.png")[DRAWN.slices].any()
    assert "1 already done" in cli(*command, "--also", "coco", "--overwrite").err
    code, _, err = cli(*command, "--threshold", 0.5, "--overwrite")
    assert code == 1 and "holds corrections" in err
    assert Path("res/clip.mp4.csv").read_bytes() == corrected


def test_exports_of_a_csv_equal_those_of_the_run_that_made_it(cli, clip, monkeypatch):
    def outputs(folder):
        return [word for name in EVERY_OUTPUT for word in (f"--{name}", f"{folder}/{name}")]

    shutil.copy(clip, "clip.mp4")
    lines = cli("track", "clip.mp4", *outputs("run"), "--jsonl").out
    monkeypatch.chdir("run")
    again = cli("export", "csv", *outputs("../again"), "--jsonl")
    assert (again.code, again.out) == (0, lines)
    ours, theirs = contents("."), contents("../again")
    videos = [len(each.pop(Path("video"))) for each in (ours, theirs)]
    assert ours == theirs and len(ours) == 125 and videos[0] == pytest.approx(videos[1], rel=0.02)


def test_exported_masks_match_those_of_the_analysis(cli, clip):
    cli("track", clip, "--csv", "a.csv", "--masks", "run", "--end", 0.3)
    assert cli("export", "a.csv", "--masks", "again", "--crops", "crops").code == 0
    ours, theirs = (cv2.imread(f"{folder}/000004.png") > 0 for folder in ("run", "again"))
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.85
    assert cv2.imread(str(next(Path("crops").rglob("*.png"))), cv2.IMREAD_UNCHANGED).shape[2] == 4


def test_a_drawn_ear_counts_as_seen_and_certain_and_is_marked(saved, cli):
    correct(saved, "clip.mp4")
    cli("export", saved, "--summary", "s.csv", "--coco", "c.json", "--mot", "m.txt", "--crops", "c")
    names = "track_id", "detected_frames", "coverage", "mean_score", "corrected_frames"
    assert [rows(Path("s.csv"))[-1][name] for name in names] == ["9", "3", "1.0", "", "3"]
    annotations = json.loads(Path("c.json").read_text())["annotations"]
    assert [(a["track_id"], a["score"]) for a in annotations if a["corrected"]] == [(9, 1)] * 3
    assert "6,9,11.00,21.00,15.00,30.00,1.0000,-1,-1,1" in Path("m.txt").read_text().split()
    assert len(list(Path("c").glob("track-009-left/*.png"))) == 3


def test_swapping_a_track_does_not_make_its_predictions_drawn(cli, pictures, tmp_path):
    hidden = [picture.copy() for picture in pictures[:30]]
    for picture in hidden[10:15]:
        picture[85:165] = 128
    cli("track", video := encode(tmp_path / "in.mp4", hidden), "--csv", "a.csv")

    def swap_and_place_one(tracks):
        tracks = corrections.swap_side(tracks, [1])
        return corrections.set_box(tracks, 1, tracks[1].side, 12, DRAWN)

    correct("a.csv", video, swap_and_place_one)
    ears = [(r.index, e) for r in eartrack.read_csv("a.csv") for e in r.ears if e.track_id == 1]
    assert [index for index, ear in ears if ear.score is None] == [10, 11, 12, 13, 14]
    assert [index for index, ear in ears if ear.drawn] == [12]


def test_corrections_beyond_undos_reach_still_count(saved):
    review = Review(Path("clip.mp4"), load_csv(saved))
    review.correct(corrections.delete(review.results.tracks, [1]))
    for frame in range(100):
        review.correct(draw(review.results.tracks, [frame % 60]))
    while review.can_undo:
        review.undo()
    deque(review.save(saved), 0)
    assert json.loads(Path("a.csv.json").read_text())["sources"][0]["corrected"]


def test_a_review_never_cuts_its_csv_down_or_saves_over_anothers_work(saved, models):
    ours = Review(Path("clip.mp4"), load_csv(saved))
    with pytest.raises(OutputError, match="would replace the input"):
        deque(ours.export(Outputs({CSV: saved}), range(5, 9), models, overwrite=True), 0)
    assert ours.own_csv == saved
    theirs = correct(saved, "clip.mp4")
    assert ours.own_csv is None
    with pytest.raises(OutputError, match="holds corrections"):
        deque(ours.save(saved, overwrite=True), 0)
    assert saved.read_bytes() == theirs


def test_export_finds_its_video_or_says_what_it_needs(saved, cli, pictures, tmp_path):
    Path("far").mkdir()
    Path("clip.mp4").rename("far/moved.mp4")
    assert cli("export", saved, "--mot", "m.txt", "--start", 1, "--end", 1.1).code == 0
    assert [line.split(",")[0] for line in Path("m.txt").read_text().split()[::2]] == [
        *("31", "32", "33")
    ]
    other = encode(tmp_path / "other.mp4", pictures[::-1])
    for arguments, cause in (
        (("--crops", "c"), "--source"),
        (("--crops", "c", "--source", other), "don't belong together"),
        (("--csv", saved, "--overwrite"), "would replace the input"),
        (("--video", "far/moved.mp4", "--source", "far/moved.mp4", "--overwrite"), "the input"),
        (("--mot", "n.txt", "--start", 9), "no frame"),
        ((), "name an output"),
    ):
        code, _, err = cli("export", saved, *arguments)
        assert code == 1 and cause in err
    assert cli("export", saved, "--crops", "c", "--source", "far/moved.mp4").code == 0


def test_several_sources_and_stills_are_read_and_exported(cli, clip, pictures):
    cv2.imwrite("face.png", pictures[0])
    cli("detect", "face.png", "--csv", "still.csv", "--coco", "still.json")
    cli("track", clip, shutil.copy(clip, "copy.mp4"), "--csv", "two.csv", "--coco", "two.json")
    for name in ("still", "two"):
        assert cli("export", f"{name}.csv", "--coco", "again.json", "--overwrite").code == 0
        assert Path("again.json").read_bytes() == Path(f"{name}.json").read_bytes()
    (still,) = eartrack.read_csv("still.csv")
    assert [ear.side for ear in still.ears] == [ear.side for ear in eartrack.detect("face.png")]
    assert [len(eartrack.read_csv("two.csv", name)) for name in (None, Path("copy.mp4"))] == [
        120,
        60,
    ]
    assert "single source" in cli("export", "two.csv", "--mot", "m.txt").err
    assert cli("export", "two.csv", "--mot", "m.txt", "--source", "copy.mp4").code == 0


def test_analysing_a_recording_again_keeps_its_wall_times(cli, camera):
    def wall_times(name):
        return {row["frame"]: row["wall_time"] for row in rows(Path(name))}

    assert cli("track", 0, "--record", "kept.mp4", "--end", 0.5).code == 0
    recorded = wall_times("kept.csv")
    for name in ("new.csv", "kept.csv"):
        assert cli("track", "kept.mp4", "--csv", name, "--overwrite").code == 0
        assert wall_times(name) == recorded and all(recorded.values())
    assert all(result.wall_time for result in eartrack.track("kept.mp4"))


@pytest.mark.parametrize(
    "command",
    [
        "track kept.mp4 --end 0.2 --csv",
        "track other.mp4 kept.mp4 --end 0.2 --csv",
        "track other.mp4 --end 0.2 --summary",
    ],
)
def test_wall_times_outlive_whatever_replaces_a_recordings_csv(command, cli, camera, clip):
    shutil.copy(clip, "other.mp4")
    for _ in range(2):
        cli("track", 0, "--record", "kept.mp4", "--end", 0.5, "--overwrite")
    recorded = [result.wall_time for result in eartrack.read_csv("kept.csv")]
    assert all(recorded) and not list(Path().glob("*.bak"))
    for _ in range(2):
        assert cli(*command.split(), "kept.csv", "--overwrite").code == 0
    assert cli("track", "kept.mp4", "--csv", "kept.csv", "--overwrite").code == 0
    assert [result.wall_time for result in eartrack.read_csv("kept.csv")] == recorded
    assert [path.name for path in Path().glob("*.bak")] == ["kept.csv.1.bak"]


def without_a_hash(record):
    record.write_text(json.dumps(json.loads(record.read_text()) | {"csv_hash": None}))


@pytest.mark.parametrize("forget", [without_a_hash, Path.unlink])
def test_a_csv_that_may_have_been_edited_is_kept_beside_its_replacement(forget, saved, cli):
    command = ("track", "clip.mp4", "--csv", saved)
    forget(Path("a.csv.json"))
    assert cli(*command, "--overwrite").code == 0 and not list(Path().glob("*.bak*"))
    forget(Path("a.csv.json"))
    in_a_spreadsheet(saved)
    edited = saved.read_bytes()
    assert "may have been edited" in cli(*command).err
    code, _, err = cli(*command, "--overwrite")
    assert code == 0 and "kept as a.csv.1.bak" in err
    assert Path("a.csv.1.bak").read_bytes() == edited != saved.read_bytes()


def test_only_a_csv_of_corrections_replaces_corrections(saved, cli):
    correct(saved, "clip.mp4")
    cli("export", saved, "--csv", "other.csv")
    before = contents(".")
    for output in ("--summary other.csv", "--mot other.csv", "--coco other.csv.json"):
        code, _, err = cli("export", saved, *output.split(), "--overwrite")
        assert code == 1 and "holds corrections" in err
    assert contents(".") == before
    earlier = Path("other.csv").read_bytes()
    assert cli("export", saved, "--csv", "other.csv", "--end", 0.1, "--overwrite").code == 0
    assert Path("other.csv.1.bak").read_bytes() == earlier


def test_an_archive_made_with_masks_is_done_without_them_too(cli, clip):
    command = ("track", clip, "--out-dir", "r", "--end", 0.2)
    cli(*command, "--also", "masks")
    before = Path("r/clip.mp4.csv").read_bytes()
    assert "1 already done" in cli(*command).err
    assert cli(*command, "--also", "coco").code == 0 and Path("r/clip.mp4.coco.json").exists()
    assert Path("r/clip.mp4.csv").read_bytes() == before
