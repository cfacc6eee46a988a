"""One row for each track."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from eartrack.core.columns import saved_score
from eartrack.core.results import Ear, FrameResult, Side
from eartrack.formats.bouts import Tally, TallySink
from eartrack.formats.record import SourceFacts

COLUMNS = (
    *("source", "track_id", "side", "first_frame", "last_frame", "first_time_s", "last_time_s"),
    *("detected_frames", "coverage", "mean_score", "corrected_frames", "person_id", "visible_s"),
)


@dataclass(slots=True)
class TrackSummary:
    side: Side
    first_frame: int
    last_frame: int
    first_time_s: float
    last_time_s: float
    skipped_frames: int = 0
    """Between those, and not analysed."""
    seen_frames: int = 0
    """Detected or drawn."""
    scored_frames: int = 0
    total_score: float = 0.0
    corrected_frames: int = 0
    person_id: int | None = None

    @property
    def coverage(self) -> float:
        """The share of analysed frames, from its first to its last, in which the ear was seen."""
        return self.seen_frames / (self.last_frame - self.first_frame + 1 - self.skipped_frames)

    @property
    def mean_score(self) -> float | None:
        return self.total_score / self.scored_frames if self.scored_frames else None

    def add(self, ear: Ear) -> None:
        self.person_id = self.person_id or ear.person_id
        self.seen_frames += ear.seen
        self.corrected_frames += ear.corrected
        if ear.score is not None:
            self.scored_frames += 1
            self.total_score += saved_score(ear)


class SummarySink(TallySink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS, _Tracks)


class _Tracks(Tally):
    def __init__(self, source: SourceFacts) -> None:
        super().__init__(source)
        self._tracks: dict[int, tuple[TrackSummary, int]] = {}
        """Each with the count of skipped frames when it began."""
        self._skipped = 0

    def add(self, result: FrameResult) -> None:
        super().add(result)
        self._skipped += result.skipped
        for ear in result.ears:
            new = TrackSummary(ear.side, result.index, 0, result.time_s, 0), self._skipped
            track, skipped_before = self._tracks.setdefault(ear.track_id or 0, new)
            track.last_frame, track.last_time_s = result.index, result.time_s
            track.skipped_frames = self._skipped - skipped_before
            track.add(ear)

    def rows(self) -> Iterable[Iterable[object]]:
        visible_s: dict[int, float] = defaultdict(float)
        for bout in self.bouts:
            visible_s[bout.track_id] += bout.duration_s
        for number, (track, _) in sorted(self._tracks.items()):
            yield (
                *(number, track.side),
                *(track.first_frame, track.last_frame, track.first_time_s, track.last_time_s),
                *(track.seen_frames, round(track.coverage, 4)),
                *(track.mean_score and round(track.mean_score, 4), track.corrected_frames),
                *(track.person_id, round(visible_s[number], 6)),
            )
