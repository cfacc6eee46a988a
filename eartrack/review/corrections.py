"""An analyst's corrections. Each returns new tracks, with the rows that it changed marked."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from eartrack.core.errors import ResultsError
from eartrack.core.results import Box, Ear, Person, Side
from eartrack.core.shapes import stretch_between
from eartrack.review.tracks import Results, Rows, TrackRows, Tracks, as_rows, joined


def delete(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    return {number: track for number, track in tracks.items() if number not in numbers}


def swap_side(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    swapped = {n: TrackRows(tracks[n].side.opposite, _marked(tracks[n].rows)) for n in numbers}
    return {**tracks, **swapped}


def merge(tracks: Tracks, numbers: Collection[int]) -> Tracks:
    """Into the lowest-numbered one, whose person they take, and whose box stands where two
    have one for the same ear.
    """
    kept, *others = sorted(numbers)
    merged = tracks[kept]
    for number in others:
        other = tracks[number]
        if other.side is not merged.side:
            raise ResultsError(f"track {number} is a {other.side} ear; swap a side first")
        shared, ours, theirs = np.intersect1d(merged.frames, other.frames, return_indices=True)
        boxes = merged.rows["box"][ours], other.rows["box"][theirs]
        for frame, one, two in zip(shared, *boxes, strict=True):
            if not Box(*one).overlaps(Box(*two)):
                raise ResultsError(f"tracks {kept} and {number} are two ears in frame {frame}")
        rows = joined(merged.rows, _marked(np.delete(other.rows, theirs)))
        if person_id := merged.person_id or other.person_id:
            rows["corrected"] |= rows["person_id"] != person_id
            rows["person_id"] = person_id
        merged = TrackRows(merged.side, rows.take(rows["frame"].argsort()))
    return {**delete(tracks, others), kept: merged}


def split(tracks: Tracks, number: int, frame: int) -> Tracks:
    """This frame and those after it become a new track."""
    track = tracks[number]
    if frame not in track.extent[1:]:
        raise ResultsError(f"go to a frame within track {number}, after its first, to split it")
    before, after = np.split(track.rows, [track.frames.searchsorted(frame)])
    halves = TrackRows(track.side, before), TrackRows(track.side, _marked(after))
    return {**tracks, number: halves[0], next_number(tracks): halves[1]}


def set_box(
    tracks: Tracks, number: int, side: Side, frame: int, box: Box, people: Sequence[Person] = ()
) -> Tracks:
    """Adjust a track's box in one frame, or give it one there. The track may be new.

    `people` are those in that frame. Landmarks that the row had follow the box.
    """
    track = tracks.get(number, TrackRows(side, as_rows([])))
    person_id = track.person_id if number in tracks else _bearer(people, box)
    yaw_deg = next((each.yaw_deg for each in people if each.person_id == person_id), None)
    ear = Ear(box, side, None, raw_box=box, corrected=True, drawn=True)
    ear = replace(ear, person_id=person_id, head_yaw_deg=yaw_deg)
    start, stop = track.frames.searchsorted([frame, frame + 1]).tolist()
    row = as_rows([(frame, None, ear)])
    for old in track.rows[start:stop]:
        if not math.isnan(old["score"]):
            row = _marked(track.rows[start:stop])
            row["box"], row["mask_area"] = box, np.nan
        row["shape"], row["tilt_deg"] = old["shape"], _tilt_in(box, old)
    rows = joined(track.rows[:start], row, track.rows[stop:])
    return {**tracks, number: TrackRows(track.side, rows)}


def _tilt_in(box: Box, old: np.void) -> float:
    """That of landmarks which are stretched to this box. A mask's goes with the mask."""
    if math.isnan(old["shape"]):
        return math.nan
    (across, down), tilt = stretch_between(Box(*old["box"]), box), math.radians(old["tilt_deg"])
    return math.degrees(math.atan2(across * math.sin(tilt), down * math.cos(tilt)))


def track_to_draw_in(
    results: Results, frame: int, side: Side, box: Box, selected: Collection[int]
) -> int:
    """One of this side that lacks this frame: selected, or of the head there. Else a new one."""
    if frame not in results.frames:
        raise ResultsError("this frame has not been analysed")
    tracks, person_id = results.tracks, _bearer(results.people_in(frame), box)
    own = [n for n, track in tracks.items() if person_id and track.person_id == person_id]
    # A selected track of someone else would give this ear to the wrong person.
    chosen = [n for n in selected if not person_id or tracks[n].person_id in (None, person_id)]
    fitting = (
        n for n in chosen + own if tracks[n].side is side and tracks[n].position(frame) is None
    )
    return next(fitting, next_number(tracks))


def _bearer(people: Sequence[Person], box: Box) -> int | None:
    """The nearest of those whose head this box touches."""
    near = (person for person in people if person.head.within(box).area)
    nearest = min(near, key=lambda each: math.dist(each.head.centre, box.centre), default=None)
    return nearest.person_id if nearest else None


def next_number(tracks: Tracks) -> int:
    return max(tracks, default=0) + 1


def _marked(rows: Rows) -> Rows:
    marked = joined(rows)
    marked["corrected"] = True
    return marked
