"""One video under review: its results, the corrections made to them, and their export."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from eartrack.core.errors import ResultsError
from eartrack.core.results import Floats
from eartrack.export.exports import Exports, Outputs
from eartrack.formats.csv_reader import SavedCsv, read_csv
from eartrack.formats.record import SourceFacts, facts_of
from eartrack.review.pairing import find_csv, pair
from eartrack.review.tracks import Results, Tracks
from eartrack.sources.base import Span
from eartrack.sources.seeking import index_frames
from eartrack.sources.video import Video

_UNDO_DEPTH = 100


class Review:
    facts: SourceFacts
    results: Results
    csv: Path | None
    """Where the results were read from, or last saved."""
    _saved_tracks: Tracks | None

    def __init__(self, video: Path, saved: SavedCsv | None = None) -> None:
        """Reads through the file, so make it off the window's thread."""
        self.video = video
        with Video(video) as opened:
            facts = facts_of(opened)
        self.index = index_frames(video)
        self.inputs = [video]
        """Files that no export may replace."""
        self.is_temporary = False
        self._all_times: tuple[object, Floats] = None, np.empty(0)
        self.restart(facts)
        if saved:
            self._adopt(saved)
        elif beside := find_csv(video, facts):
            # It was not asked for, so a spoilt one must not keep the video from opening.
            with suppress(ResultsError):
                self._adopt(read_csv(beside))

    def _adopt(self, saved: SavedCsv) -> None:
        self.results, self.facts = pair(saved, self.facts, self.index)
        self._saved_tracks, self.csv = self.results.tracks, saved.path
        if saved.has_own_columns or len(saved.sources) > 1:
            self.inputs.append(saved.path)

    def restart(self, facts: SourceFacts) -> None:
        """Drop all results, for a new analysis."""
        self.facts = facts
        self.results = Results()
        self.times = list(self.index.times)
        """Of all frames, analysed or not."""
        self.csv = None
        self._undo: list[Tracks] = []
        self._redo: list[Tracks] = []
        self._saved_tracks = None

    def time_of(self, frame: int) -> float:
        """Decoding has the last word: in a damaged file, some packets give no frame."""
        results = self.results
        return (
            results.times[frame - results.first] if frame in results.frames else self.times[frame]
        )

    def frame_at(self, time_s: float) -> int:
        """The frame that shows at this time."""
        return max(bisect_right(range(self.frame_count), time_s, key=self.time_of) - 1, 0)

    def all_times(self) -> Floats:
        frames = self.results.frames
        if self._all_times[0] != (frames, self.frame_count):
            times = self.times[: frames.start] + self.results.times + self.times[frames.stop :]
            self._all_times = (frames, self.frame_count), np.array(times)
        return self._all_times[1]

    def analysis_ended(self, damage: str | None) -> None:
        self.times = list(self.results.times)
        self.facts = msgspec.structs.replace(self.facts, damage=damage)

    @property
    def frame_count(self) -> int:
        return max(len(self.times), self.results.frames.stop)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    @property
    def has_unsaved_corrections(self) -> bool:
        return self._saved_tracks is not None and self.results.tracks is not self._saved_tracks

    def correct(self, tracks: Tracks) -> None:
        if self._saved_tracks is None:
            self._saved_tracks = self.results.tracks
        self._undo = [*self._undo[1 - _UNDO_DEPTH :], self.results.tracks]
        self._redo = []
        self.results.tracks = tracks

    def undo(self) -> None:
        self._redo.append(self.results.tracks)
        self.results.tracks = self._undo.pop()

    def redo(self) -> None:
        self._undo.append(self.results.tracks)
        self.results.tracks = self._redo.pop()

    def export(self, outputs: Outputs, frames: range, *, overwrite: bool) -> Iterator[float]:
        """Export the results as they are now. Run the iterator, in any thread, for the progress."""
        results = replace(self.results)
        end_s = self.time_of(frames.stop) if frames.stop < self.frame_count else None
        facts = msgspec.structs.replace(
            self.facts,
            span=Span(self.time_of(frames.start), end_s),
            corrected=self.facts.corrected or self.can_undo,
        )

        def steps() -> Iterator[float]:
            outputs.check(overwrite=overwrite, inputs=self.inputs)
            with Exports(outputs) as exports:
                exports.begin(facts, self.video)
                for done, result in enumerate(results.between(frames.start, frames.stop)):
                    exports.write(result)
                    yield done / len(frames)
                exports.finish()
            if outputs.csv and frames == results.frames:
                self._saved_tracks, self.csv = results.tracks, outputs.csv

        return steps()
