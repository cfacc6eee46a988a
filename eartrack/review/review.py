"""One video under review: its results, the corrections made to them, and their export."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from eartrack.analysis.models import Models
from eartrack.core.errors import ResultsError
from eartrack.core.outputs import CSV, Outputs
from eartrack.core.results import Floats
from eartrack.export.exports import Exports
from eartrack.formats.csv_reader import SavedCsv, load_csv
from eartrack.formats.record import SourceFacts, facts_of, file_hash, printable, record_path
from eartrack.review.drafts import Draft, Origin
from eartrack.review.exporting import Stored, check_exportable, write_stored
from eartrack.review.history import History
from eartrack.review.pairing import find_csv, pair
from eartrack.review.tracks import Results, Tracks
from eartrack.sources.base import Span
from eartrack.sources.opening import open_file
from eartrack.sources.seeking import index_frames


class Review:
    facts: SourceFacts
    results: Results
    csv: Path | None
    """Where the results were read from, or last saved."""
    _csv_hash: str | None

    def __init__(self, video: Path, saved: SavedCsv | None = None) -> None:
        """Reads through the file, so make it off the window's thread."""
        self.video = video
        with open_file(video) as opened:
            if not opened.path:
                raise ResultsError(f"{video}: can be read only once; save it as a file first")
            facts, self._inputs = facts_of(opened), opened.files
        self.index = index_frames(video)
        self.is_temporary = False
        self._all_times: tuple[object, Floats] = None, np.empty(0)
        self._draft: Draft | None = None
        self._saving = threading.Lock()
        self.results = Results()
        self.restart(facts)
        if saved:
            self._adopt(saved)
        elif beside := find_csv(video, facts):
            # It was not asked for, so a spoilt one must not keep the video from opening.
            with suppress(ResultsError):
                self._adopt(load_csv(beside))

    def _adopt(self, saved: SavedCsv) -> None:
        self.results, facts = pair(saved, self.facts, self.index)
        self.facts = msgspec.structs.replace(facts, name=self.facts.name)
        self.csv, self._csv_hash = saved.path, saved.hash
        if saved.has_own_columns or len(saved.sources) > 1 or saved.path.suffix.lower() != ".csv":
            self._inputs.append(saved.path)

    def restart(self, facts: SourceFacts) -> None:
        """Drop all results, for a new analysis. When each frame was captured stays true."""
        self.discard_draft()
        self.facts = facts
        self.results = Results(wall_times=self.results.wall_times)
        self.times = list(self.index.times)
        """Of all frames, analysed or not."""
        self.csv = self._csv_hash = None
        self._history = History()
        self._uncorrected: Tracks | None = None
        self._saved_tracks: Tracks | None = None
        """Both are None until the first correction."""

    def restore(self, draft: Draft, origin: Origin) -> None:
        """Take up the corrections that an earlier run of the program left unsaved."""
        results = draft.results()
        self.restart(msgspec.structs.replace(origin.facts, name=self.facts.name, corrected=True))
        self.results, self._saved_tracks = results, {}
        self.csv, self._csv_hash = Path(origin.csv) if origin.csv else None, origin.csv_hash
        try:
            self._keep_draft()
        except BaseException:
            draft.close()
            raise
        draft.discard()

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
        return bool(self._history.undoable)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.redoable)

    @property
    def is_corrected(self) -> bool:
        is_changed = self._uncorrected is not None and self.results.tracks is not self._uncorrected
        return self.facts.corrected or is_changed

    @property
    def has_unsaved_corrections(self) -> bool:
        return self._saved_tracks is not None and self.results.tracks is not self._saved_tracks

    @property
    def own_csv(self) -> Path | None:
        """The file that saving may replace without asking: nothing in it would be lost."""
        if not self.csv or self.csv in self._inputs or not self._csv_hash:
            return None
        with suppress(OSError):
            return self.csv if file_hash(self.csv) == self._csv_hash else None
        return None

    def newer_csv(self, other: "Review") -> Path | None:
        """The CSV that this opens with, if the other review has saved it since it was read."""
        csv = self.csv or find_csv(self.video, self.facts)
        return (
            csv if csv and _is_same(csv, other.csv) and self._csv_hash != other._csv_hash else None
        )

    def correct(self, tracks: Tracks) -> None:
        """An `OutputError` here, or from undo or redo, says that only the draft has failed."""
        before = self.results.tracks
        self._uncorrected = before if self._uncorrected is None else self._uncorrected
        self._saved_tracks = before if self._saved_tracks is None else self._saved_tracks
        self._history.note(before)
        self._change(tracks)

    def undo(self) -> None:
        self._change(self._history.undo(self.results.tracks))

    def redo(self) -> None:
        self._change(self._history.redo(self.results.tracks))

    def discard_draft(self) -> None:
        if self._draft:
            self._draft.discard()
        self._draft = None

    def close(self) -> None:
        """Unsaved corrections stay in their draft."""
        if self._draft:
            self._draft.close()
        self._draft = None

    def save(self, csv: Path, *, overwrite: bool = False) -> Iterator[float]:
        """Write all results as they are now, and make that file the working one."""
        tracks, is_own = self.results.tracks, _is_same(csv, self.own_csv)
        outputs, frames = Outputs({CSV: csv}), self.results.frames
        writing = self._write(outputs, frames, overwrite or is_own, self._inputs, is_own)

        def steps() -> Iterator[float]:
            yield from writing
            with self._saving:
                self._saved_tracks, self.csv, self._csv_hash = tracks, csv, file_hash(csv)
                self.discard_draft()
                self._keep_draft()

        return steps()

    def export(
        self,
        outputs: Outputs,
        frames: range,
        models: Models,
        *,
        overwrite: bool,
    ) -> Iterator[float]:
        """Export the results as they are now. Run the iterator, in any thread, for the progress."""
        working = [self.csv, record_path(self.csv)] if self.csv else []
        return self._write(outputs, frames, overwrite, self._inputs + working, False, models)

    def _write(
        self,
        outputs: Outputs,
        frames: range,
        overwrite: bool,
        inputs: list[Path],
        is_own: bool,
        models: Models | None = None,
    ) -> Iterator[float]:
        span = self.facts.span
        if frames != self.results.frames or (frames.stop < self.frame_count and not span.end_s):
            end_s = self.time_of(frames.stop) if frames.stop < self.frame_count else None
            span = Span(self.time_of(frames.start), end_s)
        facts = msgspec.structs.replace(self.facts, span=span, corrected=self.is_corrected)
        results = replace(self.results).between(frames.start, frames.stop)
        stored, by_a_person = Stored(facts, results, self.video), is_own or facts.corrected

        def steps() -> Iterator[float]:
            check_exportable(facts, outputs)
            exports = Exports(outputs, overwrite=overwrite, inputs=inputs, by_a_person=by_a_person)
            with exports:
                for done, _ in enumerate(write_stored(stored, exports, models)):
                    yield done / len(frames)
                exports.finish()

        return steps()

    def _change(self, tracks: Tracks) -> None:
        with self._saving:
            self.results.tracks = tracks
            self._keep_draft()

    def _keep_draft(self) -> None:
        if not self.has_unsaved_corrections:
            self.discard_draft()
        elif self._draft:
            self._draft.update(self.results.tracks)
        else:
            may_replace = self.csv and self.csv not in self._inputs
            origin = Origin(
                self.facts,
                printable(self.video.absolute()),
                printable(self.csv.absolute()) if self.csv else None,
                self._csv_hash if may_replace else None,
            )
            self._draft = Draft.start(origin, self.results)


def _is_same(path: Path, other: Path | None) -> bool:
    return bool(other and path.resolve() == other.resolve())
