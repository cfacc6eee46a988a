"""A row for each ear in each frame, with all its landmarks."""

from pathlib import Path

import msgspec

from eartrack.core.columns import saved_points, saved_quality, time_cell
from eartrack.core.results import LANDMARKS, FrameResult
from eartrack.formats.sink import TextSink, as_text

COLUMNS = (
    *("source", "frame", "time_s", "person_id", "track_id", "side", "state", "quality"),
    *(f"{axis}{point}" for point in range(LANDMARKS) for axis in "xy"),
)


class LandmarkSink(TextSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path, COLUMNS)

    def write(self, result: FrameResult) -> None:
        start = as_text(self.source.name), result.index, time_cell(result, self.source.rate is None)
        lines = []
        for ear in result.ears:
            if ear.landmarks is not None:
                cells = *start, ear.person_id, ear.track_id, ear.side, ear.state, saved_quality(ear)
                # A JSON list of numbers is a CSV's row, and is made several times faster.
                numbers = msgspec.json.encode(saved_points(ear.landmarks).ravel().tolist())[1:-1]
                labels = self.encoded([cells]).removesuffix(b"\r\n")
                lines += [labels, b",", numbers.replace(b"null", b""), b"\r\n"]
        self.append(b"".join(lines))
