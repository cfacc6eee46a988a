"""Video files and network streams, through PyAV."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

import av

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.settings import MAX_PIXELS, OVER_THE_LIMIT
from eartrack.core.threads import usable_cores
from eartrack.core.urls import public_name
from eartrack.sources.base import WHOLE, Frame, Source, Span, check_size, from_just_before
from eartrack.sources.clock import Clock, paced
from eartrack.sources.containers import SEGMENTED, open_container
from eartrack.sources.damage import NO_TIMES, DamageLog
from eartrack.sources.display import Display
from eartrack.sources.entries import NO_ENTRIES, Entries, Entry, Packet, count_entries
from eartrack.sources.holes import RESYNCHRONISING
from eartrack.sources.liveness import stated_liveness, watch_delivery

type Timed = tuple[int, float, av.VideoFrame]
"""With its number and its time."""

_log = logging.getLogger(__name__)
_STDIN = Path("/dev/stdin")
_MOST_THREADS = 16
_EARLY_S = 3.0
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
        self.path = address if isinstance(address, Path) and _can_reread(address) else None
        self._faults: list[str] | None = None
        """The span's, once it has been read to its end."""
        self._open(address)

    def _open(self, address: Path | str) -> None:
        self.container = open_container(address)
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
        self._damage = self._new_damage_log(is_download=bool(url))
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

    def _new_damage_log(self, *, is_download: bool) -> DamageLog:
        return DamageLog(
            self.container, self.stream, self.rate, file=self.path, is_download=is_download
        )

    def frames(self) -> Iterator[Frame]:
        by_arrival = self.live and self._kind in NO_TIMES
        frames = (
            Frame(index, time.monotonic() if by_arrival else time_s, self.display.pixels(decoded))
            for index, time_s, decoded in self.timed(WHOLE if self.live else self.span)
        )
        return paced(frames) if self.live and self._kind in SEGMENTED else frames

    def frames_from(self, start_s: float, entry: Entry | None) -> Iterator[Frame]:
        timed = from_just_before(self._onward(self.span, entry), start_s)
        return (Frame(index, time_s, self.display.pixels(each)) for index, time_s, each in timed)

    def timed(self, span: Span = WHOLE) -> Iterator[Timed]:
        """Every frame that can be decoded, not yet converted; then any damage is raised."""
        for timed in self._onward(span, self.entries(span.start_s).before(span.start_s)):
            if span.is_over(timed[1]):
                return self._raise(self._faults)
            if span.holds(timed[1]):
                yield timed
        return None

    def entries(self, until_s: float) -> Entries:
        if not self.path or until_s <= 0:
            return NO_ENTRIES
        return count_entries(self.path, self.stream.index, self.first, self.rate, until_s)

    def damage(self) -> DamagedVideoError | None:
        faults = self._faults
        return self._error(
            self._damage.faults_within(self.span.start_s) if faults is None else faults
        )

    def _onward(self, span: Span, entry: Entry | None) -> Iterator[Timed]:
        """From an entry, or else the beginning, to the end. Only the span's damage counts."""
        clock = Clock(self.rate, self.time_base)
        number, first = 0, self.first
        if entry and entry.number > _MOST_THREADS and (entered := self._enter(entry)):
            clock.tick(first)
            number, first = entry.number, entered
        damage = self._damage
        # A stream that starts between key frames fails until its first one, and that is ordinary.
        damage.decoding_failed = False
        for index, decoded in enumerate(chain([first], self._decoded), number):
            time_s = clock.tick(decoded)
            if self._faults is None and not self.live:
                length_s = decoded.duration * self.time_base or 1 / self.rate
                is_corrupt, is_wanted = decoded.is_corrupt, span.holds(time_s)
                damage.note_frame(
                    index, time_s, length_s, is_corrupt=is_corrupt, is_wanted=is_wanted
                )
                if span.is_over(time_s):
                    self._faults = damage.faults_within(span.start_s)
            yield index, time_s, decoded
        if time_s < span.start_s:
            raise SourceError(f"{self.name}: ends at {time_s:.2f} s, before the start asked for")
        if self._faults is None and not self.live:
            self._faults = damage.faults_at_end(span.start_s)
        self._raise(self._faults)

    def _enter(self, entry: Entry) -> av.VideoFrame | None:
        """Go to an entry and decode it. If the file won't have that, be back at its beginning."""
        assert self.path
        with suppress(av.FFmpegError):
            # Early, since some containers land after the place asked for.
            self.container.seek(entry.ticks - round(_EARLY_S / self.time_base), stream=self.stream)
            self._damage = self._new_damage_log(is_download=False)
            onward = dropwhile(lambda p: p.pts != entry.ticks or p.is_discard, self.packets())
            # Recordings that were joined end to end have the same times again, in other places.
            key = [packet for packet in islice(onward, 1) if packet.pos == entry.position]
            # In an open group, the frames that lead up to a key frame need the group before.
            later = dropwhile(lambda p: p.pts is not None and p.pts < entry.ticks, onward)
            self._decoded = self.decode(chain(key, later) if key else ())
            entered = next(self._decoded, None)
            if entered and entered.pts == entry.ticks and entered.key_frame:
                return entered
        _log.debug("%s: can't be entered at frame %d", self.name, entry.number)
        self.close()
        self._open(self.path)
        return None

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
        """The first sound track's, from before the span. None means that no more has come yet.

        A file is read again. A pipe or a download can't be, so its sound is kept as it passes.
        """
        while not self.path:
            yield self._kept_sound.popleft() if self._kept_sound else None
        with suppress(av.FFmpegError, IndexError), open_container(self.path) as container:
            track = container.streams.audio[0]
            from_s = (self.first.time or 0) + self.span.start_s - _EARLY_S
            first = from_s / (track.time_base or 1)
            packets = (packet for packet in container.demux(track) if packet.size)
            yield from dropwhile(lambda p: p.pts is not None and p.pts < first, packets)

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

    def _error(self, faults: list[str] | None) -> DamagedVideoError | None:
        return DamagedVideoError(f"{self.name}: damaged: {'; '.join(faults)}") if faults else None

    def _raise(self, faults: list[str] | None) -> None:
        if error := self._error(faults):
            raise error


def _can_reread(path: Path) -> bool:
    """Not a pipe. On some systems, opening /dev/stdin again would also share its position."""
    return path.is_file() and not path.absolute().is_relative_to("/dev/fd") and path != _STDIN
