"""Noticing where FFmpeg passed over spoilt bytes without a word."""

import math
from collections import deque
from typing import Any

import av

RESYNCHRONISING = {"matroska,webm", "asf", "ogg", "flv", "nut", "mxf"}
"""Formats in which it goes on at the next packet that it can find."""
_MOST_HEADER_BYTES = 2048
_NEARBY_PACKETS = 4


class HoleFinder:
    """A jump in time alone may be a pause, and unused bytes alone padding. A hole has both."""

    def __init__(self, stream: av.VideoStream, rate: float, start_s: float) -> None:
        self._stream, self._period_s, self._start_s = stream, 1 / rate, start_s
        self._read_to = self._unused = self._unused_before = self._usual_unused = 0
        self._sizes = deque[int](maxlen=2)
        self._latest_s: float | None = None
        self._jumps: list[tuple[float, float, int]] = []

    def note(self, packet: "av.Packet[Any]") -> None:
        """Every packet of every stream, in the file's order."""
        unused = max((packet.pos or 0) - self._read_to, 0)
        self._unused += unused
        self._read_to += unused + packet.size
        ticks = packet.dts if packet.pts is None else packet.pts
        if packet.stream is not self._stream or ticks is None:
            return
        time_s = float(ticks * (self._stream.time_base or 0)) - self._start_s
        # Ogg gives the first packet after a hole a time from before it, so two steps count.
        unused, before = self._unused, self._unused_before
        if self._latest_s is None:
            unused = 0
        elif time_s - self._latest_s < 1.5 * self._period_s:
            self._usual_unused = max(self._usual_unused, before)
        else:
            # A frame's side data, such as its transparency, is not counted in its size.
            if before + unused > _MOST_HEADER_BYTES + sum(self._sizes):
                self._jumps.append((self._latest_s + self._period_s, time_s, before + unused))
            unused = 0
        self._latest_s = max(time_s, self._latest_s or 0)
        self._unused, self._unused_before = 0, unused
        self._sizes.append(packet.size)

    @property
    def holes(self) -> list[tuple[float, float]]:
        """From and until, in seconds."""
        return [(since, to) for since, to, unused in self._jumps if unused > 2 * self._usual_unused]


class LossFinder:
    """MPEG-TS counts its packets. A hole is a jump in time beside a break in that count.

    Either alone is ordinary: a pause, or pieces of one recording that were written separately.
    """

    def __init__(self, stream: av.VideoStream, rate: float, start_s: float) -> None:
        self._stream, self._period_s, self._start_s = stream, 1 / rate, start_s
        self.holes: list[tuple[float, float]] = []
        self._count, self._broken_at = 0, -math.inf
        self._latest_s = math.inf
        self._jump: tuple[int, float, float] | None = None

    def note(self, packet: "av.Packet[Any]") -> None:
        if packet.is_corrupt:
            self._broken_at = self._count
        if packet.stream is self._stream and packet.dts is not None:
            self._count += 1
            time_s = float(packet.dts * (self._stream.time_base or 0)) - self._start_s
            if time_s - self._latest_s > 1.75 * self._period_s:
                self._jump = self._count, max(self._latest_s + self._period_s, 0), time_s
            self._latest_s = time_s
        if self._jump and abs(self._jump[0] - self._broken_at) <= _NEARBY_PACKETS:
            self.holes.append(self._jump[1:])
            self._jump = None
