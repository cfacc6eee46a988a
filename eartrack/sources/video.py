"""Video files and network streams, through PyAV."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import av
from av.container import InputContainer

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.settings import MAX_PIXELS, OVER_THE_LIMIT
from eartrack.sources.base import WHOLE, Frame, Source, Span, check_size
from eartrack.sources.clock import Clock
from eartrack.sources.display import Display
from eartrack.sources.files import PICTURE_SUFFIXES, is_sequence, require_content
from eartrack.sources.urls import without_secrets

Packet: TypeAlias = "av.Packet[av.VideoStream]"

TIMEOUT_S = 5.0
_MOST_THREADS = 16
_UNFINISHED_AVI = 2**30
"""The count that a writer puts in the header while it doesn't know the true one."""
# FFmpeg would gladly render a text file as a video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
_NO_TIMES = {"mpjpeg", "mjpeg", "jpeg_pipe", "mpegvideo", "m4v", "h264", "hevc", "image2"}
# Their length is only ever estimated, so falling short of it means nothing.
_NO_STATED_DURATION = {"mpeg", "mpegts", *_NO_TIMES}


def open_container(address: Path | str) -> InputContainer:
    """Open a file, or a URL given as text."""
    if isinstance(address, Path) and not is_sequence(address):
        require_content(address)
        if address.suffix.lower() in PICTURE_SUFFIXES:
            raise SourceError(f"{address}: is a still picture; use 'eartrack detect' for those")
    limit = {"max_pixels": str(MAX_PIXELS)}
    try:
        if isinstance(address, Path):
            # Absolute, so that a colon in a name is not taken for a protocol.
            return av.open(str(address.absolute()), options=limit)
        options = limit | {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"}
        return av.open(address, options=options, timeout=TIMEOUT_S)
    except av.FFmpegError as error:
        causes = {
            av.error.InvalidDataError: "damaged, or not a video",
            av.error.EOFError: "damaged, or not a video",
            av.error.ExitError: f"no answer within {TIMEOUT_S:g} s",
        }
        cause = next((text for kind, text in causes.items() if isinstance(error, kind)), None)
        # Unchained, since FFmpeg's error repeats the address with its password.
        raise SourceError(f"{without_secrets(str(address))}: {cause or error.strerror}") from None


class Video(Source):
    _decoded: Iterator[av.VideoFrame]

    def __init__(self, address: Path | str, span: Span = WHOLE) -> None:
        self.span = span
        self.address = address
        self.path = address if isinstance(address, Path) else None
        self.name = without_secrets(str(address))
        self.container = open_container(address)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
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
        self.duration_s = self._stated_duration()
        self.live = not (self.path or self.duration_s or self.container.size)
        # Frame threads hold frames back, which is lag on a live stream.
        self.stream.codec_context.thread_type = "SLICE" if self.live else "AUTO"
        # FFmpeg's own choice is one more than the cores, which takes time from the worker.
        self.stream.codec_context.thread_count = min(os.cpu_count() or 1, _MOST_THREADS)

        self._failed = False
        self._decoded = self.decode(self.packets())
        first = next(self._decoded, None)
        if first is None:
            raise SourceError(f"{self.name}: no frame decodes; it is damaged, or {OVER_THE_LIMIT}")
        self.first = first
        self.display = Display(first, float(self.stream.sample_aspect_ratio or 1))
        self.width, self.height = self.display.width, self.display.height
        check_size(self.name, self.width, self.height)

    def frames(self) -> Iterator[Frame]:
        by_arrival = self.live and self.container.format.name in _NO_TIMES
        # Frames before the span are decoded too, since only that gives the later ones' numbers.
        for index, time_s, decoded in self.timed(WHOLE if self.live else self.span):
            pixels = self.display.planes(decoded) or self.display.show(decoded)
            yield Frame(index, time.monotonic() if by_arrival else time_s, pixels)

    def timed(self, span: Span = WHOLE) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Every frame that can be decoded, not yet converted; then any damage is raised."""
        clock = Clock(self.rate, self.time_base)
        damage: list[tuple[int, float]] = []
        # A stream that starts between key frames fails until its first one, and that is ordinary.
        self._failed = False
        for index, decoded in enumerate(chain([self.first], self._decoded)):
            time_s = clock.tick(decoded)
            failed, self._failed = self._failed or decoded.is_corrupt, False
            if span.is_over(time_s):
                self._raise(_describe(damage))
                return
            if time_s >= span.start_s:
                if failed and not self.live:
                    damage.append((index, time_s))
                yield index, time_s, decoded
        if time_s < span.start_s:
            raise SourceError(f"{self.name}: ends at {time_s:.2f} s, before the start asked for")
        self._report(damage, index, time_s, time_s + decoded.duration * self.time_base)

    def packets(self) -> Iterator[Packet]:
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        # PyAV raises IndexError when a stream appears that the header didn't list.
        except (av.FFmpegError, IndexError):
            self._failed = True

    def decode(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            try:
                yield from self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._failed = True

    def close(self) -> None:
        # The generator refers back to this, and would keep the decoder's pictures in memory.
        self._decoded = iter(())
        self.container.close()

    def _stated_duration(self) -> float | None:
        # For a cut-off AVI, FFmpeg shortens the duration to fit; the header's count still tells.
        if self.container.format.name == "avi" and 0 < self.stream.frames < _UNFINISHED_AVI:
            return self.stream.frames * self.time_base
        if self.stream.duration:
            return self.stream.duration * self.time_base
        # Matroska keeps each stream's end in a tag; the container's may be that of longer sound.
        start = (self.stream.start_time or 0) * self.time_base
        if tag := re.fullmatch(
            r"(\d+):(\d+):(\d+\.?\d*)", self.stream.metadata.get("DURATION", "")
        ):
            return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - start
        return self.container.duration / av.time_base - start if self.container.duration else None

    def _report(
        self, damage: list[tuple[int, float]], last: int, last_s: float, end_s: float
    ) -> None:
        stated = None if self.container.format.name in _NO_STATED_DURATION else self.duration_s
        if stated is None:
            # A recording that just stops has its last packet cut, and frames that refer to it.
            damage = [(index, time_s) for index, time_s in damage if index < last - 4]
        elif self._failed:
            damage.append((last, last_s))
        faults = _describe(damage)
        if stated and stated - end_s > max(0.5, 3 / self.rate):
            faults.append(f"it ends at {end_s:.2f} s of a stated {stated:.2f} s")
        self._raise(faults)

    def _raise(self, faults: list[str]) -> None:
        if faults:
            raise DamagedVideoError(f"{self.name}: damaged: {'; '.join(faults)}")


def _describe(damage: list[tuple[int, float]]) -> list[str]:
    places = ", ".join(f"frame {index} ({time_s:.2f} s)" for index, time_s in damage[:3])
    more = f" and {len(damage) - 3} more" if len(damage) > 3 else ""
    return [f"decoding failed near {places}{more}"] if damage else []
