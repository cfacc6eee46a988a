from collections import deque
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import eartrack
from eartrack import Box, Side
from eartrack.core.errors import ResultsError
from eartrack.review import corrections
from eartrack.review.drafts import left_over_drafts
from eartrack.review.review import Review
from tests.editing import draw


@pytest.fixture(scope="module")
def results(clip):
    return list(eartrack.track(clip))


@pytest.fixture
def review(clip, results):
    review = Review(clip)
    review.results.extend(results)
    return review


def everything(review):
    return list(review.results.between(0, 60))


def restored(clip):
    again = Review(clip)
    ((draft, origin),) = left_over_drafts(again.facts.fingerprint)
    again.restore(draft, origin)
    return again


@pytest.mark.parametrize("seed", range(12))
def test_any_corrections_come_back_from_their_draft(seed, review, clip):
    random = Random(seed)
    review.correct(draw(review.results.tracks))
    for _ in range(15):
        tracks, frame = review.results.tracks, random.randrange(60)
        numbers = random.sample(sorted(tracks), min(len(tracks), 2))
        edit, *arguments = random.choice(
            [(corrections.set_box, random.randint(1, 4), Side.LEFT, frame, Box(5, 6, 7, 8))] * 3
            + [(corrections.delete, numbers[1:]), (corrections.swap_side, numbers)]
            + [(corrections.merge, numbers), (corrections.split, numbers[0], frame)]
        )
        with suppress(ResultsError):
            review.correct(edit(tracks, *arguments))
            if random.random() < 0.3:
                review.undo()
    review.close()
    again = restored(clip)
    assert everything(again) == everything(review) and again.has_unsaved_corrections


def test_a_draft_that_was_cut_off_gives_all_but_its_last_correction(review, clip, user_data):
    review.correct(draw(review.results.tracks))
    expected = everything(review)
    review.correct(corrections.swap_side(review.results.tracks, [1]))
    review.close()
    (file,) = user_data.glob("drafts/*.draft")
    file.write_bytes(file.read_bytes()[:-100])
    assert everything(restored(clip)) == expected


def test_a_draft_lasts_only_while_something_is_unsaved(review, user_data, tmp_path):
    def size():
        return sum(file.stat().st_size for file in user_data.glob("drafts/*.draft"))

    review.correct(draw(review.results.tracks))
    first = size()
    assert first and not list(left_over_drafts())
    review.correct(corrections.set_box(review.results.tracks, 1, Side.LEFT, 30, Box(1, 2, 3, 4)))
    assert 0 < size() - first < 600
    deque(review.save(Path(tmp_path / "a.csv")), 0)
    assert not size()
    review.undo()
    assert size()
    review.redo()
    assert not list(user_data.glob("drafts/*"))
