"""The cells of a saved CSV, also after a spreadsheet has saved it again."""

import csv
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

from eartrack.core.columns import BOX, COLUMNS
from eartrack.core.errors import ResultsError

_NEEDED = ("source", "frame", "time_s", "track_id", "side", *BOX.columns, "score", "state")


class CsvTable:
    """Enter it, and iterate it for each row by column name.

    A `ValueError` raised meanwhile leaves as a `ResultsError` that names the file and the line.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._line = 0
        self._is_line_ended = True

    def __enter__(self) -> Self:
        try:
            # Only a source's name can be other than ASCII, and it is no more than a hint.
            self._file = self._path.open(encoding="utf-8-sig", errors="replace", newline="")
        except OSError as error:
            raise ResultsError(f"{self._path}: {error.strerror}") from error
        try:
            self._read_header()
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return self

    @property
    def has_own_columns(self) -> bool:
        """Someone has added columns, which eartrack would not write again."""
        return not set(self._header) <= {*COLUMNS, ""}

    def __iter__(self) -> Iterator[dict[str, str]]:
        for row in self._reader:
            self._line = self._lines_above + self._reader.line_num
            cells = [cell.strip() for cell in row]
            if any(cells):
                # Some programs leave out a row's last, empty cells, but they still end its line.
                if len(cells) < len(_NEEDED if self._is_line_ended else self._header):
                    raise ValueError("the row is cut short")
                yield dict(zip_longest(self._header, cells, fillvalue=""))

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._file.close()
        if isinstance(error, ValueError | csv.Error):
            where = f"{self._path}: line {self._line}" if self._line else self._path
            raise ResultsError(f"{where}: {error}") from error

    def _noting_ends(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._is_line_ended = line.endswith(("\n", "\r"))
            yield line

    def _read_header(self) -> None:
        # A title, or Excel's "sep=;", may stand above the header.
        lines = enumerate(self._file)
        likely = ((n, line) for n, line in lines if "track_id" in line.lower() or "\0" in line)
        self._lines_above, first = next(likely, (0, ""))
        if "\0" in first:
            raise ValueError("is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'")
        self._reader = csv.reader(
            self._noting_ends(chain([first], self._file)), delimiter=max(",;\t", key=first.count)
        )
        self._header = [name.strip().lower() for name in next(self._reader, [])]
        if missing := [name for name in _NEEDED if name not in self._header]:
            raise ValueError(f"is not an eartrack CSV: it has no column {missing[0]!r}")
