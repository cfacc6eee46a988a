"""Output files that bear their name only once they are whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eartrack.core.errors import OutputError

PARTIAL = ".partial"


def partial_path(path: Path) -> Path:
    return path.with_name(path.name + PARTIAL)


def unfinished_mark(folder: Path) -> Path:
    """A folder may hold other things, so it can't be renamed. This file lies in it meanwhile."""
    return folder / f"unfinished{PARTIAL}"


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: can't write: {error.strerror or error}") from error


def start_partial(path: Path) -> Path:
    """The name to write under. A left-over is unlinked, so that no link is written through."""
    partial = partial_path(path)
    partial.unlink(missing_ok=True)
    return partial


def finish_partial(path: Path, *, durable: bool = True) -> None:
    """`durable` waits for the disk, so that even a power cut leaves no cut-off file."""
    partial = partial_path(path)
    if durable:
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
    partial.replace(path)


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    with naming_faults(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        start_partial(path).write_bytes(content)
        finish_partial(path, durable=durable)
