"""Taking an output for one run, before any work, so that nothing is replaced by accident."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from eartrack.core.errors import OutputError
from eartrack.formats.backups import backing_up
from eartrack.formats.corrected import holds_corrections, may_hide_edits
from eartrack.formats.record import described_csv
from eartrack.formats.safe_files import PARTIAL, naming_faults, partial_path


@contextmanager
def claim_file(
    path: Path, *, overwrite: bool, inputs: Iterable[Path] = (), by_a_person: bool = False
) -> Iterator[None]:
    """Keep other runs off this file, and refuse it if writing it would destroy something.

    Corrections are replaced only `by_a_person`, who is saving corrections of their own.
    """
    with locked(path):
        check_file(path, overwrite=overwrite, inputs=inputs, by_a_person=by_a_person)
        with nullcontext() if by_a_person else backing_up(path):
            yield


def check_file(
    path: Path, *, overwrite: bool, inputs: Iterable[Path] = (), by_a_person: bool = False
) -> None:
    with naming_faults(path):
        if path.exists() and not path.is_file():
            raise OutputError(f"{path}: is a folder or a device; name a file")
        if path.suffix == PARTIAL:
            raise OutputError(f"{path}: names that end so are for unfinished files")
        existing = [file for file in (path, partial_path(path)) if os.path.lexists(file)]
        for source in inputs if existing else ():
            if source.exists() and any(f.exists() and f.samefile(source) for f in existing):
                raise OutputError(f"{path}: would replace the input {source}; name another file")
        if path.exists() and not by_a_person and holds_corrections(csv := described_csv(path)):
            raise OutputError(
                f"{csv}: holds corrections, so it is never replaced; move it away, name "
                "another file, or make further outputs from it with 'eartrack export'"
            )
        if not overwrite and may_hide_edits(path):
            raise OutputError(
                f"{path}: already exists, and may have been edited; 'eartrack export' makes "
                "further outputs from it, and --overwrite replaces it and keeps a copy"
            )
        if existing and not overwrite:
            raise OutputError(f"{existing[0]}: already exists; add --overwrite to replace it")


@contextmanager
def claim_folder(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """The same for a folder of pictures. A new one that is left empty is removed again."""
    is_new = not os.path.lexists(folder)
    try:
        with locked(folder, folder / ".eartrack.lock"):
            # Numbered pictures could be replaced by the numbered pictures made from them.
            homes = {path.parent for path in inputs if path.suffix.lower() == ".png"}
            if any(home.resolve().is_relative_to(folder.resolve()) for home in homes):
                raise OutputError(f"{folder}: holds the input; name another folder")
            if not overwrite and any(folder.rglob("*.png*")):
                raise OutputError(
                    f"{folder}: already holds pictures; name another, or add --overwrite"
                )
            yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def locked(path: Path, lock_file: Path | None = None) -> Iterator[None]:
    """The system lifts the lock when its process ends, so a killed run never blocks the next."""
    if path.is_dir() and not lock_file:
        raise OutputError(f"{path}: is a folder or a device; name a file")
    lock_file = lock_file or path.with_name(f".{path.name}.lock")
    lock = FileLock(lock_file, timeout=0, thread_local=False)
    with naming_faults(path):
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(f"{path}: another run is writing it") from None
    try:
        yield
    finally:
        # While it is still held, or this could remove the next run's. Windows removes its own.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def check_distinct(paths: Iterable[Path]) -> None:
    seen = set()
    for path in paths:
        if (place := os.path.realpath(path)) in seen:
            raise OutputError(f"{path}: each output needs a name of its own")
        seen.add(place)
