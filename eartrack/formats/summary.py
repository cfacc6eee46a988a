"""One row for each track."""

from dataclasses import dataclass
from pathlib import Path

from eartrack.core.results import FrameResult, Image, Side
from eartrack.formats.record import SourceFacts
from eartrack.formats.sink import TextSink, as_text

COLUMNS = (
    *("source", "track_id", "side", "first_frame", "last_frame", "first_time_s", "last_time_s"),
    *("detected_frames", "coverage", "mean_score"),
)


@dataclass(slots=True)
class TrackSummary:
    side: Side
    first_frame: int
    last_frame: int
    first_time_s: float
    last_time_s: float
    detected_frames: int = 0
    total_score: float = 0.0

    @property
    def coverage(self) -> float:
        """The share of frames, from its first to its last, in which the ear was detected."""
        return self.detected_frames / (self.last_frame - self.first_frame + 1)

    @property
    def mean_score(self) -> float | None:
        return self.total_score / self.detected_frames if self.detected_frames else None


class SummarySink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)
        self._tracks: dict[int | None, TrackSummary] = {}

    def begin(self, source: SourceFacts) -> None:
        self._write_tracks()
        super().begin(source)

    def write(self, result: FrameResult, image: Image | None) -> None:
        for ear in result.ears:
            first = TrackSummary(ear.side, result.index, 0, result.time_s, 0)
            track = self._tracks.setdefault(ear.track_id, first)
            track.last_frame, track.last_time_s = result.index, result.time_s
            track.detected_frames += ear.score is not None
            track.total_score += ear.strength

    def finish(self) -> None:
        self._write_tracks()
        super().finish()

    def _write_tracks(self) -> None:
        self.append_rows(
            (
                *(
                    as_text(self.source.name),
                    number,
                    track.side,
                    track.first_frame,
                    track.last_frame,
                ),
                *(track.first_time_s, track.last_time_s, track.detected_frames),
                *(round(track.coverage, 4), track.mean_score and round(track.mean_score, 4)),
            )
            for number, track in self._tracks.items()
        )
        self._tracks = {}
