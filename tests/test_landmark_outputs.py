"""Landmarks and quality, through every format, correction and spreadsheet."""

import csv
import json
import shutil
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import eartrack
from eartrack import Box, Side, State
from eartrack.core.errors import ResultsError
from eartrack.core.results import LOBE, TOP, TRAGUS
from eartrack.core.shapes import Shape
from eartrack.formats.csv_reader import load_csv
from eartrack.formats.shape_blocks import Entry, ShapeStore
from eartrack.imaging.overlay import View, draw_landmarks
from eartrack.review import corrections
from eartrack.review.drafts import left_over_drafts
from eartrack.review.review import Review
from tests.media import rows
from tests.shaped import facts_for, points_in, shaped_ear, shaped_results, write

FILES = {"csv": "a.csv", "landmarks": "points.csv", "coco": "coco.json"}
MOVED = Box(10.0, 20.0, 40.0, 60.0)


@pytest.fixture
def results(cli, clip):
    made = shaped_results()
    left, right = made[7].ears
    predicted = replace(left, score=None, raw_box=None, quality=None, state=State.PREDICTED)
    made[7] = replace(made[7], ears=(predicted, right))
    write(made, facts_for(shutil.copy(clip, "clip.mp4")), FILES)
    return made


def points_of(results):
    return np.array([ear.landmarks for result in results for ear in result.ears])


def resave(change):
    """As a spreadsheet would, with `change` given the rows."""
    table = change(rows(Path("a.csv")))
    with Path("a.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)
    return eartrack.read_csv("a.csv")


def test_every_format_holds_the_same_points(results, cli):
    true, table = points_of(results), rows(Path("a.csv"))
    saved = points_of(eartrack.read_csv("a.csv"))
    assert np.abs(saved - true).max() <= 0.005
    named = [[float(cell) for cell in list(row.values())[-6:]] for row in table]
    assert named == saved[:, [TOP, LOBE, TRAGUS]].reshape(-1, 6).tolist()
    assert [row["quality"] == "" for row in table] == [row["score"] == "" for row in table]
    every = [
        [[float(r[f"{a}{n}"]) for a in "xy"] for n in range(55)] for r in rows(Path("points.csv"))
    ]
    lines = [json.loads(line) for line in cli("export", "a.csv", "--jsonl").out.splitlines()]
    assert every == saved.tolist() == [ear["landmarks"] for line in lines for ear in line["ears"]]
    assert (lines[0]["width"], lines[0]["height"]) == (320, 240)
    assert eartrack.to_dataframe(results).lobe_y.tolist() == saved[:, LOBE, 1].tolist()

    coco = COCO("coco.json")
    keypoints = np.array([each["keypoints"] for each in coco.anns.values()]).reshape(-1, 55, 3)
    assert (keypoints[..., :2] == saved).all() and coco.cats[1]["keypoints"][LOBE] == "lobe"
    found = coco.loadRes(json.loads(Path("coco.json").read_text())["annotations"])
    evaluation = COCOeval(coco, found, "keypoints")
    evaluation.params.kpt_oks_sigmas = np.full(55, 0.05)
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    assert evaluation.stats[0] == pytest.approx(1)


def test_an_export_and_a_save_equal_the_direct_files(results, cli):
    options = [part for name, file in FILES.items() for part in (f"--{name}", f"again-{file}")]
    for _ in range(2):
        assert cli("export", "a.csv", *options, "--overwrite").code == 0
    assert not list(Path().glob("*.bak"))
    for file in (*FILES.values(), "a.csv.json"):
        assert Path(f"again-{file}").read_bytes() == Path(file).read_bytes()
    review = Review(Path("clip.mp4"))
    review.results.extend(results)
    deque(review.save(Path("window.csv")), 0)
    assert Path("window.csv").read_bytes() == Path("a.csv").read_bytes()
    assert eartrack.read_csv("window.csv") == eartrack.read_csv("a.csv")


@given(st.integers(0, 10**6), st.sampled_from([1, 255, 256, 257, 600]))
def test_packing_loses_nothing(seed, count):
    random, store = np.random.default_rng(seed), ShapeStore()
    scale = 10 ** random.integers(2, 9)
    boxes, points = (random.integers(-scale, scale, (count, *s)) / 100 for s in ([4], [55, 2]))
    points[random.random((count, 55)) < 0.02] = np.nan
    sides = [list(Side)[each] for each in random.integers(0, 2, count)]
    for n in range(count):
        shape = Shape(Box(*boxes[n]), sides[n], points[n])
        assert store.add(Entry(0, n, random.integers(3), shape)) == n
    again = ShapeStore(store.blocks())
    for n in random.integers(0, count, 12):
        assert again[n][:2] == (tuple(boxes[n]), sides[n])
        assert np.array_equal(again[n].points, points[n], equal_nan=True)


def test_they_follow_corrections_through_a_draft_and_a_save(results):
    review = Review(Path("clip.mp4"), load_csv(Path("a.csv")))
    original = list(review.results.between(0, 60))
    tracks = corrections.swap_side(review.results.tracks, [2])
    for number, frame in ((1, 3), (1, 7), (9, 3)):
        tracks = corrections.set_box(tracks, number, Side.LEFT, frame, MOVED)
    review.correct(tracks)
    review.close()
    again = Review(Path("clip.mp4"))
    again.restore(*next(left_over_drafts()))
    deque(again.save(Path("b.csv")), 0)
    saved = eartrack.read_csv("b.csv")
    assert saved == eartrack.read_csv("b.csv") and saved[3].ears[2].landmarks is None
    for moved in (saved[3].ears[0], saved[7].ears[0]):
        assert moved.landmarks == pytest.approx(points_in(MOVED, Side.LEFT), abs=1)
        assert 30 < moved.tilt_deg < 35  # It is now wider, for its height.
    swapped, before = saved[3].ears[1], original[3].ears[1]
    assert swapped.landmarks[TRAGUS, 0] < swapped.box.centre[0] < before.landmarks[TRAGUS, 0]
    assert np.ptp(swapped.landmarks, axis=0) == pytest.approx(
        np.ptp(before.landmarks, axis=0), abs=1
    )
    assert swapped.quality == before.quality
    again.correct(corrections.swap_side(again.results.tracks, [2]))
    assert (next(again.results.between(3, 4)).ears[1].landmarks == before.landmarks).all()


def test_they_follow_a_spreadsheets_edits(results):
    def change(table):
        table[0] |= {name: str(term) for name, term in MOVED._asdict().items()}
        table[2]["lobe_x"] = "5"
        for row in table:
            row["track_id"] = {"1": "7", "2": "1"}[row["track_id"]]
        return table[::-1]

    before, after = eartrack.read_csv("a.csv"), resave(change)
    assert after[0].ears[1].landmarks == pytest.approx(points_in(MOVED, Side.LEFT), abs=1)
    assert np.argwhere(after[1].ears[1].landmarks != before[1].ears[0].landmarks).tolist() == [
        [LOBE, 0]
    ]
    assert after[1].ears[1].landmarks[LOBE, 0] == 5
    assert (points_of(after)[4::2] == points_of(before)[5::2]).all()


def test_rounded_cells_still_find_their_points(results):
    def whole(table):
        places = [name for name in table[0] if name[-1] in "xy" and name != "quality"]
        return [
            row | {name: row[name] and round(float(row[name])) for name in places} for row in table
        ]

    assert np.abs(points_of(resave(whole)) - points_of(results)).max() < 0.52


def test_without_their_columns_they_come_from_the_record(results):
    before = points_of(eartrack.read_csv("a.csv"))
    after = resave(lambda table: [dict(list(row.items())[:-6]) for row in table])
    assert (points_of(after) == before).all()


def test_without_the_record_the_three_points_survive(results, cli):
    Path("a.csv.json").unlink()
    assert np.isfinite(points_of(eartrack.read_csv("a.csv"))).sum() == 120 * 6
    assert cli("export", "a.csv", "--csv", "b.csv", "--coco", "b.json").code == 0
    assert Path("b.csv").read_bytes() == Path("a.csv").read_bytes()
    assert {each["num_keypoints"] for each in COCO("b.json").anns.values()} == {3}
    code, _, err = cli("export", "a.csv", "--landmarks", "none.csv")
    assert code == 1 and "analyse it again" in err and not list(Path().glob("none*"))


@pytest.mark.parametrize("spoil", [lambda block: block[:-8], lambda block: "AAAA", len])
def test_damaged_landmarks_are_refused(spoil, results):
    record = json.loads(Path("a.csv.json").read_text())
    Path("a.csv.json").write_text(
        json.dumps(record | {"landmarks": [spoil(record["landmarks"][0])]})
    )
    with pytest.raises(ResultsError, match="its landmarks are damaged"):
        eartrack.read_csv("a.csv")


@pytest.mark.parametrize("mirror", [False, True])
def test_the_overlay_marks_the_lobe_where_the_view_shows_it(mirror):
    ear, image = shaped_ear(MOVED, Side.LEFT), np.zeros((200, 200, 3), np.uint8)
    assert (eartrack.draw(image, [ear]) != eartrack.draw(image, [ear], landmarks=True)).any()
    draw_landmarks(image, ear, View(2, mirror))
    x, y = (2 * ear.landmarks[LOBE]).round().astype(int)
    assert image[y, 200 - x if mirror else x].tolist() == [233, 180, 86]
