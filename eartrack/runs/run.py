"""One source, through the pipeline, into its outputs. Every way of tracking comes here.

with Exports(Outputs({CSV: Path("ears.csv")})) as exports:
    with Run(open_source(Path("clip.mp4")), Models(settings), settings, exports) as run:
        for result, frame in run:
            ...
    exports.finish()
"""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Self

from eartrack.analysis.models import Models
from eartrack.core.errors import SettingsError, SourceError
from eartrack.core.outputs import CSV
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.export.exports import Exports
from eartrack.formats.backups import recorded_wall_times
from eartrack.formats.record import facts_of
from eartrack.runs.facts import analysed_with
from eartrack.runs.journal import Journals
from eartrack.runs.lanes import Lane
from eartrack.runs.long_file import LongFile
from eartrack.runs.pipeline import Analysed, Pipeline
from eartrack.runs.recorder import Recorder
from eartrack.runs.workers import Workers
from eartrack.sources.base import Frame, Source
from eartrack.sources.rereading import Rereader

_log = logging.getLogger(__name__)


class Run:
    """Runs while it is entered, and closes its source. Iterate it to the end.

    A `SourceError` comes after every frame that could be read, and goes into the CSV's record.
    """

    def __init__(
        self,
        source: Source,
        models: Models,
        settings: Settings,
        exports: Exports | Lane | None = None,
        *,
        pictures: bool = False,
        journals: Journals | None = None,
        workers: Workers | None = None,
    ) -> None:
        """With `pictures`, or outputs that need them, each result carries its own.

        A long file is shared among the `workers`, and goes on from where its journal ends.
        """
        self.source = source
        self.recorder: Recorder | None = None
        """May be set or taken away while it runs."""
        self.captured_at = 0.0
        """When the newest frame arrived, by `time.monotonic`."""
        self._exports = exports
        self._pictures = pictures or bool(exports and exports.outputs.need_pictures)
        self._is_stopped = False
        with ExitStack() as held:
            held.enter_context(source)
            models.check_for_video(settings)
            self.facts = analysed_with(facts_of(source), settings, models)
            replaced = exports.outputs.paths.get(CSV) if exports else None
            self._wall_times = source.path and recorded_wall_times(
                source.path, self.facts, replaced
            )
            self._rereader = None
            if self._pictures and source.path:
                self._rereader = Rereader(source.path, source.span.start_s)
            journal = journals.of(source, self.facts, models) if journals else None
            workers = workers if workers and workers.suit(source, models) else None
            keep_frames = self._pictures and not source.path
            self.pipeline = (
                LongFile(source, self.facts, models, settings, journal, workers)
                if journal or workers
                else Pipeline(source, models, settings, self._note, keep_frames=keep_frames)
            )
            held.pop_all()

    def __enter__(self) -> Self:
        _log.debug("Analysing %s", self.facts)
        self._held = ExitStack()
        if self._rereader:
            self._held.enter_context(closing(self._rereader))
        self._held.enter_context(self.pipeline)
        return self

    def __exit__(self, *error: Any) -> None:
        self._held.__exit__(*error)

    def __iter__(self) -> Iterator[Analysed]:
        count, began = 0, time.monotonic()
        try:
            for result, frame in self._analysed():
                result = self._completed(result, frame)
                if self._exports:
                    if not count:
                        self._exports.begin(self.facts, self.source)
                    self._exports.write(result)
                count += 1
                if recorder := self.recorder:
                    recorder.add(result)
                yield Analysed(result, frame)
        except SourceError as error:
            if self._exports and count:
                self._exports.amend(damage=str(error))
            raise
        _log.debug("%s: %d frames in %.2f s", self.facts.name, count, time.monotonic() - began)
        if not count and not self._is_stopped:
            start_s, end_s = self.source.span
            until = "its end" if end_s is None else f"{end_s:g} s"
            raise SourceError(f"{self.facts.name}: has no frame from {start_s:g} s until {until}")

    def stop(self) -> None:
        """From any thread: end as if the source had, once the frames read so far are given."""
        self._is_stopped = True
        self.pipeline.finish()

    def _analysed(self) -> Iterator[Analysed]:
        try:
            yield from self.pipeline
        except SettingsError as error:
            raise SourceError(f"{self.facts.name}: {error}") from error

    def _completed(self, result: FrameResult, frame: Frame | None) -> FrameResult:
        if self._wall_times:
            result = replace(result, wall_time=self._wall_times.get(result.index))
        if self._rereader:
            return replace(result, image=self._rereader.picture(result.index))
        return replace(result, image=frame.image) if self._pictures and frame else result

    def _note(self, frame: Frame) -> None:
        self.captured_at = frame.captured_at
        if recorder := self.recorder:
            recorder.add(frame)
