"""The per-frame CSV."""

from pathlib import Path

import msgspec

from eartrack.core.columns import COLUMNS, rows_of
from eartrack.core.results import FrameResult, Image
from eartrack.formats.record import SourceFacts, encode_provenance, sidecar_path
from eartrack.formats.safe_files import finish_partial, naming_faults, start_partial
from eartrack.formats.sink import TextSink, as_text


class CsvSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self.sources: list[SourceFacts] = []

    def begin(self, source: SourceFacts) -> None:
        super().begin(source)
        self.sources.append(source)
        self._name = as_text(source.name)

    def write(self, result: FrameResult, image: Image | None = None) -> None:
        self.append_rows(rows_of(self._name, result, still=self.source.rate is None))

    def note_damage(self, damage: str) -> None:
        self.sources[-1] = msgspec.structs.replace(self.source, damage=damage)

    def finish(self) -> None:
        # The old record goes first and the new one comes last, so none describes another's rows.
        sidecar = sidecar_path(self.path)
        with naming_faults(sidecar):
            start_partial(sidecar).write_bytes(encode_provenance(self.sources))
            sidecar.unlink(missing_ok=True)
            super().finish()
            finish_partial(sidecar)
