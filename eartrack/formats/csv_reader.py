"""Reading a saved CSV back into results."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from eartrack.core.columns import EAR_FIELDS, POINTS, SKIPPED, Field, person_from
from eartrack.core.errors import ResultsError
from eartrack.core.results import Ear, FrameResult, State
from eartrack.core.urls import is_address, public_name
from eartrack.formats.csv_table import CsvTable
from eartrack.formats.record import (
    FORMAT_VERSION,
    Record,
    SourceFacts,
    file_hash,
    read_record,
    record_path,
    stored_people,
    was_edited,
)
from eartrack.formats.safe_files import PARTIAL
from eartrack.formats.saved_shapes import SavedShapes
from eartrack.sources.files import require_folder

Cells = dict[str, str]
_MOST_ABSENT_FRAMES = 10_000_000
"""Four days' worth. A frame number further out is a typing mistake, and would take all memory."""


@dataclass
class SavedSource:
    """One source's rows, which may come in any order, and lack those of some frames."""

    frames: dict[int, FrameResult] = field(default_factory=dict)
    is_still: bool = False
    people: dict[int, list[list[float]]] = field(default_factory=dict)
    """By frame, as the CSV's record has them."""

    def results(self) -> Iterator[FrameResult]:
        """For every frame from its first to its last. One whose rows were deleted has no ears."""
        for result in self._without_people():
            stored = self.people.get(result.index, ())
            yield replace(result, people=tuple(person_from(each, result.ears) for each in stored))

    def _without_people(self) -> Iterator[FrameResult]:
        listed = [result for _, result in sorted(self.frames.items())]
        for before, after in pairwise(listed):
            yield before
            step_s = (after.time_s - before.time_s) / (after.index - before.index)
            for steps in range(1, after.index - before.index):
                yield FrameResult(before.index + steps, round(before.time_s + steps * step_s, 6))
        yield listed[-1]

    @property
    def has_corrected_rows(self) -> bool:
        return any(ear.corrected for result in self.frames.values() for ear in result.ears)


@dataclass
class SavedCsv:
    path: Path
    sources: dict[str, SavedSource]
    has_own_columns: bool
    record: Record | None
    hash: str
    was_edited: bool
    """Outside eartrack, as far as its record can tell."""

    @property
    def incompleteness(self) -> str | None:
        """Why it can't be taken for the whole of its run, if it can't."""
        if self.path.suffix == PARTIAL:
            return f"{self.path}: is unfinished"
        if not (self.was_edited and self.record and self.record.last_frame is not None):
            return None
        last = self.sources.get(self.record.sources[-1].name.strip())
        if last and max(last.frames) < self.record.last_frame:
            return f"{self.path}: has lost its rows after frame {max(last.frames)}"
        if len(self.sources) < len(self.record.sources):
            return f"{self.path}: has lost the rows of a source"
        return None

    def damage_of(self, facts: SourceFacts) -> str | None:
        """What a source's record says that it lacks, and what this file does."""
        return "; ".join(filter(None, (facts.damage, self.incompleteness))) or None


def load_csv(path: Path) -> SavedCsv:
    if is_address(path):
        raise ResultsError(f"{public_name(path)}: no such file")
    require_folder(path)
    if path.is_dir():
        raise ResultsError(f"{path}: is a folder; name a CSV")
    record = read_record(record_path(path))
    if record and record.format > FORMAT_VERSION:
        raise ResultsError(f"{path}: made by a newer eartrack; upgrade to open it")
    try:
        shapes = SavedShapes(record)
    except ValueError as error:
        raise ResultsError(f"{record_path(path)}: its landmarks are damaged: {error}") from error
    builders: dict[str, _Builder] = {}
    with CsvTable(path) as table:
        for cells in table:
            if (name := cells["source"].removeprefix("'")) not in builders:
                builders[name] = _Builder(name, shapes)
            builders[name].add(cells)
    if not builders:
        raise ResultsError(f"{path}: has no rows")
    sources = {name: builder.built() for name, builder in builders.items()}
    for frames in (source.frames for source in sources.values()):
        if max(frames) - min(frames) - len(frames) > _MOST_ABSENT_FRAMES:
            raise ResultsError(f"{path}: frame {max(frames)} lies far beyond the others")
    if record:
        _add_people(sources, record, path)
    digest = file_hash(path) if path.is_file() else ""
    edited = bool(record and was_edited(path, record, digest))
    return SavedCsv(path, sources, table.has_own_columns, record, digest, edited)


def _add_people(sources: dict[str, SavedSource], record: Record, path: Path) -> None:
    try:
        rows = stored_people(record)
    except msgspec.DecodeError as error:
        raise ResultsError(f"{record_path(path)}: its people are damaged: {error}") from error
    is_only = len(sources) == len(record.sources) == 1
    for position, its_rows in groupby(rows, itemgetter(0)):
        name = next(iter(sources)) if is_only else record.sources[position].name.strip()
        if source := sources.get(name):
            for frame, people in groupby(its_rows, itemgetter(1)):
                source.people[frame] = [terms for _, _, terms in people]


def read_wall_times(path: Path) -> dict[int, datetime]:
    """By frame, from a recording's CSV. It reads only the first row of any other."""
    times = {}
    with suppress(ResultsError), CsvTable(path) as table:
        for cells in table:
            if not (wall_time := _wall_time(cells)):
                break
            times[_whole(cells, "frame")] = wall_time
    return times


class _Builder:
    def __init__(self, name: str, shapes: SavedShapes) -> None:
        self._name, self._shapes = name, shapes
        self._source = SavedSource()
        self._ears: dict[int, list[Ear]] = defaultdict(list)
        self._tracks: dict[int, dict[int, Ear]] = defaultdict(dict)

    def add(self, cells: Cells) -> None:
        frame, source = _whole(cells, "frame"), self._source
        if not source.frames:
            source.is_still = not cells["time_s"] and not cells["track_id"]
        if frame not in source.frames:
            time_s = 0.0 if source.is_still else _number(cells, "time_s")
            is_skipped = cells["state"].lower() == SKIPPED
            source.frames[frame] = FrameResult(frame, time_s, (), is_skipped, _wall_time(cells))
        if not (cells["track_id"] or cells["x"]):
            return
        ear = self._ear(frame, cells)
        if source.is_still:
            self._ears[frame].append(ear)
            return
        number = _whole(cells, "track_id")
        track = self._tracks[number]
        if next(iter(track.values()), ear).side is not ear.side:
            raise ValueError(f"track {number} is both left and right")
        if frame in track:
            raise ValueError(f"track {number} has two rows for frame {frame}")
        track[frame] = ear

    def built(self) -> SavedSource:
        for _, track in sorted(self._tracks.items()):
            for frame, ear in _with_drawn_marked(track):
                self._ears[frame].append(ear)
        frames = self._source.frames
        for frame, ears in self._ears.items():
            frames[frame] = replace(frames[frame], ears=tuple(ears), skipped=False)
        return self._source

    def _ear(self, frame: int, cells: Cells) -> Ear:
        # The score has the last word, in case someone has emptied or filled it.
        cells["state"] = State.DETECTED if cells["score"] else State.PREDICTED
        values = {field.attribute: _value(field, cells) for field in EAR_FIELDS}
        box, side = values["box"], values["side"]
        if box is None or side is None:
            raise ValueError(f"the ear has no {'side' if box else 'box'}")
        if min(box.width, box.height) < 0:
            raise ValueError("the box has a negative size")
        if not 0 <= (values["quality"] or 0) <= 1:
            raise ValueError(f"quality is {cells['quality']!r}, not from 0 to 1")
        if named := values[POINTS.attribute]:
            values[POINTS.attribute] = self._shapes.landmarks(self._name, frame, box, side, named)
        elif POINTS.columns[0] not in cells:
            values[POINTS.attribute] = self._shapes.by_box(self._name, frame, box, side)
        return Ear(**values)


def _with_drawn_marked(track: dict[int, Ear]) -> Iterator[tuple[int, Ear]]:
    """Tell drawn boxes from predicted ones that were swapped, merged or split with their track.

    Both are corrected and have no score. A drawn one has a raw box; where it lacks that, the
    detections round it tell, since those corrections mark them too.
    """
    before: list[Ear] = []
    gap: list[tuple[int, Ear]] = []
    for frame, ear in [*sorted(track.items()), (0, None)]:
        if ear and ear.score is None:
            gap.append((frame, ear))
            continue
        around = [*before, ear] if ear else before
        moved_with_track = bool(around) and all(detected.corrected for detected in around)
        for its_frame, unscored in gap:
            is_drawn = unscored.corrected and (unscored.raw_box or not moved_with_track)
            yield its_frame, replace(unscored, drawn=True) if is_drawn else unscored
        if ear:
            before, gap = [ear], []
            yield frame, ear


def _value(field: Field, cells: Cells) -> Any:
    name = field.columns[0]
    if not cells.get(name):
        return False if field.kind is bool else None
    if field.parts:
        numbers = [_number(cells, part) for part in field.parts]
        return numbers if field is POINTS else field.kind(*numbers)
    if field.kind is float:
        return _number(cells, name)
    if not issubclass(field.kind, StrEnum):
        return field.kind(_whole(cells, name))
    with suppress(ValueError):
        return field.kind(cells[name].lower())
    raise ValueError(f"{name} is {cells[name]!r}, not {' or '.join(field.kind)}")


def _wall_time(cells: Cells) -> datetime | None:
    return datetime.fromisoformat(cells["wall_time"]) if cells.get("wall_time") else None


def _number(cells: Cells, name: str) -> float:
    try:
        if abs(number := float(cells.get(name, "").replace(",", "."))) < 1e9:
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} is {cells.get(name, '')!r}, not a number")


def _whole(cells: Cells, name: str) -> int:
    number = _number(cells, name)
    if not number.is_integer() or number < 0:
        raise ValueError(f"{name} is {cells[name]!r}, not a whole number")
    return int(number)
