"""Output files that replace nothing by accident, and bear their name only once they are whole."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eartrack.core.errors import OutputError


def partial_path(path: Path) -> Path:
    return path.with_name(path.name + ".partial")


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that can't be written or would destroy something."""
    with naming_faults(path):
        if path.exists() and not path.is_file():
            raise OutputError(f"{path}: is a folder or a device; name a file")
        existing = [file for file in (path, partial_path(path)) if os.path.lexists(file)]
        for source in inputs if existing else ():
            if source.exists() and any(f.exists() and f.samefile(source) for f in existing):
                raise OutputError(f"{path}: would replace the input {source}; name another file")
        if existing and not overwrite:
            raise OutputError(f"{existing[0]}: already exists; add --overwrite to replace it")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def check_output_folder(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """The same for a folder of files whose names are not yet known."""
    with naming_faults(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        # Numbered pictures could be replaced by the numbered pictures made from them.
        if any(
            p.suffix.lower() == ".png" and p.resolve().is_relative_to(folder.resolve())
            for p in inputs
        ):
            raise OutputError(f"{folder}: holds the input; name another folder")
        if not overwrite and any(folder.rglob("*.png*")):
            raise OutputError(f"{folder}: already holds pictures; name another, or add --overwrite")


def check_distinct(paths: Iterable[Path]) -> None:
    seen = set()
    for path in paths:
        if (place := os.path.realpath(path)) in seen or not path.name:
            raise OutputError(f"{path}: each output needs a name of its own")
        seen.add(place)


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
