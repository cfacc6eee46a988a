"""Whether a saved CSV holds a person's work."""

from contextlib import suppress
from pathlib import Path

from eartrack.core.errors import ResultsError
from eartrack.formats.csv_table import CsvTable
from eartrack.formats.record import read_record, record_path, was_edited

_HEAD_BYTES = 1 << 16
_DERIVED_HEADERS = (
    b"source,track_id,side,first_frame",
    b"source,person_id,name,side",
    b"source,frame,time_s,person_id",
    b"file,source,frame",
)
"""How a summary, bouts, a table of landmarks and a list of best pictures begin."""


def holds_corrections(path: Path) -> bool:
    """Made in the window, or in a spreadsheet. False for any other kind of file."""
    if not _is_of_frames(path):
        return False
    record = read_record(record_path(path))
    if record and any(source.corrected for source in record.sources):
        return True
    if record and record.csv_hash:
        return was_edited(path, record)
    with suppress(ResultsError), CsvTable(path) as table:
        return table.has_own_columns or any(row.get("corrected") == "1" for row in table)
    return False


def may_hide_edits(path: Path) -> bool:
    """With no hash in a record, nothing tells a spreadsheet's edits from eartrack's own rows."""
    return _is_of_frames(path) and not (
        (record := read_record(record_path(path))) and record.csv_hash
    )


def _is_of_frames(path: Path) -> bool:
    """Loosely, since a spreadsheet may have changed it. Other outputs also have track_id."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # Without the zeros, which a spreadsheet's "Unicode text" has.
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").lower()
    return b"track_id" in head and not head.startswith((b"{", *_DERIVED_HEADERS))
