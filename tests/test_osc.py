import socket
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_bundle import OscBundle

from eartrack.core.errors import SettingsError
from eartrack.core.results import Box, Ear, EarPlace, FrameResult, Person, PlaceState, Side
from eartrack.export.osc import Listener, OscSender
from eartrack.export.osc_messages import LARGEST_DATAGRAM, CameraMessages
from eartrack.formats.record import SourceFacts
from tests.media import wait_for
from tests.servers import OscListener

SOURCE = SourceFacts(name="camera 0", width=800, height=400, rate=30)
PERSON = Person(
    3, Box(100, 50, 200, 200), 45, -10, EarPlace(300, 150, PlaceState.SEEN), EarPlace(100, 200)
)
POINTS = np.tile([300.0, 100.0], (55, 1))
EAR = Ear(Box(275, 100, 50, 100), Side.LEFT, 0.9, 7, person_id=3, landmarks=POINTS, quality=0.5)
HEADLESS = Ear(Box(*np.float32([400, 200, 100, 200])), Side.RIGHT, None, 8)
RESULT = FrameResult(12, 0.5, (EAR, HEADLESS), people=(PERSON,))


@pytest.fixture
def listener():
    with OscListener() as listener:
        yield listener


@pytest.fixture
def sender(listener):
    with OscSender(Listener.parse(listener.address)) as sender:
        yield sender


def test_a_frame_is_sent_as_shares_of_the_picture(listener, sender):
    sender.send(2, SOURCE, RESULT)
    assert listener.messages() == [
        ("/eartrack/2/frame", 12, 0.5, 1, 2, 800, 400, "camera 0"),
        ("/eartrack/2/person", 3, 0.25, 0.375, 0.25, 0.5, 45, -10, 0.375, 0.375, 1, 0.125, 0.5, 0),
        ("/eartrack/2/ear", 7, 3, "left", 0.375, 0.375, 0.0625, 0.25, 1, 0.5),
        ("/eartrack/2/ear", 8, 0, "right", 0.5625, 0.75, 0.125, 0.5, 0, -1),
        ("/eartrack/2/landmarks", 7, 3, "left", *[0.375, 0.25] * 55),
    ]


def test_a_listener_hears_who_has_gone_from_which_camera(listener, sender):
    def heard():
        return [m for m in listener.messages() if m[0].endswith(("gone", "lost"))]

    for camera in (1, 2):
        sender.send(camera, SOURCE, RESULT)
    sender.send(1, SOURCE, FrameResult(13, 0.6, skipped=True))
    assert heard() == []
    sender.send(1, SOURCE, FrameResult(14, 0.7, (HEADLESS,)))
    assert heard() == [("/eartrack/1/ear_gone", 7), ("/eartrack/1/person_gone", 3)]
    sender.lose(1)
    sender.lose(1)
    assert heard() == [("/eartrack/1/lost",), ("/eartrack/1/ear_gone", 8)]
    sender.close()
    sender.send(2, SOURCE, RESULT)
    assert listener.messages()[-1] == ("/eartrack/2/person_gone", 3)


def test_a_frame_from_before_a_loss_brings_nobody_back(listener, sender):
    captured = datetime.now(UTC)
    sender.lose(1)
    sender.send(1, SOURCE, replace(RESULT, wall_time=captured))
    assert listener.messages() == []
    sender.send(1, SOURCE, replace(RESULT, wall_time=datetime.now(UTC) + timedelta(seconds=1)))
    assert len(listener.messages()) == 5


@given(st.integers(0, 20), st.text(st.characters(exclude_characters="\0"), max_size=300))
def test_a_crowd_is_split_into_small_datagrams_that_each_name_their_frame(count, name):
    numbers = range(1, count + 1)
    ears = tuple(replace(EAR, track_id=n, person_id=n) for n in numbers)
    result = replace(RESULT, ears=ears, people=tuple(replace(PERSON, person_id=n) for n in numbers))
    bundles = CameraMessages(1).of_frame(SourceFacts(name=name * 5, width=8, height=8), result)
    assert max(len(bundle.dgram) for bundle in bundles) <= LARGEST_DATAGRAM
    assert {bundle.content(0).address for bundle in bundles} == {"/eartrack/1/frame"}
    for kind in ("person", "ear", "landmarks"):
        sent = [m.params[0] for b in bundles for m in b if m.address == f"/eartrack/1/{kind}"]
        assert sent == list(numbers)


def test_a_listener_that_never_reads_holds_nothing_up(listener, sender):
    listener.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    for index in range(200):
        sender.send(1, SOURCE, replace(RESULT, index=index))
    assert sender.problem is None and listener.messages()
    sender.send(1, SOURCE, replace(RESULT, index=200))
    assert OscBundle(listener.datagrams()[-1]).content(0).params[0] == 200


def test_a_name_is_looked_up_meanwhile_until_it_is_found(listener, monkeypatch):
    look_up, may_answer, asked, problems = socket.getaddrinfo, threading.Event(), [], []

    def name_server(host, port, flags=0, **options):
        if host == "studio.test" and not flags:
            may_answer.wait(30)
            asked.append(host)
        if host == "studio.test" and len(asked) < 3:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return look_up("127.0.0.1", port, **options)

    monkeypatch.setattr(socket, "getaddrinfo", name_server)
    monkeypatch.setattr("eartrack.export.osc.LOOK_UP_AGAIN_S", 0.01)
    with OscSender(Listener("studio.test", listener.port), problems.append) as sender:
        sender.send(1, SOURCE, RESULT)
        assert not asked and not sender.has_sent
        may_answer.set()
        wait_for(lambda: sender.send(1, SOURCE, RESULT) or sender.has_sent)
        assert listener.messages() and sender.problem is None
    assert problems == [f"OSC to studio.test:{listener.port}: can't find that host: unknown"]


@pytest.mark.parametrize("text", ["127.0.0.1:9000", "[::1]:1", "studio.local:65535"])
def test_a_listener_is_named_by_host_and_port(text):
    assert str(Listener.parse(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        *("", "9000", ":9000", "host", "host:0", "host:65536", "host:-1", "a..b:1", "::1:9000"),
        *("192.168.1:9000", "[host]:1", "a b:1", "udp://ann:hunter2@host:1", "ann:hunter2@host:1"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(SettingsError, match="HOST:PORT") as refusal:
        Listener.parse(text)
    assert "hunter2" not in str(refusal.value)
