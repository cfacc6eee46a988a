"""A row for each person in each frame."""

from pathlib import Path

from eartrack.core.columns import PERSON_COLUMNS, people_cells, time_cell
from eartrack.core.results import FrameResult
from eartrack.formats.sink import TextSink, as_text

COLUMNS = ("source", "frame", "time_s", *PERSON_COLUMNS)


class PeopleSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)

    def write(self, result: FrameResult) -> None:
        start = as_text(self.source.name), result.index, time_cell(result, self.source.rate is None)
        self.append_rows([*start, *cells] for cells in people_cells(result))
