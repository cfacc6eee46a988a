"""The per-frame CSV, and its record."""

from pathlib import Path

import msgspec

from eartrack.core.columns import COLUMNS, rows_of
from eartrack.core.results import FrameResult
from eartrack.formats.record import SourceFacts, encode_record, file_hash, record_path
from eartrack.formats.safe_files import finish_partial, naming_faults, partial_path, start_partial
from eartrack.formats.sink import TextSink, as_text


class CsvSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self._sources: list[SourceFacts] = []

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        self._sources.append(source)
        self._name = as_text(source.name)

    def write(self, result: FrameResult) -> None:
        self.append_rows(rows_of(self._name, result, still=self.source.rate is None))

    def amend(self, **facts: object) -> None:
        self._sources[-1] = msgspec.structs.replace(self._sources[-1], **facts)

    def finish(self) -> None:
        # The old record goes first and the new one comes last, so none describes another's rows.
        record = record_path(self.path)
        with naming_faults(record):
            content = encode_record(self._sources, file_hash(partial_path(self.path)))
            start_partial(record).write_bytes(content)
            record.unlink(missing_ok=True)
            super().finish()
            finish_partial(record)
