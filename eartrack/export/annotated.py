"""The source with its overlay drawn in, at its own times and with its sound."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av

from eartrack.export.outputs import naming_faults
from eartrack.export.provenance import SourceFacts
from eartrack.export.sink import Sink
from eartrack.export.video_writer import VideoWriter
from eartrack.overlay import Recent, draw_overlay
from eartrack.results import FrameResult, Image
from eartrack.sources.video import Video, open_container

_SAMPLE_RATE = 48_000


class AnnotatedVideoSink(Sink):
    needs_pictures = True

    def __init__(self, path: Path, *, trails: bool = False) -> None:
        self._path = path
        self.sound_from: Path | str | None = None
        self._trails = trails
        self._recent = Recent()
        self._sound: _Sound | None = None
        self._start_s: float | None = None
        self._held = ExitStack()

    def begin(self, source: SourceFacts) -> None:
        self._writer = VideoWriter(
            self._path, source.width, source.height, source.rate or 25, live=not self.sound_from
        )
        self._held.callback(self._writer.close)

    def write(self, result: FrameResult, image: Image | None) -> None:
        if image is None:
            return
        if self._start_s is None:
            self._start_s = result.time_s
            video = self._held.enter_context(Video(self.sound_from)) if self.sound_from else None
            if video and video.container.streams.audio:
                self._sound = _Sound(video, self._start_s, self._writer)
        if self._trails:
            self._recent.add(result)
        drawn = image.copy()
        draw_overlay(drawn, result.ears, trails=self._recent.results)
        self._writer.write(drawn, result.time_s - self._start_s)
        if self._sound:
            self._sound.copy_until(result.time_s - self._start_s)

    def finish(self) -> None:
        if self._sound:
            self._sound.finish()
        self._writer.finish()

    def close(self) -> None:
        self._held.close()


class _Sound:
    """A source's first sound track, encoded as AAC, which every browser plays."""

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
    def _read(video: Video) -> Iterator[av.AudioFrame]:
        resampler = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
        # Damaged sound is left out; it is no reason to lose the pictures.
        with suppress(av.FFmpegError, IndexError), open_container(video.address) as container:
            for packet in container.demux(container.streams.audio[0]):
                with suppress(av.FFmpegError, ValueError):
                    for frame in packet.decode():
                        yield from resampler.resample(frame)
