"""The per-frame CSV, and its record."""

from pathlib import Path

import msgspec

from eartrack.core.columns import COLUMNS, person_terms, rows_of, saved_people
from eartrack.core.results import FrameResult
from eartrack.formats.record import SourceFacts, encode_record, file_hash, record_path
from eartrack.formats.safe_files import finish_partial, naming_faults, partial_path, start_partial
from eartrack.formats.sink import TextSink, as_text
from eartrack.formats.spool import Spool


class CsvSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self._sources: list[SourceFacts] = []
        self._last_frame: int | None = None
        self._people = Spool(path)

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        self._sources.append(source)
        self._name = as_text(source.name)

    def write(self, result: FrameResult) -> None:
        self._last_frame = result.index
        self.append_rows(rows_of(self._name, result, still=self.source.rate is None))
        for person in saved_people(result):
            self._people.add((len(self._sources) - 1, result.index, person_terms(person)))

    def amend(self, **facts: object) -> None:
        self._sources[-1] = msgspec.structs.replace(self._sources[-1], **facts)

    def finish(self) -> None:
        # The old record goes first and the new one comes last, so none describes another's rows.
        record = record_path(self.path)
        with naming_faults(record):
            csv_hash, people = file_hash(partial_path(self.path)), self._people.chunks()
            with start_partial(record).open("xb") as file:
                file.writelines(encode_record(self._sources, csv_hash, self._last_frame, people))
            record.unlink(missing_ok=True)
            super().finish()
            finish_partial(record)

    def close(self) -> None:
        self._people.close()
        super().close()
