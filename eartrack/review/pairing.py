"""Whether a saved CSV and a video belong together."""

from pathlib import Path, PureWindowsPath

import msgspec

from eartrack.core.errors import ResultsError
from eartrack.formats.csv_reader import SavedCsv, SavedSource
from eartrack.formats.record import (
    FORMAT_VERSION,
    Provenance,
    SourceFacts,
    read_provenance,
    sidecar_path,
)
from eartrack.review.tracks import Results
from eartrack.sources.seeking import FrameIndex

_ROUNDING_S = 0.0051
"""A spreadsheet may keep only two decimals of each time."""


def find_video(saved: SavedCsv) -> Path | None:
    """The video of a CSV with one source: where the CSV says, or beside it."""
    name, *others = saved.sources
    # A name that starts with two slashes would make Windows contact another machine.
    named = (
        [] if name.replace("\\", "/").startswith("//") else [saved.path.parent / name, Path(name)]
    )
    places = (
        *named,
        saved.path.parent / _file_name(name),
        saved.path.parent.parent / _file_name(name),
    )
    return None if others else next((place for place in places if place.is_file()), None)


def find_csv(video: Path, facts: SourceFacts) -> Path | None:
    """A CSV beside a video that is known to be of all of it, such as a recording's."""
    for csv in (video.with_suffix(".csv"), video.with_name(video.name + ".csv")):
        record = _record_of(read_provenance(sidecar_path(csv)), facts)
        if record and record.span == facts.span and csv.is_file():
            return csv
    return None


def pair(saved: SavedCsv, facts: SourceFacts, index: FrameIndex) -> tuple[Results, SourceFacts]:
    """The CSV's results for this video, and what is known of how they were made."""
    apart = f"{saved.path.name} and {_file_name(facts.name)} don't belong together"
    provenance = read_provenance(sidecar_path(saved.path))
    if provenance and provenance.format > FORMAT_VERSION:
        raise ResultsError(f"{saved.path}: made by a newer eartrack; upgrade to open it")
    record = _record_of(provenance, facts)
    if provenance and not record:
        raise ResultsError(f"{apart}: the CSV was made from a video with other contents")
    wanted = record.name if record else facts.name
    names = [name for name in saved.sources if name == wanted] or [
        name for name in saved.sources if _file_name(name) == _file_name(wanted)
    ]
    if len(names) != 1 and len(saved.sources) > 1:
        raise ResultsError(f"{apart}: it is not clear which of the CSV's sources this video is")
    source = saved.sources[(names or list(saved.sources))[0]]

    last = max(source.times)
    renamed = not (record or names)
    if last >= len(index.times) + 5 * bool(record) or (renamed and last + 1 != len(index.times)):
        raise ResultsError(
            f"{apart}: the CSV has {last + 1} frames, and the video {len(index.times)}"
        )
    times = _true_times(source, index)
    if not record and index.key_times and times != index.times[min(source.times) : last + 1]:
        raise ResultsError(f"{apart}: their frames have different times")
    return source.results(times), msgspec.structs.replace(record or facts, name=facts.name)


def _record_of(provenance: Provenance | None, facts: SourceFacts) -> SourceFacts | None:
    sources = provenance.sources if provenance else []
    return next((source for source in sources if source.fingerprint == facts.fingerprint), None)


def _true_times(source: SavedSource, index: FrameIndex) -> list[float]:
    """The CSV's times, with the video's own where they differ only by rounding or are missing."""
    times = []
    for frame in range(min(source.times), max(source.times) + 1):
        true = index.times[min(frame, len(index.times) - 1)]
        saved = source.times.get(frame, true)
        times.append(true if abs(saved - true) < _ROUNDING_S else saved)
    return times


def _file_name(name: str) -> str:
    # Windows paths take both kinds of slash, so this reads names written on any system.
    return PureWindowsPath(name).name
