"""Live results to another program, as OSC over UDP.

with OscSender(Listener.parse("127.0.0.1:9000")) as sender:
    for result, _ in run:
        sender.send(1, run.facts, result)
"""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple, Self

from pythonosc.osc_bundle import OscBundle
from pythonosc.udp_client import UDPClient

from eartrack.core.errors import SettingsError
from eartrack.core.results import FrameResult
from eartrack.core.urls import public_name
from eartrack.export.osc_messages import CameraMessages
from eartrack.formats.record import SourceFacts

LOOK_UP_AGAIN_S = 5.0
_LONGEST_IN_FLIGHT_S = 5.0
_HOST_AND_PORT = re.compile(
    r"(?:\[(?P<ipv6>[^]]+)\]|(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(?P<port>[0-9]{1,5})"
)


class Listener(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Asks no name server, so it answers at once."""
        if (parts := _HOST_AND_PORT.fullmatch(text.strip())) and 0 < int(parts["port"]) < 2**16:
            host = parts["ipv6"] or parts["host"]
            with suppress(ValueError):
                host.encode("idna")
                if parts["ipv6"]:
                    IPv6Address(host)
                elif re.fullmatch(r"[\d.]+", host):
                    IPv4Address(host)  # The system would take 192.168.1 for 192.168.0.1.
                return cls(host, int(parts["port"]))
        raise SettingsError(
            f"OSC needs HOST:PORT, such as 127.0.0.1:9000 or [::1]:9000, with a port from 1 to "
            f"65535, and not {public_name(text)!r}"
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class OscSender:
    """For any number of cameras, from any threads. It never waits: what can't go is dropped."""

    def __init__(
        self, listener: Listener, on_problem: Callable[[str], object] = lambda problem: None
    ) -> None:
        """`on_problem` hears of each new `problem` once, in any thread."""
        self.listener = listener
        self.problem: str | None = None
        """Why nothing can leave just now. UDP can't tell whether anyone listens."""
        self.has_sent = False
        self._on_problem = on_problem
        self._cameras: dict[int, CameraMessages] = {}
        self._lost_at: dict[int, datetime] = {}
        self._client: UDPClient | None = None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        try:
            self._connect(socket.AI_NUMERICHOST)
        except OSError:
            # A daemon, since a look-up can't be interrupted.
            threading.Thread(target=self._look_up, name="eartrack OSC", daemon=True).start()

    def send(self, camera: int, source: SourceFacts, result: FrameResult) -> None:
        """Cameras are numbered from 1. A skipped frame says nothing of who is there."""
        with self._lock:
            if self._client and not (result.skipped or self._is_from_before_loss(camera, result)):
                messages = self._cameras.setdefault(camera, CameraMessages(camera))
                self._transmit(messages.of_frame(source, result))

    def lose(self, camera: int) -> None:
        """Say, once, that this camera has stopped and that everyone in its picture has gone."""
        with self._lock:
            self._lost_at[camera] = datetime.now(UTC)
            if messages := self._cameras.pop(camera, None):
                self._transmit(messages.of_loss())

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for camera in list(self._cameras):
                self.lose(camera)
            if self._client:
                self._client.close()
            self._client = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_from_before_loss(self, camera: int, result: FrameResult) -> bool:
        """A camera's last frames are still being analysed when it is lost."""
        lost_at = self._lost_at.get(camera)
        if not (lost_at and result.wall_time):
            return False
        return 0 <= (lost_at - result.wall_time).total_seconds() < _LONGEST_IN_FLIGHT_S

    def _transmit(self, bundles: list[OscBundle]) -> None:
        assert self._client
        try:
            for bundle in bundles:
                self._client.send(bundle)
        except BlockingIOError:
            pass  # The network is behind, and the next frame says everything again.
        except OSError as error:
            self._report(f"can't send: {error.strerror}")
        else:
            self.problem, self.has_sent = None, True

    def _look_up(self) -> None:
        """Until it works, since a name such as studio.local is known only while its host is on."""
        while not self._closed.is_set():
            try:
                return self._connect()
            except OSError as error:
                self._report(f"can't find that host: {error.strerror}")
                self._closed.wait(LOOK_UP_AGAIN_S)
        return None

    def _connect(self, flags: int = 0) -> None:
        found = socket.getaddrinfo(*self.listener, type=socket.SOCK_DGRAM, flags=flags)
        # "localhost" has both kinds of address, and most OSC programs listen on IPv4 alone.
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        with self._lock:
            if not self._closed.is_set():
                may_broadcast = family == socket.AF_INET
                # By its number, or the system would look the name up again for each datagram.
                self._client = UDPClient(str(address[0]), self.listener.port, may_broadcast, family)
                self.problem = None

    def _report(self, cause: str) -> None:
        problem = f"OSC to {self.listener}: {cause}"
        if problem != self.problem and not self._closed.is_set():
            self.problem = problem
            self._on_problem(problem)
