import csv
import io
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eartrack.cli.main import main
from eartrack.core.errors import OutputError, ResultsError
from eartrack.core.results import Box, Side
from eartrack.formats.csv_reader import load_csv
from eartrack.review import corrections
from eartrack.review.review import Review
from tests.media import encode, rows


@pytest.fixture(scope="module")
def saved(tmp_path_factory, clip):
    path = tmp_path_factory.mktemp("saved") / "saved.csv"
    main(["track", str(clip), "--csv", str(path)])
    return path


def export(review, path):
    deque(review.save(path, overwrite=True), 0)
    return path


def resaved(text, delimiter=",", change=lambda cell: cell, **dialect):
    out = io.StringIO()
    table = ([change(cell) for cell in row] for row in csv.reader(io.StringIO(text)))
    csv.writer(out, delimiter=delimiter, **dialect).writerows(table)
    return out.getvalue()


def with_comma(cell):
    return cell if "/" in cell else cell.replace(".", ",")


SPREADSHEETS = {
    "untouched": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "semicolons and decimal commas": lambda text: (
        "sep=;\nMy ears\n\n" + resaved(text, ";", with_comma)
    ),
    "quoted decimal commas": lambda text: resaved(text, ",", with_comma, quoting=csv.QUOTE_ALL),
    "tabs and empty rows": lambda text: resaved(text, "\t") + "\t\t\n\n",
    "sorted otherwise": lambda text: "\n".join(
        [text.split("\n")[0], *sorted(text.split("\n")[1:])]
    ),
}


@pytest.mark.parametrize("save", SPREADSHEETS.values(), ids=SPREADSHEETS)
def test_a_csv_saved_again_opens_with_the_same_tracks(save, saved, clip, tmp_path):
    (tmp_path / "again.csv").write_text(save(saved.read_text()), "utf-8", newline="")
    review = Review(clip, load_csv(tmp_path / "again.csv"))
    assert export(review, tmp_path / "out.csv").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.encode("utf-16"), "CSV UTF-8"),
        (lambda text: b"", "no column 'source'"),
        (lambda text: text.split("\n")[0].encode(), "no rows"),
        (lambda text: text.replace(",left,", ",up,", 1).encode(), r"line [23]: side is 'up'"),
        (lambda text: text.replace(",0.5,", ",nan,").encode(), "time_s is 'nan'"),
        (lambda text: (text + text.split("\n")[1]).encode(), "two rows for frame 0"),
        (lambda text: text[: text.rindex(",detected")].encode(), "line 121: the row is cut short"),
    ],
)
def test_a_spoilt_csv_is_refused_with_the_cause(spoil, cause, saved, tmp_path):
    (tmp_path / "bad.csv").write_bytes(spoil(saved.read_text()))
    with pytest.raises(ResultsError, match=cause):
        load_csv(tmp_path / "bad.csv")


def test_a_renamed_video_belongs_and_another_does_not(saved, clip, pictures, tmp_path):
    assert (
        len(Review(Path(shutil.copy(clip, tmp_path / "moved.mp4")), load_csv(saved)).results.tracks)
        == 2
    )
    lone = Path(shutil.copy(saved, tmp_path / "lone.csv"))
    for csv_file, other in (
        (saved, encode(tmp_path / "clip.mp4", pictures[::-1])),
        (lone, encode(tmp_path / "short.mp4", pictures[:50])),
        (lone, encode(tmp_path / "slow.mp4", pictures, times=[index / 10 for index in range(60)])),
    ):
        with pytest.raises(ResultsError, match="don't belong together"):
            Review(other, load_csv(csv_file))


def test_a_csv_with_someones_own_column_is_never_replaced(saved, clip, tmp_path):
    (tmp_path / "notes.csv").write_text(saved.read_text().replace("\n", ",note\n"))
    with pytest.raises(OutputError, match="would replace the input"):
        export(Review(clip, load_csv(tmp_path / "notes.csv")), tmp_path / "notes.csv")


def test_two_different_ears_are_not_merged(saved, clip):
    tracks = Review(clip, load_csv(saved)).results.tracks
    with pytest.raises(ResultsError, match="swap a side"):
        corrections.merge(tracks, [1, 2])
    with pytest.raises(ResultsError, match="two ears in frame 0"):
        corrections.merge(corrections.swap_side(tracks, [2]), [1, 2])


@given(st.integers(0, 10**6))
def test_any_corrections_survive_saving_and_undo_restores_the_original(
    saved, clip, tmp_path_factory, seed
):
    review, random, folder = (
        Review(clip, load_csv(saved)),
        Random(seed),
        tmp_path_factory.mktemp("edits"),
    )
    for _ in range(6):
        tracks, frame = review.results.tracks, random.randrange(60)
        numbers = random.sample(sorted(tracks), min(len(tracks), 2)) or [1]
        edit, *arguments = random.choice(
            [(corrections.set_box, random.randint(1, 4), Side.LEFT, frame, Box(5, 6, 7, 8))]
            + bool(tracks)
            * [
                (corrections.delete, numbers[:1]),
                (corrections.swap_side, numbers),
                (corrections.merge, numbers),
                (corrections.split, numbers[0], frame),
            ]
        )
        with suppress(ResultsError):
            review.correct(edit(tracks, *arguments))
    edited = export(review, folder / "edited.csv")
    assert not review.has_unsaved_corrections
    assert (
        export(Review(clip, load_csv(edited)), folder / "again.csv").read_bytes()
        == edited.read_bytes()
    )
    original = rows(saved)
    assert all(row in original for row in rows(edited) if row["corrected"] == "0")
    while review.can_undo:
        review.undo()
    assert export(review, folder / "undone.csv").read_bytes() == saved.read_bytes()


def test_a_missing_csv_that_may_be_an_address_is_not_repeated(cli):
    code, _, err = cli("export", "cam/live/KEY", "--coco", "a.json")
    assert code == 1 and "cam" in err and "KEY" not in err
