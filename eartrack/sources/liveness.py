"""Telling a live stream from a finished file, when both come from a URL."""

import time
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from eartrack.sources.containers import SEGMENTED

_SETTLED_S, _WATCH_S = 0.5, 1.0
"""When a live server's first burst should be over, and how long delivery is watched from the
next packet on. A stall before that packet says nothing: downloads have them too."""
_FASTEST_LIVE = 1.5
"""Seconds of video in each second, above which a server can't be making it as it goes."""
_LONGEST_BURST_S, _MOST_WATCHED_BYTES = 30.0, 100_000_000


def stated_liveness(container: InputContainer, url: str) -> bool | None:
    """Whether it is live, or None if only watching it can tell."""
    kind = container.format.name
    if container.duration:
        return False
    # A playlist's `size` is that of its text.
    if kind in SEGMENTED or kind == "mpjpeg":
        return True
    if container.size:
        return False
    return None if url.lower().startswith("http") else True


def watch_delivery(
    packets: Iterator["av.Packet[Any]"], stream: av.VideoStream, *, has_times: bool
) -> tuple[bool, list["av.Packet[Any]"]]:
    """Whether these arrive no faster than they play, and those that were taken to find out."""
    taken, size, began = [], 0, time.monotonic()
    first_s = settled = None
    for packet in packets:
        taken.append(packet)
        size += packet.size
        if packet.stream is not stream:
            continue
        waited_s = time.monotonic() - began
        time_s = float((packet.dts or packet.pts or 0) * (stream.time_base or 0))
        first_s = time_s if first_s is None else first_s
        if time_s - first_s > _LONGEST_BURST_S or size > _MOST_WATCHED_BYTES:
            break
        if not settled:
            settled = (waited_s, time_s) if waited_s > _SETTLED_S else None
        elif (watched_s := waited_s - settled[0]) > _WATCH_S:
            return not has_times or time_s - settled[1] < _FASTEST_LIVE * watched_s, taken
    return False, taken
