"""The source with its overlay drawn in, at its own times and with its sound."""

from dataclasses import replace
from pathlib import Path

from eartrack.core.results import FrameResult
from eartrack.export.sound import Sound
from eartrack.export.video_writer import VideoWriter
from eartrack.formats.record import SourceFacts
from eartrack.formats.sink import Sink
from eartrack.imaging.overlay import Recent, draw_overlay
from eartrack.sources.video import Video


class AnnotatedVideoSink(Sink):
    def __init__(self, path: Path, *, trails: bool = False, landmarks: bool = False) -> None:
        self._path = path
        self._trails, self._landmarks = trails, landmarks
        self._recent = Recent()
        self._writer: VideoWriter | None = None
        self._sound: Sound | None = None
        self._start_s: float | None = None
        self.is_live = False
        self.sound_from: Video | None = None

    def begin(self, source: SourceFacts) -> None:
        self._writer = VideoWriter(
            self._path, source.width, source.height, source.rate or 25, live=self.is_live
        )

    def write(self, result: FrameResult) -> None:
        assert self._writer
        if result.image is None:
            return
        if self._start_s is None:
            self._start_s = result.time_s
            if self.sound_from and self.sound_from.sound_decoder:
                self._sound = Sound(self.sound_from, self._start_s, self._writer)
        if self._trails:
            self._recent.add(replace(result, image=None))
        drawn = result.image.copy()
        draw_overlay(
            drawn,
            result.ears,
            result.people,
            trails=self._recent.results,
            landmarks=self._landmarks,
        )
        self._writer.write(drawn, result.time_s - self._start_s)
        if self._sound:
            self._sound.copy_until(result.time_s - self._start_s)

    def finish(self) -> None:
        assert self._writer
        if self._sound:
            self._sound.finish()
        self._writer.finish()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
