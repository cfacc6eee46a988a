"""Sharing the making of batches among cores, which threads can't do for Python code."""

import gc
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import DataLoader, Dataset

from eartrack.core.threads import usable_cores

_MOST_WORKERS = 24
"""More would only wait for the GPU, with their batches filling shared memory."""


def worker_count(device: str) -> int:
    """All cores but the one that drives the GPU. A CPU needs its cores for the networks.

    Only Linux forks safely, and without that each worker would need its own copy of the photos.
    """
    if sys.platform == "linux" and device != "cpu":
        return min(usable_cores() - 1, _MOST_WORKERS)
    return 0


def in_workers[Result](
    work: Callable[[int], Result], count: int, workers: int, pinned: bool = False
) -> Iterator[Result]:
    """`work(0)`, `work(1)` and so on, in order: from forked processes, or with none from this one.

    Tensors come back through shared memory, and are `pinned` for a quick upload to CUDA.
    """
    if not workers:
        return map(work, range(count))
    loader = DataLoader(
        _Jobs(work, count),
        batch_size=None,
        num_workers=workers,
        collate_fn=lambda result: result,
        pin_memory=pinned,
        # A forked process can't use CUDA, so it must not collect its parent's tensors.
        worker_init_fn=lambda _: gc.freeze(),
        multiprocessing_context="fork",
    )
    with warnings.catch_warnings():
        # Python warns of forking beside other threads. These are torch's, which allows for it.
        warnings.filterwarnings("ignore", ".*fork.*", DeprecationWarning)
        return iter(loader)


class _Jobs(Dataset[Any]):
    def __init__(self, work: Callable[[int], Any], count: int) -> None:
        self._work, self._count = work, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        return self._work(index)
