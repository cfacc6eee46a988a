"""Whose ears guided capture is taking, so that one person's pictures never pass for another's.

eartrack recognises nobody, so this goes by the tracker's numbers, which each camera has its own of.
"""

from collections.abc import Hashable
from typing import NamedTuple

from eartrack.core.results import Ear, FrameResult, Person, Side


class Sighting(NamedTuple):
    person: Person | None
    """None for a close-up with no head round it."""
    ears: dict[Side, Ear]


class Sitter:
    """Whoever is nearest, until the first picture is kept; and from then on, only that person."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        """The sitter's number in each camera, which is fixed once `is_held`."""
        self._in_view: dict[Hashable, Sighting] = {}
        self._dismissed: set[tuple[Hashable, str, int | None]] = set()
        self.is_held = False

    def find(self, camera: Hashable, result: FrameResult) -> Sighting | None:
        self.lose(camera)
        people = [
            p for p in result.people if (camera, "person", p.person_id) not in self._dismissed
        ]
        if person := self._choose(camera, people):
            self._numbers[camera] = person.person_id
            ears = [ear for ear in result.ears if ear.person_id == person.person_id]
        elif result.people:
            return None
        else:
            ears = [e for e in result.ears if (camera, "ear", e.track_id) not in self._dismissed]
            if not ears:
                return None
        largest_last = sorted(ears, key=lambda ear: ear.box.size)
        sighting = self._in_view[camera] = Sighting(person, {e.side: e for e in largest_last})
        return sighting

    def lose(self, camera: Hashable) -> None:
        self._in_view.pop(camera, None)
        if not self.is_held:
            self._numbers.pop(camera, None)

    def is_dismissed(self, camera: Hashable, result: FrameResult) -> bool:
        """Whether all that this frame shows is of earlier sitters."""
        if result.people:
            return all((camera, "person", p.person_id) in self._dismissed for p in result.people)
        return all((camera, "ear", ear.track_id) in self._dismissed for ear in result.ears)

    def dismiss(self) -> None:
        """They are still there when the operator moves on, and must not be taken again."""
        if self.is_held:
            self._dismissed |= {(camera, "person", n) for camera, n in self._numbers.items()}
            for camera, sighting in self._in_view.items():
                self._dismissed |= {(camera, "ear", e.track_id) for e in sighting.ears.values()}
        self._numbers, self._in_view, self.is_held = {}, {}, False

    def take_nearest(self) -> None:
        """The operator says that whoever is there now is the sitter."""
        self._numbers, self._dismissed = {}, set()

    def _choose(self, camera: Hashable, people: list[Person]) -> Person | None:
        if self.is_held and camera in self._numbers:
            return next((p for p in people if p.person_id == self._numbers[camera]), None)
        # A camera that had not seen them yet takes its nearest only while another still sees them.
        if self.is_held and self._numbers and not self._in_view:
            return None
        return max(people, key=lambda person: person.head.size, default=None)
