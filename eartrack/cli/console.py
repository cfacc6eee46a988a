"""Messages and progress. Both go to standard error, which leaves standard output for results."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from typing import NoReturn

from tqdm import tqdm

from eartrack.cli.complaints import complain
from eartrack.core.settings import Settings
from eartrack.formats.record import SourceFacts
from eartrack.sources.files import Gathered

# tqdm's own lock is one between processes, which starts a further process to look after it.
tqdm.set_lock(threading.RLock())


def say(message: str) -> None:
    # After a hang-up there is no terminal, and outputs must still be finished.
    with suppress(OSError):
        tqdm.write(message, file=sys.stderr)


def announce(source: SourceFacts, device: str) -> None:
    assert source.settings
    say(
        f"{source.name}: {source.width}×{source.height} at {source.rate:.4g} frames/s, "
        f"on {device}; smallest ear {source.settings.min_ear:g} px"
    )


def report_gathered(gathered: Gathered, wanted: str) -> None:
    if gathered.strays:
        say(f"Skipped {gathered.strays} of the folder's files, which are not {wanted}")
    for fault in gathered.faults:
        complain(fault)


def smallest_ear(settings: Settings) -> str:
    size = f"{settings.min_ear:g} px" if settings.min_ear else "24 px, or 3% of the shorter side"
    return f"smallest ear {size}"


def progress_bar(title: str, unit: str, total: int | None, done: int = 0) -> "tqdm[NoReturn]":
    """It shows once the work has taken a while; in a log file, it updates rarely."""
    pause = 0.2 if sys.stderr.isatty() else 5
    return tqdm(
        desc=title, total=total, initial=done, leave=False, unit=unit, delay=1, mininterval=pause
    )


def progress[Item](
    items: Iterable[Item], title: str, unit: str, total: int | None = None
) -> Iterator[Item]:
    with progress_bar(title, unit, len(items) if isinstance(items, Sized) else total) as bar:
        for item in items:
            yield item
            bar.update()
