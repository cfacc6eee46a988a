"""An analyst's corrections. Each returns new tracks, with the rows that it changed marked."""

from collections.abc import Collection

import numpy as np

from eartrack.core.errors import ResultsError
from eartrack.core.results import Box, Ear, Floats, Side
from eartrack.review.tracks import BOX, CORRECTED, FRAME, MASK_SHAPE, TrackRows, Tracks, row_of


def delete(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    return {number: track for number, track in tracks.items() if number not in numbers}


def swap_side(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    swapped = {n: TrackRows(tracks[n].side.opposite, _marked(tracks[n].rows)) for n in numbers}
    return {**tracks, **swapped}


def merge(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    """Into the lowest-numbered one, whose box stands where two have one for the same ear."""
    kept, *others = sorted(numbers)
    merged = tracks[kept]
    for number in others:
        other = tracks[number]
        if other.side is not merged.side:
            raise ResultsError(f"track {number} is a {other.side} ear; swap a side first")
        shared, ours, theirs = np.intersect1d(merged.frames, other.frames, return_indices=True)
        for frame, one, two in zip(shared, merged.rows[ours], other.rows[theirs], strict=True):
            if not Box(*one[BOX]).overlaps(Box(*two[BOX])):
                raise ResultsError(f"tracks {kept} and {number} are two ears in frame {frame}")
        rows = np.vstack([merged.rows, _marked(np.delete(other.rows, theirs, axis=0))])
        merged = TrackRows(merged.side, rows[rows[:, FRAME].argsort()])
    return {**delete(tracks, others), kept: merged}


def split(tracks: Tracks, number: int, frame: int) -> Tracks:
    """This frame and those after it become a new track."""
    track = tracks[number]
    if frame not in track.extent[1:]:
        raise ResultsError(f"go to a frame within track {number}, after its first, to split it")
    before, after = np.split(track.rows, [track.frames.searchsorted(frame)])
    halves = TrackRows(track.side, before), TrackRows(track.side, _marked(after))
    return {**tracks, number: halves[0], next_number(tracks): halves[1]}


def set_box(tracks: Tracks, number: int, side: Side, frame: int, box: Box) -> Tracks:
    """Adjust a track's box in one frame, or give it one there. The track may be new."""
    drawn = np.array([row_of(frame, Ear(box, side, None, corrected=True))])
    if number not in tracks:
        return {**tracks, number: TrackRows(side, drawn)}
    track = tracks[number]
    if (position := track.position(frame)) is None:
        rows = np.insert(track.rows, track.frames.searchsorted(frame), drawn, axis=0)
    else:
        rows = track.rows.copy()
        rows[position, BOX], rows[position, CORRECTED], rows[position, MASK_SHAPE] = box, 1, np.nan
    return {**tracks, number: TrackRows(track.side, rows)}


def next_number(tracks: Tracks) -> int:
    return max(tracks, default=0) + 1


def _marked(rows: Floats) -> Floats:
    marked = rows.copy()
    marked[:, CORRECTED] = 1
    return marked
