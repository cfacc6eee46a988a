"""Any frame of a video file, exactly."""

import math
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import NamedTuple

import av

from eartrack.core.errors import DamagedVideoError
from eartrack.core.results import Image
from eartrack.sources.containers import open_container
from eartrack.sources.entries import Packet, has_guessed_times
from eartrack.sources.series import PictureSeries, is_series
from eartrack.sources.video import Video

_CACHED_PIXELS = 70_000_000
_MOST_CURSORS = 5
_SAME_TIME_S = 5e-6


class FrameIndex(NamedTuple):
    """What a file's packets say of its frames, without decoding them."""

    times: list[float]
    key_times: list[float]
    """Empty if the file's own times can't be trusted; `times` is then only an estimate."""


def open_seeker(path: Path, index: FrameIndex) -> "Seeker | PictureSeries":
    return PictureSeries(path) if is_series(path) else Seeker(path, index.key_times)


def index_frames(path: Path) -> FrameIndex:
    if is_series(path):
        with PictureSeries(path) as series:
            return FrameIndex(series.times, series.times)
    with Video(path) as video:
        origin, rate = video.first.pts, video.rate
        guessed = has_guessed_times(video.stream)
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


class _Cursor:
    """A decoder, and how far it has got."""

    def __init__(self, path: Path) -> None:
        self.video = Video(path)
        self.time_s = math.inf
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._needed_from_s = 0.0

    def seek(self, time_s: float) -> None:
        video = self.video
        ticks = (video.first.pts or 0) + round(time_s / video.time_base)
        video.container.seek(ticks, stream=video.stream)
        self._frames = video.decode(self._hurried(video.packets()))

    def read(self, from_s: float, to_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        self._needed_from_s = from_s - _SAME_TIME_S
        for frame in self._frames:
            self.time_s = self._seconds(frame.pts)
            if self.time_s >= self._needed_from_s:
                yield self.time_s, frame
            if self.time_s > to_s - _SAME_TIME_S:
                return
        self.time_s = math.inf

    def close(self) -> None:
        self._frames = iter(())
        self.video.close()

    def _hurried(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """Skip the frames that are not wanted, and that no other depends on."""
        for packet in dropwhile(lambda packet: not packet.is_keyframe, packets):
            early = self._seconds(packet.pts) < self._needed_from_s
            self.video.stream.codec_context.skip_frame = "NONREF" if early else "DEFAULT"
            yield packet

    def _seconds(self, ticks: int | None) -> float:
        return round(((ticks or 0) - (self.video.first.pts or 0)) * self.video.time_base, 6)


class Seeker:
    """Not for sharing between threads."""

    def __init__(self, path: Path, key_times: list[float]) -> None:
        """With no key frames' times, it can only count frames from the start."""
        self._path, self._key_times = path, key_times
        self._video = Video(path)
        self._counting, self._counted = self._video.timed(), -1
        self._cache: OrderedDict[float, av.VideoFrame] = OrderedDict()
        self._capacity = max(_CACHED_PIXELS // (self._video.width * self._video.height), 1)
        # Decoders left at earlier places save starting from a distant key frame again.
        count = min(1 + self._capacity // 8, _MOST_CURSORS) if key_times else 0
        self._cursors = [_Cursor(path) for _ in range(count)]
        self._wanted_s = 0.0

    def picture(self, index: int, time_s: float) -> Image | None:
        """The frame with this number and time; None if the file has none."""
        stepping_back = 0 < self._wanted_s - time_s < 4 / self._video.rate
        self._wanted_s = time_s
        frame = self._cache.get(time_s)
        if frame is None and self._cursors:
            # Someone who steps back once will do so again, so keep the frames before it too.
            before_s = stepping_back * min(self._capacity / self._video.rate, 1)
            frame = self._by_time(time_s - before_s, time_s)
        frame = frame or self._by_counting(index)
        return self._video.display.show(frame) if frame else None

    def close(self) -> None:
        self._video.close()
        for cursor in self._cursors:
            cursor.close()

    def _by_time(self, from_s: float, time_s: float) -> av.VideoFrame | None:
        key_s = self._key_times[max(bisect_right(self._key_times, time_s) - 1, 0)]
        behind = [cursor for cursor in self._cursors if key_s - 0.2 <= cursor.time_s < time_s]
        cursor = max(behind, key=lambda cursor: cursor.time_s, default=self._cursors[0])
        self._cursors.remove(cursor)
        self._cursors.append(cursor)
        # Some containers land after the place asked for, so earlier ones are tried too.
        for start_s in [None] * bool(behind) + [key_s, key_s - 1, key_s - 5]:
            with suppress(av.FFmpegError):
                if start_s is not None:
                    cursor.seek(start_s)
                for decoded_s, frame in cursor.read(from_s, time_s):
                    self._remember(decoded_s, frame)
                    if abs(decoded_s - time_s) < _SAME_TIME_S:
                        return frame
        return None

    def _by_counting(self, index: int) -> av.VideoFrame | None:
        if index <= self._counted:
            self._video.close()
            self._video = Video(self._path)
            self._counting = self._video.timed()
        with suppress(DamagedVideoError):
            for counted, time_s, frame in self._counting:
                self._counted = counted
                self._remember(time_s, frame)
                if counted == index:
                    return frame
        return None

    def _remember(self, time_s: float, frame: av.VideoFrame) -> None:
        self._cache[time_s] = frame
        if len(self._cache) > self._capacity:
            self._cache.popitem(last=False)
