"""The rows of a timeline: each person's left and right ear, and then ears that are nobody's."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Side
from eartrack.review.tracks import Results, Tracks

_NO_FRAMES = np.empty(0, np.int64)


class Lane(NamedTuple):
    person_id: int | None
    side: Side
    tracks: list[int]
    """None for an ear that never shows, and several once one has been split."""
    in_view: NDArray[np.int64] = _NO_FRAMES
    """The frames that its person is in."""

    def track_near(self, frame: int, tracks: Tracks) -> list[int]:
        """The one that is nearest to this frame, if it has any."""
        return sorted(self.tracks, key=lambda n: np.abs(tracks[n].frames - frame).min())[:1]


def lanes_of(results: Results) -> list[Lane]:
    in_view, loose = results.frames_by_person(), []
    owned: dict[int, list[int]] = defaultdict(list)
    for number, track in sorted(results.tracks.items()):
        if track.person_id:
            owned[track.person_id].append(number)
        else:
            loose.append(Lane(None, track.side, [number]))
    return [
        Lane(
            person_id,
            side,
            [number for number in owned[person_id] if results.tracks[number].side is side],
            in_view.get(person_id, _NO_FRAMES),
        )
        for person_id in sorted({*in_view, *owned})
        for side in Side
    ] + loose
