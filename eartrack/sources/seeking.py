"""Any frame of a video file, exactly."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import NamedTuple

import av

from eartrack.errors import DamagedVideoError
from eartrack.results import Image
from eartrack.sources.video import Packet, Video, open_container

_CACHED_PIXELS = 70_000_000
_SAME_TIME_S = 5e-6


class FrameIndex(NamedTuple):
    """What a file's packets say of its frames, without decoding them."""

    times: list[float]
    key_times: list[float]
    """Empty if the file's own times can't be trusted; `times` is then only an estimate."""


def index_frames(path: Path) -> FrameIndex:
    with Video(path) as video:
        origin, rate = video.first.pts, video.rate
        # AVI stores no presentation times, so those given for reordered frames are guesses.
        guessed = video.container.format.name == "avi" and video.stream.codec_context.has_b_frames
        stream_index = video.stream.index
    stamps, keys, decode_order = [], [], []
    with open_container(path) as container, suppress(av.FFmpegError, IndexError):
        for packet in (p for p in container.demux(container.streams[stream_index]) if p.size):
            if packet.is_keyframe:
                keys.append(packet.pts)
            if not packet.is_discard:
                stamps.append(packet.pts)
            if packet.dts is not None:
                decode_order.append(packet.dts)
    rising = all(before < after for before, after in pairwise(decode_order))
    if origin is None or guessed or None in stamps or not rising or len(set(stamps)) < len(stamps):
        return FrameIndex([round(index / rate, 6) for index in range(len(stamps))], [])

    def seconds(ticks: list[int | None]) -> list[float]:
        return sorted(round((t - origin) * video.time_base, 6) for t in ticks if t is not None)

    return FrameIndex([time_s for time_s in seconds(stamps) if time_s >= 0], seconds(keys))


class Seeker:
    """Not for sharing between threads."""

    def __init__(self, path: Path, key_times: list[float]) -> None:
        """With no key frames' times, it can only count frames from the start."""
        self.video = Video(path)
        self.key_times = key_times
        self._path = path
        self._cache: OrderedDict[float, av.VideoFrame] = OrderedDict()
        self._capacity = max(_CACHED_PIXELS // (self.video.width * self.video.height), 1)
        self._counting: Iterator[tuple[int, float, av.VideoFrame]] | None = self.video.timed()
        self._counted = -1
        self._decoding: Iterator[av.VideoFrame] | None = None
        self._decoded_s = self._wanted_s = self._needed_from_s = 0.0

    def picture(self, index: int, time_s: float) -> Image | None:
        """The frame with this number and time; None if the file has none."""
        stepping_back = 0 < self._wanted_s - time_s < 4 / self.video.rate
        self._wanted_s = time_s
        frame = self._cache.get(time_s)
        if frame is None and self.key_times:
            # Someone who steps back once will do so again, so keep the frames before it too.
            self._needed_from_s = time_s - stepping_back * min(self._capacity / self.video.rate, 1)
            frame = self._by_time(time_s)
        frame = frame or self._by_counting(index)
        return self.video.display.show(frame) if frame else None

    def close(self) -> None:
        self.video.close()

    def _by_time(self, time_s: float) -> av.VideoFrame | None:
        key = max(bisect_right(self.key_times, time_s) - 1, 0)
        is_ahead = self._decoding and self.key_times[key] - 0.2 <= self._decoded_s < time_s
        if is_ahead and (frame := self._decode_to(time_s)):
            return frame
        # Some containers land after the place asked for, so try earlier ones too.
        for earlier_s in (0, 1, 5):
            with suppress(av.FFmpegError):
                self._seek(self.key_times[key] - earlier_s)
                if frame := self._decode_to(time_s):
                    return frame
        return None

    def _seek(self, time_s: float) -> None:
        video = self.video
        self._counting = self._decoding = None
        ticks = (video.first.pts or 0) + round(time_s / video.time_base)
        video.container.seek(ticks, stream=video.stream)
        self._decoding = video.decode(self._hurried(video.packets()))

    def _hurried(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """Skip the frames that are not wanted, and that no other depends on."""
        for packet in dropwhile(lambda packet: not packet.is_keyframe, packets):
            early = self._seconds(packet.pts) < self._needed_from_s - _SAME_TIME_S
            self.video.stream.codec_context.skip_frame = "NONREF" if early else "DEFAULT"
            yield packet

    def _decode_to(self, time_s: float) -> av.VideoFrame | None:
        for frame in self._decoding or ():
            self._decoded_s = self._seconds(frame.pts)
            if self._decoded_s >= self._needed_from_s - _SAME_TIME_S:
                self._remember(self._decoded_s, frame)
            if self._decoded_s > time_s - _SAME_TIME_S:
                return frame if self._decoded_s < time_s + _SAME_TIME_S else None
        return None

    def _by_counting(self, index: int) -> av.VideoFrame | None:
        if self._counting is None or index <= self._counted:
            self.video.close()
            self.video = Video(self._path)
            self._counting, self._decoding = self.video.timed(), None
        with suppress(DamagedVideoError):
            for counted, time_s, frame in self._counting:
                self._counted = counted
                self._remember(time_s, frame)
                if self._counted == index:
                    return frame
        return None

    def _remember(self, time_s: float, frame: av.VideoFrame) -> None:
        self._cache[time_s] = frame
        if len(self._cache) > self._capacity:
            self._cache.popitem(last=False)

    def _seconds(self, ticks: int | None) -> float:
        return round(((ticks or 0) - (self.video.first.pts or 0)) * self.video.time_base, 6)
