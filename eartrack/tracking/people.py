"""From the heads found in a frame to whose they are."""

import math
import sys
from collections.abc import Callable, Container, Sequence

from eartrack.core import tuning
from eartrack.core.heads import Head, Point
from eartrack.core.results import Box
from eartrack.tracking.association import associate_heads, is_behind, is_crowded, is_within_reach
from eartrack.tracking.looks import Look
from eartrack.tracking.person import PersonTrack
from eartrack.tracking.trail import Sighting


class People:
    """The heads of one source, each with a Kalman filter and a gallery of its looks.

    A head continues a person if it is within reach of where they should be, and looks like them.
    How alike it must be depends on what came between: after a cut it must be much the same, while
    someone who was hidden may have changed more. So a flash renumbers nobody, and a newcomer in
    another's place inherits nothing.
    """

    def __init__(self, bounds: Box) -> None:
        self._bounds = bounds
        self.tracks: dict[int, PersonTrack] = {}
        """By key. One that has ended stays until its frames have been given out."""
        self._keys = iter(range(1, sys.maxsize))  # Unlike a count, it can be sent to a worker.
        self._frame, self._time_s = -1, 0.0
        """Where heads were last looked for."""
        self._doubted: list[PersonTrack] = []
        """Those in a part of the picture that has just had a cut of its own."""

    @property
    def searched(self) -> int:
        """The last frame in which heads were looked for."""
        return self._frame

    def expected(self, time_s: float, but_for: Container[int] = ()) -> list[Head]:
        """Where to look for those who were seen lately, but for those with these keys."""
        places = []
        for person in (each for each in self._alive() if each.key not in but_for):
            is_recent = time_s - person.last.time_s < tuning.HEAD_RECHECK_S
            if person.last.frame == self._frame or (person.confirmed and is_recent):
                ahead, last = person.expected(time_s), person.last.seen
                # A fast head may have stopped.
                places += (
                    [ahead] if ahead.box.iou(last.box) > tuning.SAME_PLACE_IOU else [ahead, last]
                )
        return places

    def interrupt(self, frame: int, breaks_with: Callable[[Box], bool], is_cut: bool) -> None:
        """Before a frame's update: whoever was where the picture has broken may now be another."""
        self._doubted = []
        in_view = self._in_view()
        for person in self._alive() if is_cut else in_view:
            head = person.last.seen
            others = (other.last.seen.box for other in in_view if other is not person)
            # Where heads overlap, it is the other one that has moved.
            if is_cut or (breaks_with(head.box) and not is_crowded(head, others)):
                person.interrupt(frame)
                person.cut_look = tuning.SAME_LOOK if is_cut else tuning.JOLTED_LOOK
                self._doubted += [] if is_cut else [person]

    def update(
        self, frame: int, time_s: float, heads: Sequence[tuple[Head, Look]], smoothing: float
    ) -> dict[int, Head]:
        """Each head by its person's key. A doubtful one that continues nobody is left out."""
        for each in self._alive():
            each.ended = each.is_lost(self._frame, time_s)
        paired = associate_heads(self._alive(), heads, (self._frame, frame), time_s)
        missing = [each for each in self._alive() if each.confirmed and each not in paired.values()]
        for each in self._alive():
            each.has_left = each in missing and self._is_leaving(each)
            if each.has_left:
                each.interrupt(frame)
        hidden = [each for each in missing if not each.is_cut_off(frame)]
        lately = [each for each in hidden if time_s - each.last.time_s < tuning.HEAD_RECHECK_S]
        unseen, found = [each.motion.expected(time_s) for each in lately], {}
        for position, (head, look) in enumerate(heads):
            sighting, person = Sighting(frame, time_s, head), paired.get(position)
            if head.score < tuning.NEW_HEAD and not (person and person.confirmed):
                continue
            others = [other.box for other, _ in heads if other is not head]
            if not person:
                person = self._start(
                    sighting, look, hidden + [p for p in missing if p in self._doubted]
                )
            else:
                if not is_crowded(head, others + unseen):
                    person.gallery.add(look)
                is_close = any(
                    math.dist(box.centre, head.box.centre) < tuning.CLOSE_BY * box.size
                    for box in others
                )
                if not person.confirmed and is_close:
                    person.prolong_doubt(time_s)
                behind = is_behind(head, (other for other, _ in heads))
                if not behind and head.score >= tuning.SURE_HEAD:
                    # Beside another head, it may be half hidden, which makes its box too small.
                    is_shrunk = is_close and head.box.size < person.clear_box.size
                    sides = (person.clear_box if is_shrunk else head.box)[2:]
                    person.clear_box = Box.around(*head.box.centre, *sides)
                person.add(sighting, smoothing, is_behind=behind)
            found[person.key] = head
        self._frame, self._time_s = frame, time_s
        return found

    def carry(self, key: int, shift: Point, smoothing: float) -> None:
        """Move a head that was just missed as its ear has moved since the head's last sighting."""
        person = self.tracks[key]
        head = person.last.seen
        box = head.box._replace(x=head.box.x + shift[0], y=head.box.y + shift[1])
        person.add(Sighting(self._frame, self._time_s, head._replace(box=box, score=0)), smoothing)

    def forget_before(self, frame: int, needed: set[PersonTrack | None]) -> None:
        """Results up to this frame have been given out."""
        for person in list(self.tracks.values()):
            person.forget_before(frame)
            if person.ended and person.last.frame <= frame and person not in needed:
                del self.tracks[person.key]

    def _start(self, first: Sighting[Head], look: Look, missing: list[PersonTrack]) -> PersonTrack:
        person = PersonTrack(next(self._keys), first, look)
        if any(is_within_reach(each, first.seen, first.time_s) for each in missing):
            person.trusted_from_s += tuning.TAKEOVER_S
        self.tracks[person.key] = person
        return person

    def _is_leaving(self, person: PersonTrack) -> bool:
        """A quick walker is last seen short of the edge, and is at it by the next key frame."""
        ahead = person.motion.expected(person.last.time_s + tuning.SHORTEST_SHOWING_S)
        return self._is_at_edge(person.last.seen.box) or self._is_at_edge(ahead)

    def _is_at_edge(self, head: Box) -> bool:
        middle = Box.around(*head.centre, *[tuning.LEAVING_SHARE * head.size] * 2)
        return middle.within(self._bounds).area < 0.99 * middle.area

    def _alive(self) -> list[PersonTrack]:
        return [person for person in self.tracks.values() if not person.ended]

    def _in_view(self) -> list[PersonTrack]:
        return [person for person in self._alive() if person.last.frame == self._frame]
