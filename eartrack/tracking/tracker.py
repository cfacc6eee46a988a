"""From each frame's detections to numbered, steady tracks."""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box, Ear, FrameResult, State
from eartrack.tracking.association import associate_ears
from eartrack.tracking.people import People
from eartrack.tracking.person import PersonTrack, head_at
from eartrack.tracking.places import Anatomy
from eartrack.tracking.track import Track
from eartrack.tracking.trail import Placed, Sighting, Trail


@dataclass(frozen=True)
class Numbers:
    """What tracks and people are called, in the order in which they first show."""

    tracks: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    people: Iterator[int] = field(default_factory=lambda: itertools.count(1))


class KalmanTracker:
    """Joins each frame's detections into numbered tracks, with smooth boxes.

    An ear on a head continues that person's track of its side, however long it was turned away.
    For an ear with no head, each track's Kalman filter (`Motion`) says where it should be now, and
    detections are paired with tracks at the least total cost. A detection that is left over starts
    a new track. That is tentative until it has lasted a moment; only then does it get a number
    and show. It ends with its person; or without one, at a cut or when it has been hidden too long.

    Live, it answers at once, from the past alone. For a file it looks about a second ahead, so
    that it can smooth both ways, fill gaps, and show a track from end to end.
    """

    def __init__(
        self, bounds: Box, people: People, *, live: bool, numbers: Numbers | None = None
    ) -> None:
        """The caller keeps `people` up to date. A detection's `person_id` is a key of theirs."""
        self._bounds, self._people, self._live = bounds, people, live
        self._numbers = numbers or Numbers()
        self._tracks: list[Track] = []
        self._anatomies: dict[PersonTrack, Anatomy] = defaultdict(Anatomy)
        self._pending: deque[FrameResult] = deque()
        self._previous: FrameResult | None = None
        self._began_scene = True
        """Whether the previous frame did."""

    def update(
        self, detected: FrameResult, threshold: float, smoothing: float, *, cut: bool = False
    ) -> list[FrameResult]:
        """Take one frame's detections, and return the frames whose results are now final.

        A detection under the threshold can continue a track, but not start one. `cut` says
        that this frame begins a new scene.
        """
        previous, index, time_s = self._previous, detected.index, detected.time_s
        previous_index = previous.index if previous else -1
        # At such a rate, the shortest showing may fall in a single frame.
        is_slow = (
            previous is not None and 2 * (time_s - previous.time_s) > tuning.SHORTEST_SHOWING_S
        )
        if is_slow or (cut and self._began_scene):
            self._confirm(previous_index, threshold, is_lone_frame=True)
        for track in self._tracks:
            if cut or (track.owner and track.owner.is_cut_off(index)):
                track.interrupt(index)
            is_cut_short = cut and not track.has_owner
            track.ended = track.ended or is_cut_short or track.is_lost(previous_index, time_s)
        paired = self._pair(detected)
        for position, ear in enumerate(detected.ears):
            if position in paired:
                track = paired[position]
                track.add(Sighting(index, time_s, ear), smoothing, previous_index)
            elif ear.strength >= threshold:
                self._tracks.append(track := Track(Sighting(index, time_s, ear)))
            else:
                continue
            if ear.person_id:
                track.owner = self._people.tracks[ear.person_id]
        self._confirm(index, threshold, is_lone_frame=is_slow or (cut and self._began_scene))
        self._previous, self._began_scene = detected, cut or not previous
        self._pending.append(detected)
        return self._release(self._ready())

    def finish(self) -> list[FrameResult]:
        """The frames still held back, when the source has ended."""
        return self._release(len(self._pending))

    def _pair(self, detected: FrameResult) -> dict[int, Track]:
        """The track that each ear continues, by the ear's position."""
        alive = [track for track in self._tracks if not track.ended]
        owned = {(t.owner.key, t.side): t for t in alive if t.owner and t.has_owner}
        paired, rest = {}, []
        for position, ear in enumerate(detected.ears):
            if continued := owned.get((ear.person_id or 0, ear.side)):
                paired[position] = continued
            else:
                rest.append(position)
        free = [track for track in alive if not track.has_owner]
        found = associate_ears(free, [detected.ears[at] for at in rest], detected.time_s)
        return paired | {rest[at]: track for at, track in found.items()}

    def _confirm(self, index: int, threshold: float, *, is_lone_frame: bool) -> None:
        """Those seen in this frame, if they have lasted. An ear confirms its head too."""
        for track in self._tracks:
            if track.last.frame == index:
                if not track.confirmed:
                    track.consider(threshold, is_lone_frame=is_lone_frame)
                if track.confirmed and track.owner:
                    track.owner.confirm(track.last.time_s)

    def _ready(self) -> int:
        """How many of the pending frames are final."""
        if self._live:
            return len(self._pending)
        horizon_s = self._pending[-1].time_s - tuning.LOOK_AHEAD_S
        # Releasing a second at a time shares each smoothing pass among many frames.
        if self._pending[0].time_s > horizon_s - 1:
            return 0
        return sum(frame.time_s <= horizon_s for frame in self._pending)

    def _release(self, count: int) -> list[FrameResult]:
        if not count:
            return []
        frames = [self._pending.popleft() for _ in range(count)]
        people = [person for person in self._people.tracks.values() if person.confirmed]
        tracks = [t for t in self._tracks if t.confirmed and (not t.owner or t.owner.confirmed)]
        heads = [self._places(person, frames, self._people.searched) for person in people]
        ears = [self._places(track, frames, frames[-1].index) for track in tracks]
        results = [
            self._result(
                frame,
                {person: its[at] for person, its in zip(people, heads, strict=True)},
                {track: its[at] for track, its in zip(tracks, ears, strict=True) if its[at].shows},
            )
            for at, frame in enumerate(frames)
        ]
        self._forget_before(frames[-1].index)
        return results

    def _places[Seen: (Ear, Head)](
        self, trail: Trail[Seen], frames: Sequence[FrameResult], searched: int
    ) -> list[Placed[Seen]]:
        if self._live:
            return [trail.from_the_past(frame, searched) for frame in frames]
        return trail.from_both_sides(frames)

    def _result(
        self,
        frame: FrameResult,
        heads: dict[PersonTrack, Placed[Head]],
        ears: dict[Track, Placed[Ear]],
    ) -> FrameResult:
        owners = {place.after.seen.person_id for place in ears.values()}
        shown = {}
        for person, place in heads.items():
            if place.shows or person.key in owners:
                person.number = person.number or next(self._numbers.people)
                shown[person.key] = person, person.number, head_at(place)
        rows = []
        for track, its in ears.items():
            _, number, head = shown.get(its.after.seen.person_id or 0, (None, None, None))
            if (ear := self._row(track, its, frame, number, head)).box.area:
                rows.append(ear)
        people = [
            self._anatomies[p].person(number, head, rows) for p, number, head in shown.values()
        ]
        return replace(
            frame,
            ears=tuple(sorted(rows, key=lambda ear: ear.track_id or 0)),
            people=tuple(sorted(people, key=lambda person: person.person_id)),
        )

    def _row(
        self,
        track: Track,
        place: Placed[Ear],
        frame: FrameResult,
        person_id: int | None,
        head: Head | None,
    ) -> Ear:
        track.number = track.number or next(self._numbers.tracks)
        seen, is_seen = place.after.seen, place.after.frame == frame.index
        return Ear(
            place.box.within(self._bounds),
            track.side,
            seen.score if is_seen else None,
            track.number,
            State.DETECTED if is_seen else State.PREDICTED,
            raw_box=seen.box if is_seen else None,
            mask=seen.mask if is_seen else None,
            person_id=person_id,
            head_yaw_deg=head.yaw_deg if head else None,
            landmarks=seen.landmarks if is_seen else None,
            quality_parts=seen.quality_parts if is_seen else None,
            stance=seen.stance,
        )

    def _forget_before(self, index: int) -> None:
        self._tracks = [t for t in self._tracks if not t.ended or t.last.frame > index]
        for track in self._tracks:
            track.forget_before(index)
        self._people.forget_before(index, {track.owner for track in self._tracks})
        for person in [each for each in self._anatomies if each.key not in self._people.tracks]:
            del self._anatomies[person]
