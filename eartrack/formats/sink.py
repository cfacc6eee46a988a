"""What every export offers."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from eartrack.core.results import FrameResult
from eartrack.formats.record import SourceFacts
from eartrack.formats.safe_files import finish_partial, naming_faults, partial_path, start_partial

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


class Sink(ABC):
    """Takes results as they come. Its file bears its name only after `finish`."""

    source: SourceFacts

    def begin(self, source: SourceFacts) -> None:
        """The results that follow are of this source."""
        self.source = source

    def resume(self, source: SourceFacts) -> None:
        """They are again of this source, which was begun earlier. Cameras take turns so."""
        self.source = source

    @abstractmethod
    def write(self, result: FrameResult) -> None: ...

    def amend(self, **facts: object) -> None:  # noqa: B027
        """Add to the facts of the current source what is known only at its end."""

    def finish(self) -> None:  # noqa: B027
        """Complete the output."""

    def close(self) -> None:  # noqa: B027
        """Release what it holds, finished or not."""


class TextFile:
    """A text file that holds only whole rows, whenever and however the run ends."""

    def __init__(self, path: Path, header: Iterable[str] = ()) -> None:
        self.path = path
        with naming_faults(path):
            self._file = start_partial(path).open("xb", buffering=0)
        self._size = 0
        self._text = io.StringIO()
        self._writer = csv.writer(self._text)
        if header:
            self.append_rows([header])
        self._header_size = self._size

    def append_rows(self, rows: Iterable[Iterable[object]]) -> None:
        self.append(self.encoded(rows))

    def encoded(self, rows: Iterable[Iterable[object]]) -> bytes:
        self._text.seek(0)
        self._text.truncate()
        self._writer.writerows(rows)
        return self._text.getvalue().encode()

    def append(self, content: bytes) -> None:
        with naming_faults(self.path):
            try:
                written = 0
                while written < len(content):
                    written += self._file.write(content[written:])
            except OSError:
                self._file.truncate(self._size)
                raise
        self._size += written

    def finish(self) -> None:
        self._file.close()
        with naming_faults(self.path):
            finish_partial(self.path)

    def close(self) -> None:
        if not self._file.closed:
            self._file.close()
            if self._size == self._header_size:
                partial_path(self.path).unlink(missing_ok=True)


class TextSink(TextFile, Sink):
    """An output that is one such file."""


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return "'" + cell if cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
