"""A frame's results as OSC messages. docs/osc.md describes them."""

from collections.abc import Iterable, Iterator

from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from eartrack.core.results import Box, Ear, FrameResult, Person, PlaceState
from eartrack.core.urls import public_name
from eartrack.formats.record import SourceFacts

LARGEST_DATAGRAM = 1232
"""What crosses any IPv6 network, and most tunnels, in one piece."""
_LONGEST_NAME = 120
_BUNDLE_HEADER, _SIZE_FIELD = 16, 4
_NO_HEAD, _NO_QUALITY = 0, -1.0


class CameraMessages:
    """Those of one camera. It remembers the last frame's people and ears, to say who has gone."""

    def __init__(self, camera: int) -> None:
        self._prefix = f"/eartrack/{camera}/"
        self._people: set[int] = set()
        self._ears: set[int] = set()

    def of_frame(self, source: SourceFacts, result: FrameResult) -> list[OscBundle]:
        size = source.width, source.height
        name = public_name(source.name).encode(errors="replace")[-_LONGEST_NAME:]
        heading = self._message(
            "frame",
            *(result.index % 2**31, float(result.time_s), len(result.people), len(result.ears)),
            *(*size, name.decode(errors="ignore")),
        )
        messages = self._gone(result.people, result.ears)
        messages += [self._person(person, *size) for person in result.people]
        messages += [self._ear(ear, *size) for ear in result.ears]
        for ear in result.ears:
            if ear.landmarks is not None:
                points = (ear.landmarks / size).ravel().tolist()
                messages.append(self._message("landmarks", *_identity(ear), *points))
        return list(_bundled(heading, messages))

    def of_loss(self) -> list[OscBundle]:
        return list(_bundled(self._message("lost"), self._gone((), ())))

    def _person(self, person: Person, width: int, height: int) -> OscMessage:
        values = [*_centred(person.head, width, height), person.yaw_deg, person.roll_deg]
        values = [float(value) for value in values]
        for x, y, state in (person.left, person.right):
            values += [float(x / width), float(y / height), int(state is PlaceState.SEEN)]
        return self._message("person", int(person.person_id), *values)

    def _ear(self, ear: Ear, width: int, height: int) -> OscMessage:
        quality = _NO_QUALITY if ear.quality is None else float(ear.quality)
        box = _centred(ear.box, width, height)
        return self._message("ear", *_identity(ear), *box, int(ear.seen), quality)

    def _gone(self, people: Iterable[Person], ears: Iterable[Ear]) -> list[OscMessage]:
        people_before, self._people = self._people, {int(each.person_id) for each in people}
        ears_before, self._ears = self._ears, {_identity(ear)[0] for ear in ears}
        return [
            *(self._message("ear_gone", n) for n in sorted(ears_before - self._ears)),
            *(self._message("person_gone", n) for n in sorted(people_before - self._people)),
        ]

    def _message(self, name: str, *values: float | str) -> OscMessage:
        return build_msg(self._prefix + name, values)


def _identity(ear: Ear) -> tuple[int, int, str]:
    return int(ear.track_id or 0), int(ear.person_id or _NO_HEAD), ear.side.value


def _centred(box: Box, width: int, height: int) -> list[float]:
    x, y = box.centre
    return [float(v) for v in (x / width, y / height, box.width / width, box.height / height)]


def _bundled(heading: OscMessage, messages: list[OscMessage]) -> Iterator[OscBundle]:
    """Each bundle starts with the heading, so that it makes sense if the others are lost."""
    room = LARGEST_DATAGRAM - _BUNDLE_HEADER - _SIZE_FIELD - heading.size
    groups, used = [[heading]], 0
    for message in messages:
        if used + _SIZE_FIELD + message.size > room:
            groups.append([heading])
            used = 0
        groups[-1].append(message)
        used += _SIZE_FIELD + message.size
    for group in groups:
        bundle = OscBundleBuilder(IMMEDIATELY)
        for message in group:
            bundle.add_content(message)
        yield bundle.build()
