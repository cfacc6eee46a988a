"""Reading a CSV back, also after a spreadsheet has saved it again."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from eartrack.core.columns import COLUMNS
from eartrack.core.errors import ResultsError
from eartrack.core.results import Box, Ear, Side
from eartrack.review.tracks import Results, TrackRows, row_of

_BOX = ("x", "y", "width", "height")
_NEEDED = ("source", "frame", "time_s", "track_id", "side", *_BOX, "score", "state")


@dataclass
class SavedSource:
    """One source's rows, in any order, and perhaps without those of some frames."""

    times: dict[int, float] = field(default_factory=dict)
    _rest: Results = field(default_factory=Results)
    _sides: dict[int, Side] = field(default_factory=dict)
    _rows: dict[int, dict[int, tuple[float, ...]]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add(self, cells: dict[str, str]) -> None:
        frame = _whole(cells, "frame")
        if not cells["time_s"]:
            raise ValueError("it has no time_s, so it is of a still and not of a video")
        self.times[frame] = _number(cells, "time_s")
        if cells["state"].lower() == "skipped":
            self._rest.skipped.add(frame)
        if cells.get("wall_time"):
            self._rest.wall_times[frame] = datetime.fromisoformat(cells["wall_time"])
        if not (cells["track_id"] or cells["x"]):
            return
        number, ear = _whole(cells, "track_id"), _ear(cells)
        if self._sides.setdefault(number, ear.side) is not ear.side:
            raise ValueError(f"track {number} is both left and right")
        if frame in self._rows[number]:
            raise ValueError(f"track {number} has two rows for frame {frame}")
        self._rows[number][frame] = row_of(frame, ear)

    def results(self, times: list[float]) -> Results:
        """Given the times of the frames from its first to its last."""
        self._rest.first, self._rest.times = min(self.times), times
        self._rest.tracks = {
            number: TrackRows(self._sides[number], np.array(sorted(rows.values())))
            for number, rows in self._rows.items()
        }
        return self._rest


@dataclass
class SavedCsv:
    path: Path
    sources: dict[str, SavedSource]
    has_own_columns: bool
    """Someone has added columns, which eartrack would not write again."""


def read_csv(path: Path) -> SavedCsv:
    sources: dict[str, SavedSource] = defaultdict(SavedSource)
    try:
        # Only a source's name can be other than ASCII, and it is no more than a hint.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header, rows = _table(file)
            for line, row in rows:
                try:
                    if len(row) < len(_NEEDED):
                        raise ValueError("the row is cut short")
                    cells = dict(itertools.zip_longest(header, row, fillvalue=""))
                    sources[cells["source"].removeprefix("'")].add(cells)
                except ValueError as error:
                    raise ValueError(f"line {line}: {error}") from error
    except OSError as error:
        raise ResultsError(f"{path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise ResultsError(f"{path}: {error}") from error
    if not sources:
        raise ResultsError(f"{path}: has no rows")
    return SavedCsv(path, dict(sources), not set(header) <= {*COLUMNS, ""})


def _table(lines: Iterator[str]) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    # A title, or Excel's "sep=;", may stand above the header.
    numbered = (
        (n, line) for n, line in enumerate(lines) if "track_id" in line.lower() or "\0" in line
    )
    skipped, first = next(numbered, (0, ""))
    if "\0" in first:
        raise ValueError("is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'")
    reader = csv.reader(itertools.chain([first], lines), delimiter=max(",;\t", key=first.count))
    header = [name.strip().lower() for name in next(reader, [])]
    if missing := [name for name in _NEEDED if name not in header]:
        raise ValueError(f"is not an eartrack CSV: it has no column {missing[0]!r}")
    stripped = ((skipped + reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return header, ((line, row) for line, row in stripped if any(row))


def _ear(cells: dict[str, str]) -> Ear:
    if cells["side"].lower() not in tuple(Side):
        raise ValueError(f"side is {cells['side']!r}, not left or right")
    box = Box(*(_number(cells, name) for name in _BOX))
    if min(box.width, box.height) < 0:
        raise ValueError("the box has a negative size")
    return Ear(
        box,
        Side(cells["side"].lower()),
        _number(cells, "score") if cells["score"] else None,
        raw_box=Box(*(_number(cells, f"raw_{n}") for n in _BOX)) if cells.get("raw_x") else None,
        mask_area=_whole(cells, "mask_area") if cells.get("mask_area") else None,
        tilt_deg=_number(cells, "tilt_deg") if cells.get("tilt_deg") else None,
        corrected=bool(cells.get("corrected") and _whole(cells, "corrected")),
    )


def _number(cells: dict[str, str], name: str) -> float:
    with suppress(ValueError):
        if abs(number := float(cells.get(name, "").replace(",", "."))) < 1e9:
            return number
    raise ValueError(f"{name} is {cells.get(name, '')!r}, not a number")


def _whole(cells: dict[str, str], name: str) -> int:
    number = _number(cells, name)
    if not number.is_integer() or number < 0:
        raise ValueError(f"{name} is {cells[name]!r}, not a whole number")
    return int(number)
