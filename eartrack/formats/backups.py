"""Copies of replaced results that hold what no analysis can give again."""

import itertools
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from eartrack.formats.corrected import holds_corrections, may_hide_edits
from eartrack.formats.csv_reader import read_wall_times
from eartrack.formats.record import SourceFacts, csvs_beside, file_hash, read_record, record_path
from eartrack.formats.safe_files import naming_faults

_log = logging.getLogger(__name__)


def next_backup(path: Path) -> Path:
    return next(name for name in _backup_names(path) if not os.path.lexists(name))


@contextmanager
def backing_up(path: Path) -> Iterator[None]:
    """Keep a copy of a CSV, if replacing it meanwhile loses wall times or perhaps edits."""
    source, is_unproven = _only_source(path), may_hide_edits(path) or holds_corrections(path)
    wall_times = read_wall_times(path) if source else {}
    if not (is_unproven or wall_times):
        yield
        return
    backup = next_backup(path)
    with naming_faults(backup):
        shutil.copy2(path, backup)
        if record_path(path).is_file():
            shutil.copy2(record_path(path), record_path(backup))
    try:
        yield
    finally:
        if is_unproven and not (path.is_file() and file_hash(path) == file_hash(backup)):
            _log.warning("%s may have been edited, so it was kept as %s", path, backup.name)
        elif source and wall_times and _are_lost(wall_times, source, path, backup):
            _log.warning("%s had a recording's wall times, so it was kept as %s", path, backup.name)
        else:
            backup.unlink(missing_ok=True)
            record_path(backup).unlink(missing_ok=True)


def recorded_wall_times(
    video: Path, facts: SourceFacts, csv: Path | None = None, but: Path | None = None
) -> dict[int, datetime]:
    """When each frame of a recording was captured, which only its earlier CSVs can tell."""
    times: dict[int, datetime] = {}
    for place in dict.fromkeys(filter(None, [*csvs_beside(video), csv])):
        for earlier in [place, *itertools.takewhile(os.path.isfile, _backup_names(place))]:
            source = _only_source(earlier)
            if earlier != but and source and source.fingerprint == facts.fingerprint:
                times = read_wall_times(earlier) | times
    return times


def _are_lost(times: dict[int, datetime], source: SourceFacts, csv: Path, backup: Path) -> bool:
    new = _only_source(csv)
    is_another = new and new.name == source.name and new.fingerprint != source.fingerprint
    if is_another and read_wall_times(csv):
        return False  # It was recorded over, so their frames have gone too.
    surviving = recorded_wall_times(Path(source.name), source, csv, but=backup)
    return not times.items() <= surviving.items()


def _only_source(csv: Path) -> SourceFacts | None:
    """If the CSV is of one video file."""
    record = read_record(record_path(csv))
    sources = record.sources if record else []
    return sources[0] if len(sources) == 1 and sources[0].fingerprint else None


def _backup_names(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
