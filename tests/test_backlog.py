import itertools
import weakref

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eartrack.runs.backlog import CATCHING_UP_S, MOST_FRAMES, Backlog
from eartrack.sources.base import Frame


def frame(index):
    return Frame(index, index / 30, np.zeros((1, 1, 3), np.uint8))


def analysed(bursts, cost_s):
    """For each burst of so many frames, whether each was given to a worker of this speed."""
    backlog, numbers = Backlog(itertools.count(step=cost_s).__next__), itertools.count()
    items, expected, verdicts = iter(backlog), itertools.count(), []
    for size in bursts:
        assert all(backlog.put(frame(next(numbers))) for _ in range(size))
        taken = list(itertools.islice(items, size))
        assert all(item.index == next(expected) for item in taken)
        verdicts.append([isinstance(item, Frame) for item in taken])
    return verdicts


def test_a_quick_worker_catches_up_and_a_slow_one_takes_the_newest():
    assert analysed([1, 3], cost_s=0.004)[1] == [True, True, True]
    assert analysed([1, 3], cost_s=0.04)[1] == [False, False, True]


@given(st.lists(st.integers(1, 9), max_size=20), st.floats(0, 0.05))
def test_the_newest_frame_is_never_skipped_nor_kept_waiting_long(bursts, cost_s):
    for *older, newest in analysed(bursts, cost_s):
        assert newest and sum(older) * cost_s <= CATCHING_UP_S + 1e-9


def test_a_stuck_worker_leaves_few_pictures_in_memory():
    backlog, pictures = Backlog(), []
    for each in map(frame, range(50)):
        backlog.put(each)
        pictures.append(weakref.ref(each.pixels))
    assert sum(picture() is not None for picture in pictures) == MOST_FRAMES
