"""MOT Challenge text, which counts frames and pixels from 1."""

from eartrack.core.columns import saved_box, saved_score
from eartrack.core.results import FrameResult
from eartrack.formats.sink import TextSink

_UNUSED = -1


class MotSink(TextSink):
    """The last column, which 2D tracks leave unused, is 1 on a row that a person corrected."""

    def write(self, result: FrameResult) -> None:
        for ear in result.ears:
            x, y, width, height = saved_box(ear)
            box = (f"{term:.2f}" for term in (x + 1, y + 1, width, height))
            rest = f"{saved_score(ear):.4f}", _UNUSED, _UNUSED, 1 if ear.corrected else _UNUSED
            self.append_rows([(result.index + 1, ear.track_id, *box, *rest)])
