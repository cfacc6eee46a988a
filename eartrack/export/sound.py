"""Copying a source's first sound track into a video, as AAC, which every browser plays."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av

from eartrack.export.video_writer import VideoWriter
from eartrack.formats.safe_files import naming_faults
from eartrack.sources.video import Video

_SAMPLE_RATE = 48_000


class Sound:
    def __init__(self, video: Video, start_s: float, writer: VideoWriter) -> None:
        self._writer = writer
        self._frame_s = 1 / video.rate
        self._stream = writer.container.add_stream("aac", _SAMPLE_RATE, layout="stereo")
        self._origin_s = (video.first.time or 0) + start_s
        self._frames = self._read(video)
        self._samples = 0
        self._until_s = 0.0

    def copy_until(self, time_s: float) -> None:
        self._until_s = time_s
        while self._samples < time_s * _SAMPLE_RATE and (frame := next(self._frames, None)):
            due = (
                self._samples
                if frame.time is None
                else (frame.time - self._origin_s) * _SAMPLE_RATE
            )
            if due + frame.samples / 2 < self._samples:
                continue
            # Small differences are rounding; a large one is a real pause in the sound.
            frame.pts = round(due) if due > self._samples + frame.samples else self._samples
            frame.time_base = Fraction(1, _SAMPLE_RATE)
            self._samples = frame.pts + frame.samples
            self._encode(frame)

    def finish(self) -> None:
        self.copy_until(self._until_s + self._frame_s)
        self._encode(None)

    def _encode(self, frame: av.AudioFrame | None) -> None:
        with naming_faults(self._writer.path):
            self._writer.container.mux(self._stream.encode(frame))

    @staticmethod
    def _read(video: Video) -> Iterator[av.AudioFrame | None]:
        """None where the rest has not arrived yet."""
        assert video.sound_decoder
        resampler = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
        for packet in video.sound_packets():
            if packet is None:
                yield None
                continue
            # Damaged sound is left out; it is no reason to lose the pictures.
            with suppress(av.FFmpegError, ValueError):
                for frame in video.sound_decoder.decode(packet):
                    yield from resampler.resample(frame)
