"""The public functions for saved results. They are apart from `api`, so as to load no network."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from eartrack.core.columns import COLUMNS, EAR_FIELDS, rows_of
from eartrack.core.errors import ResultsError
from eartrack.core.results import FrameResult
from eartrack.core.urls import public_name
from eartrack.formats.csv_reader import load_csv
from eartrack.review.exporting import Stored, damages_of
from eartrack.sources.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES

if TYPE_CHECKING:
    import pandas

FileName = str | os.PathLike[str]

_log = logging.getLogger("eartrack")


def read_csv(path: FileName, source: FileName | None = None) -> list[FrameResult]:
    """The results in a saved CSV, with their corrections: of each source in turn, or of one.

    If they are known to lack part of a source, that is logged as a warning.
    """
    if not isinstance(path, str | os.PathLike):
        raise ResultsError(f"read_csv takes a CSV's path, not {type(path).__name__}")
    if Path(path).suffix.lower() in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES):
        raise ResultsError(f"{public_name(path)}: is not a CSV; use eartrack.track or detect")
    saved = load_csv(Path(path))
    names = list(saved.sources) if source is None else [str(source)]
    if names[0] not in saved.sources:
        raise ResultsError(f"{path}: has no source {public_name(source)!r}")
    chosen = [Stored.without_video(saved, name) for name in names]
    for damage in damages_of(chosen):
        _log.warning("%s, so these results lack part of the video", damage)
    return [result for stored in chosen for result in stored.results]


def to_dataframe(results: Iterable[FrameResult], source: FileName = "") -> "pandas.DataFrame":
    """Results as a table with the CSV's rows and columns. Needs pandas."""
    import pandas

    if isinstance(results, FrameResult):
        raise ResultsError(
            "to_dataframe takes several results; for one, use to_dataframe([result])"
        )
    name, given = public_name(source), results if isinstance(results, Iterable) else [results]
    rows = (row for result in given for row in rows_of(name, _as_frame(result)))
    whole_numbers = {each.attribute: "Int64" for each in EAR_FIELDS if each.kind in (int, bool)}
    floats = {name: float for each in EAR_FIELDS if each.scale > 1 for name in each.columns}
    return pandas.DataFrame(rows, columns=COLUMNS).astype(whole_numbers | floats)


def _as_frame(result: object) -> FrameResult:
    if not isinstance(result, FrameResult):
        raise ResultsError("to_dataframe takes FrameResults, from eartrack.track or read_csv")
    return result
