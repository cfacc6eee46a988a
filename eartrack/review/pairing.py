"""Whether a saved CSV and a video belong together."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import msgspec

from eartrack.core.errors import ResultsError, SourceError
from eartrack.core.urls import is_url
from eartrack.formats.csv_reader import SavedCsv, SavedSource
from eartrack.formats.record import (
    Record,
    SourceFacts,
    csvs_beside,
    facts_of,
    read_record,
    record_path,
)
from eartrack.review.tracks import Results
from eartrack.sources.files import is_sequence
from eartrack.sources.opening import open_file
from eartrack.sources.seeking import FrameIndex

_ROUNDING_S = 0.0051
"""A spreadsheet may keep only two decimals of each time."""
_UNINDEXED_FRAMES = 5
"""A damaged file can decode to a few more frames than it has packets."""


def find_video(saved: SavedCsv) -> Path | None:
    """The video of a CSV with one source: where the CSV says, or near the CSV."""
    name, *others = saved.sources
    namesake = None
    for place in () if others else _places(name, saved.path):
        with suppress(SourceError, OSError):
            if place.is_file() or is_sequence(place):
                with open_file(place) as video:
                    if not saved.record or _recorded(saved.record, facts_of(video)):
                        return place
                namesake = namesake or place
    return namesake


def _places(name: str, csv: Path) -> Iterator[Path]:
    # A name that starts with two slashes would make Windows contact another machine.
    if not (name.replace("\\", "/").startswith("//") or is_url(name)):
        yield from (csv.parent / name, Path(name))
        # A relative name is from wherever the command ran, which is usually above the results.
        yield from (folder / name for folder in csv.absolute().parents)
    yield from (folder / _file_name(name) for folder in (csv.parent, csv.absolute().parent.parent))


def find_csv(video: Path, facts: SourceFacts) -> Path | None:
    """A CSV beside a video that is known to be of all of it, such as a recording's."""
    for csv in csvs_beside(video):
        recorded = _recorded(read_record(record_path(csv)), facts)
        if recorded and recorded.span == facts.span and csv.is_file():
            return csv
    return None


def pair(saved: SavedCsv, facts: SourceFacts, index: FrameIndex) -> tuple[Results, SourceFacts]:
    """The CSV's results for this video, and what is known of how they were made."""
    apart = f"{saved.path.name} and {_file_name(facts.name)} don't belong together"
    records = saved.record.sources if saved.record else []
    proven = _recorded(saved.record, facts)
    # A pipe or a URL leaves no fingerprint, so its results are matched as if they had no record.
    if records and not proven and all(record.fingerprint for record in records):
        raise ResultsError(f"{apart}: the CSV was made from a video with other contents")
    wanted = proven.name if proven else facts.name
    names = [name for name in saved.sources if name == wanted] or [
        name for name in saved.sources if _file_name(name) == _file_name(wanted)
    ]
    if len(names) != 1 and len(saved.sources) > 1:
        raise ResultsError(f"{apart}: it is not clear which of the CSV's sources this video is")
    name = (names or list(saved.sources))[0]
    source = saved.sources[name]
    if source.is_still:
        raise ResultsError(f"{saved.path}: has no time_s, so it is of stills and not of a video")

    first, last, count = min(source.frames), max(source.frames), len(index.times)
    renamed = not (proven or names)
    if last >= count + _UNINDEXED_FRAMES * bool(proven) or (renamed and last + 1 != count):
        raise ResultsError(f"{apart}: the CSV has {last + 1} frames, and the video {count}")
    results = Results(first)
    results.extend(source.results())
    results.times = _true_times(source, index)
    if not proven and index.key_times and results.times != index.times[first : last + 1]:
        raise ResultsError(f"{apart}: their frames have different times")
    recorded = proven or next((record for record in records if record.name == name), facts)
    is_corrected = recorded.corrected or saved.was_edited or source.has_corrected_rows
    return results, msgspec.structs.replace(
        recorded,
        name=name,
        fingerprint=facts.fingerprint,
        corrected=is_corrected,
        damage=saved.damage_of(recorded),
    )


def _recorded(record: Record | None, facts: SourceFacts) -> SourceFacts | None:
    """Its entry for the video with these contents. Copies are told apart by name."""
    sources = record.sources if record and facts.fingerprint else []
    same = [source for source in sources if source.fingerprint == facts.fingerprint]
    return min(same, key=lambda source: source.name != facts.name, default=None)


def _true_times(source: SavedSource, index: FrameIndex) -> list[float]:
    """The CSV's times, with the video's own where they differ only by rounding or are missing."""
    times = []
    for frame in range(min(source.frames), max(source.frames) + 1):
        true = index.times[min(frame, len(index.times) - 1)]
        saved = source.frames[frame].time_s if frame in source.frames else true
        times.append(true if abs(saved - true) < _ROUNDING_S else saved)
    return times


def _file_name(name: str) -> str:
    # Windows paths take both kinds of slash, so this reads names written on any system.
    return PureWindowsPath(name.partition("?")[0] if is_url(name) else name).name
