"""Results as the rows of a table: one for each ear, and one for each frame with none."""

from collections.abc import Iterator

from eartrack.core.results import Box, FrameResult

EAR_COLUMNS = (
    *("track_id", "side", "x", "y", "width", "height", "score", "state"),
    *("raw_x", "raw_y", "raw_width", "raw_height", "corrected", "mask_area", "tilt_deg"),
)
COLUMNS = ("source", "frame", "time_s", *EAR_COLUMNS, "wall_time")

Cell = str | int | float | None


def rows_of(source: str, result: FrameResult, *, still: bool = False) -> Iterator[list[Cell]]:
    """In the order of `COLUMNS`, with None for an empty cell."""
    start: list[Cell] = [source, result.index, None if still else result.time_s]
    wall_time = result.wall_time.isoformat(timespec="milliseconds") if result.wall_time else None
    for ear in result.ears:
        yield [
            *start,
            *(ear.track_id, ear.side.value, *_rounded(ear.box)),
            *(None if ear.score is None else round(ear.score, 4), ear.state.value),
            *_rounded(ear.raw_box),
            *(int(ear.corrected), ear.mask_area, ear.tilt_deg, wall_time),
        ]
    if not result.ears:
        state = "skipped" if result.skipped else None
        yield [*start, *(state if name == "state" else None for name in EAR_COLUMNS), wall_time]


def _rounded(box: Box | None) -> list[float | None]:
    return [round(float(term), 2) for term in box] if box else [None] * 4
