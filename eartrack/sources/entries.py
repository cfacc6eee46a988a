"""The key frames at which decoding can start and still give each frame its true number.

A frame's number is its position among the frames that decode, and no container states that. So the
packets are counted, which is hundreds of times faster than decoding them, for as long as each is
known to give one frame.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from eartrack.sources.containers import SEGMENTED, open_container
from eartrack.sources.damage import NO_TIMES
from eartrack.sources.holes import RESYNCHRONISING, HoleFinder

type Packet = "av.Packet[Any]"

_CHECKED = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp8", "mjpeg", "prores"}
"""Codecs whose decoder can read a packet's headers and skip its picture, which shows damage."""
_ONE_FRAME_A_PACKET = {*_CHECKED, "vp9", "av1"}
_LOSE_PACKETS_UNSEEN = {"mpegts", "mpeg"}
"""Formats in which only a jump in time may show it."""
_SHOWS_NOTHING: dict[str, Callable[[Packet], bool]] = {
    "vp8": lambda packet: not memoryview(packet)[0] & 0x10,  # Only for others to refer to.
    "mpeg4": lambda packet: packet.size <= 8,  # "Not coded".
}


class Entry(NamedTuple):
    number: int
    ticks: int
    """Its time, as the file states it."""
    position: int | None
    """In bytes."""


@dataclass(frozen=True)
class Entries:
    """Of as much of a video's beginning as could be counted."""

    times: list[float]
    """Of each frame, by its number."""
    keys: list[Entry]
    is_whole: bool = False

    def before(self, time_s: float) -> Entry | None:
        earlier = bisect_left(self.keys, time_s, key=lambda key: self.times[key.number])
        return self.keys[earlier - 1] if earlier else None

    def has(self, number: int, time_s: float) -> bool:
        return number < len(self.times) and math.isclose(self.times[number], time_s, abs_tol=2e-6)


NO_ENTRIES = Entries([], [])


def count_entries(
    path: Path, stream_index: int, first: av.VideoFrame, rate: float, until_s: float
) -> Entries:
    """`first` is the stream's first frame that decodes."""
    with open_container(path) as container:
        kind, stream, origin = container.format.name, container.streams[stream_index], first.pts
        assert isinstance(stream, av.VideoStream)
        if origin is None or not stream.time_base or not _can_count(stream, first):
            return NO_ENTRIES
        time_base, stamps, places = float(stream.time_base), [], []
        counted_to, last = -math.inf, origin + until_s / time_base
        holes = HoleFinder(stream, rate, origin * time_base)
        for packet in _countable(stream, origin, holes):
            if packet is None:
                counted_to = math.inf
                break
            assert packet.pts is not None
            stamps.append(packet.pts)
            if packet.is_keyframe:
                places.append((packet.pts, packet.pos))
            # No frame is shown before it is decoded, so none that is still to come is earlier.
            counted_to = counted_to if packet.dts is None else packet.dts
            if counted_to > last:
                break
    if len(set(stamps)) < len(stamps):
        return NO_ENTRIES
    stamps.sort()
    # Where packets are lost, the decoder may also drop frames that depended on them.
    lost = [origin + since_s / time_base for since_s, _ in holes.holes]
    if kind in _LOSE_PACKETS_UNSEEN:
        longest_step = 1.5 / rate / time_base
        lost += (before for before, after in pairwise(stamps) if after - before > longest_step)
    counted_to = min([counted_to, *lost])
    del stamps[bisect_right(stamps, counted_to) :]
    times = [round((ticks - origin) * time_base, 6) for ticks in stamps]
    keys = [Entry(bisect_left(stamps, t), t, at) for t, at in sorted(places) if t <= counted_to]
    return Entries(times, keys, is_whole=counted_to == math.inf)


def _can_count(stream: av.VideoStream, first: av.VideoFrame) -> bool:
    kind, decoder = stream.container.format.name, stream.codec_context
    name = decoder.codec.canonical_name
    return (
        (name in _ONE_FRAME_A_PACKET or decoder.codec.intra_only)
        and kind not in (*NO_TIMES, *SEGMENTED)
        and not has_guessed_times(stream)
        # Each of its fields may be a packet.
        and not (name == "h264" and first.interlaced_frame)
    )


def has_guessed_times(stream: av.VideoStream) -> bool:
    """AVI stores no presentation times, so those given for reordered frames are guesses."""
    return stream.container.format.name == "avi" and stream.codec_context.has_b_frames


def _countable(stream: av.VideoStream, origin: int, holes: HoleFinder) -> Iterator["Packet | None"]:
    """Those that each give a frame, up to the first that is in doubt. If none is, then None."""
    decoder, name = stream.codec_context, stream.codec_context.codec.canonical_name
    decoder.skip_frame, decoder.thread_count = "ALL", 1
    container = stream.container
    assert isinstance(container, InputContainer)
    may_have_holes = container.format.name in RESYNCHRONISING
    shows_nothing, decoded_to = _SHOWS_NOTHING.get(name), -math.inf
    # PyAV raises IndexError when a stream appears that the header didn't list.
    with suppress(av.FFmpegError, IndexError):
        for packet in container.demux():
            if may_have_holes and packet.size:
                holes.note(packet)
            if packet.stream is not stream or not packet.size or packet.is_discard:
                continue
            shown, decoded = packet.pts, packet.dts
            if shown is None or packet.is_corrupt or (shows_nothing and shows_nothing(packet)):
                return
            if decoded is not None:
                if not decoded_to < decoded <= shown:
                    return
                decoded_to = decoded
            # A recording that starts between key frames has packets from before its first frame.
            if shown < origin:
                continue
            # A decoder that passed over this would lack the stream's new parameters.
            if packet.is_keyframe and shown > origin and packet.has_sidedata("new_extradata"):
                return
            if name in _CHECKED:
                decoder.decode(packet)
            yield packet
        yield None
