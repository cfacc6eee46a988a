"""The per-frame CSV, and its record."""

from pathlib import Path

import msgspec

from eartrack.core.columns import COLUMNS, person_terms, rows_of, saved_people
from eartrack.core.results import FrameResult
from eartrack.formats.record import SourceFacts, encode_record, file_hash, record_path
from eartrack.formats.safe_files import finish_partial, naming_faults, partial_path, start_partial
from eartrack.formats.shape_blocks import BLOCK_EARS, Entry, entry_of, pack
from eartrack.formats.sink import TextSink, as_text
from eartrack.formats.spool import Spool


class CsvSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self._sources: list[SourceFacts] = []
        self._last_frame: int | None = None
        self._positions: dict[str, int] = {}
        self._people, self._landmarks = Spool(path), Spool(path)
        self._unpacked: list[Entry] = []

    def begin(self, source: SourceFacts) -> None:
        self._positions[source.name] = len(self._sources)
        self._sources.append(source)
        self.resume(source)

    def resume(self, source: SourceFacts) -> None:
        super().resume(source)
        self._name, self._position = as_text(source.name), self._positions[source.name]

    def write(self, result: FrameResult) -> None:
        if self._position == len(self._sources) - 1:
            self._last_frame = result.index
        self.append_rows(rows_of(self._name, result, still=self.source.rate is None))
        for person in saved_people(result):
            self._people.add((self._position, result.index, person_terms(person)))
        for ear in result.ears:
            if ear.landmarks is not None:
                self._unpacked.append(entry_of(ear, result.index, self._position))
                if len(self._unpacked) == BLOCK_EARS:
                    self._pack()

    def amend(self, **facts: object) -> None:
        amended = msgspec.structs.replace(self._sources[self._position], **facts)
        self._sources[self._position] = amended

    def finish(self) -> None:
        self._pack()
        # The old record goes first and the new one comes last, so none describes another's rows.
        record = record_path(self.path)
        with naming_faults(record):
            csv_hash = file_hash(partial_path(self.path))
            lists = self._people.chunks(), self._landmarks.chunks()
            with start_partial(record).open("xb") as file:
                file.writelines(encode_record(self._sources, csv_hash, self._last_frame, *lists))
            record.unlink(missing_ok=True)
            super().finish()
            finish_partial(record)

    def close(self) -> None:
        self._people.close()
        self._landmarks.close()
        super().close()

    def _pack(self) -> None:
        if self._unpacked:
            self._landmarks.add(pack(self._unpacked))
            self._unpacked = []
