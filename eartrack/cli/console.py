"""Messages and progress. Both go to standard error, which leaves standard output for results."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(
    items: Iterable[Item], title: str, unit: str, total: int | None = None
) -> Iterable[Item]:
    """Show a bar once the work has taken a while; in a log file, update it rarely."""
    pause = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, title, total, leave=False, unit=unit, delay=max(pause, 1), mininterval=pause)
