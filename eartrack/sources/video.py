"""Video files and network streams, through PyAV."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.settings import MAX_PIXELS, OVER_THE_LIMIT
from eartrack.core.threads import usable_cores
from eartrack.core.urls import public_name
from eartrack.sources.base import WHOLE, Frame, Source, Span, check_size
from eartrack.sources.clock import Clock, paced
from eartrack.sources.containers import SEGMENTED, open_container
from eartrack.sources.damage import NO_TIMES, DamageLog
from eartrack.sources.display import Display
from eartrack.sources.holes import RESYNCHRONISING
from eartrack.sources.liveness import stated_liveness, watch_delivery

type Packet = "av.Packet[Any]"

_log = logging.getLogger(__name__)
_STDIN = Path("/dev/stdin")
_MOST_THREADS = 16
_KEPT_SOUND_PACKETS = 4096
"""About a minute: far more than results trail the decoder by."""
# FFmpeg would gladly render a text file as a video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}


class Video(Source):
    _decoded: Iterator[av.VideoFrame]

    def __init__(self, address: Path | str, span: Span = WHOLE, threads: int | None = None) -> None:
        """A file or a pipe by its path, or a URL given as text."""
        self._threads = min(threads or usable_cores(), _MOST_THREADS)
        self.span = span
        self.name = public_name(address)
        self.container = open_container(address)
        self.path = address if isinstance(address, Path) and _can_reread(address) else None
        try:
            self._choose_streams()
            self._start(address if isinstance(address, str) else None)
        except BaseException:
            self.close()
            raise

    def _choose_streams(self) -> None:
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in self.container.streams.video if cover_art not in s.disposition]
        if not streams or self.container.format.name in _TEXT_FORMATS:
            raise SourceError(f"{self.name}: has no video in it")
        self.stream = max(streams, key=lambda s: av.stream.Disposition.default in s.disposition)
        if self.stream.codec_context is None:
            raise SourceError(f"{self.name}: its video codec is not supported")
        self.stream.codec_context.options["max_pixels"] = str(MAX_PIXELS)
        self.rate = float(self.stream.guessed_rate or self.stream.average_rate or 25)
        self.time_base = float(self.stream.time_base or 1 / self.rate)
        self._sounds = self.container.streams.audio
        self.sound_decoder = self._sounds[0].codec_context if self._sounds else None
        self._kept_sound = deque[Packet](maxlen=0 if self.path else _KEPT_SOUND_PACKETS)

    def _start(self, url: str | None) -> None:
        kind = self.container.format.name
        self._damage = DamageLog(
            self.container, self.stream, self.rate, file=self.path, is_download=bool(url)
        )
        self.duration_s = self._damage.duration_s
        packets = self._demuxed()
        live = stated_liveness(self.container, url) if url else False
        if live is None:
            live, taken = watch_delivery(packets, self.stream, has_times=kind not in NO_TIMES)
            packets = chain(taken, packets)
            self.opening = hash(tuple((packet.dts, bytes(packet)) for packet in taken[:10]))
        self.live = live
        # Frame threads hold frames back, which is lag on a live stream.
        self.stream.codec_context.thread_type = "SLICE" if self.live else "AUTO"
        # FFmpeg's own choice is one more than the cores, which takes time from the worker.
        self.stream.codec_context.thread_count = self._threads
        # Only its last frame's flag shows that such a download was cut, and threads can lose that.
        if url and not (self.live or self.container.size or self.duration_s):
            self.stream.codec_context.thread_count = 1

        self._decoded = self.decode(self._sorted_out(packets))
        first = next(self._decoded, None)
        if first is None:
            raise SourceError(f"{self.name}: no frame decodes; it is damaged, or {OVER_THE_LIMIT}")
        self.first = first
        self.display = Display(self.name, first, float(self.stream.sample_aspect_ratio or 1))
        self.width, self.height = self.display.width, self.display.height
        check_size(self.name, self.width, self.height)
        self._kind = kind
        stored = self.stream.codec_context.name, first.format.name, first.width, first.height
        _log.debug("%s: %s, %s in %s, %d×%d, live: %s", self.name, kind, *stored, self.live)

    def frames(self) -> Iterator[Frame]:
        by_arrival = self.live and self._kind in NO_TIMES
        # Frames before the span are decoded too, since only that gives the later ones' numbers.
        frames = (
            Frame(index, time.monotonic() if by_arrival else time_s, self.display.pixels(decoded))
            for index, time_s, decoded in self.timed(WHOLE if self.live else self.span)
        )
        return paced(frames) if self.live and self._kind in SEGMENTED else frames

    def timed(self, span: Span = WHOLE) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Every frame that can be decoded, not yet converted; then any damage is raised."""
        clock, damage = Clock(self.rate, self.time_base), self._damage
        # A stream that starts between key frames fails until its first one, and that is ordinary.
        damage.decoding_failed = False
        for index, decoded in enumerate(chain([self.first], self._decoded)):
            time_s = clock.tick(decoded)
            is_wanted = span.holds(time_s)
            if not self.live:
                length_s = decoded.duration * self.time_base or 1 / self.rate
                damage.note_frame(
                    index, time_s, length_s, is_corrupt=decoded.is_corrupt, is_wanted=is_wanted
                )
            if span.is_over(time_s):
                return self._raise(damage.faults_within(span.start_s))
            if is_wanted:
                yield index, time_s, decoded
        if time_s < span.start_s:
            raise SourceError(f"{self.name}: ends at {time_s:.2f} s, before the start asked for")
        return self._raise([] if self.live else damage.faults_at_end(span.start_s))

    def packets(self) -> Iterator[Packet]:
        """The video stream's, from wherever the container now is."""
        return self._sorted_out(self._demuxed())

    def decode(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            try:
                yield from self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._damage.decoding_failed = True

    def sound_packets(self) -> Iterator["Packet | None"]:
        """The first sound track's. None means that no more has arrived yet.

        A file is read again. A pipe or a download can't be, so its sound is kept as it passes.
        """
        while not self.path:
            yield self._kept_sound.popleft() if self._kept_sound else None
        with suppress(av.FFmpegError, IndexError), open_container(self.path) as container:
            yield from (p for p in container.demux(container.streams.audio[0]) if p.size)

    def close(self) -> None:
        # The generator refers back to this, and would keep the decoder's pictures in memory.
        self._decoded = iter(())
        self.container.close()

    def _demuxed(self) -> Iterator[Packet]:
        # Where holes are looked for, the bytes of a stream that is left out would pass for one.
        wants_all = self.container.format.name in RESYNCHRONISING
        streams = list(self.container.streams) if wants_all else [self.stream, *self._sounds]
        try:
            for packet in (p for p in self.container.demux(*streams) if p.size):
                self._damage.note_packet(packet)
                if packet.stream is self.stream or packet.stream in self._sounds:
                    yield packet
        # PyAV raises IndexError when a stream appears that the header didn't list.
        except (av.FFmpegError, IndexError) as error:
            self._damage.reading_failed = True
            self._damage.has_timed_out = isinstance(error, av.error.ExitError)

    def _sorted_out(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        for packet in packets:
            if packet.stream is self.stream:
                yield packet
                continue
            self._damage.note_other_stream(packet)
            if packet.stream is self._sounds[0]:
                self._kept_sound.append(packet)

    def _raise(self, faults: list[str]) -> None:
        if faults:
            raise DamagedVideoError(f"{self.name}: damaged: {'; '.join(faults)}")


def _can_reread(path: Path) -> bool:
    """Not a pipe. On some systems, opening /dev/stdin again would also share its position."""
    return path.is_file() and not path.absolute().is_relative_to("/dev/fd") and path != _STDIN
