"""JSON Lines on standard output, for other programs to read as a run goes."""

import sys

import msgspec

from eartrack.core.columns import (
    EAR_COLUMNS,
    PERSON_COLUMNS,
    ear_cells,
    people_cells,
    saved_points,
    wall_time_cell,
)
from eartrack.core.results import Ear, FrameResult
from eartrack.formats.sink import Sink


class JsonLinesSink(Sink):
    def write(self, result: FrameResult) -> None:
        line = {
            "source": self.source.name,
            "frame": result.index,
            "time_s": result.time_s,
            "wall_time": wall_time_cell(result),
            "skipped": result.skipped,
            "ears": [_described(ear) for ear in result.ears],
            "people": [dict(zip(PERSON_COLUMNS, c, strict=True)) for c in people_cells(result)],
            "width": self.source.width or None,
            "height": self.source.height or None,
        }
        sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
        sys.stdout.buffer.flush()


def _described(ear: Ear) -> dict[str, object]:
    described: dict[str, object] = dict(zip(EAR_COLUMNS, ear_cells(ear), strict=True))
    described["landmarks"] = None if ear.landmarks is None else saved_points(ear.landmarks).tolist()
    return described
