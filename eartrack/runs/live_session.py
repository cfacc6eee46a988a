"""Watching a camera or stream for as long as someone wants, whatever happens to it."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from eartrack.core.errors import EartrackError, SourceError
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.formats.record import facts_of
from eartrack.runs.facts import analysed_with
from eartrack.runs.pipeline import Analysed, Pipeline, load_models
from eartrack.runs.recorder import Recorder
from eartrack.sources.base import Frame
from eartrack.sources.live import RETRY_S, LiveSource
from eartrack.sources.opening import Address, open_source

STALE_S = 1.5


class LiveSession:
    """Runs in its own thread, and calls `on_change` from there when there is news."""

    def __init__(
        self, address: Address, settings: Settings, on_change: Callable[[], object]
    ) -> None:
        self.pipeline: Pipeline | None = None
        self.recorder: Recorder | None = None
        self._address = address
        self._settings = settings
        self._on_change = on_change
        self._newest: Analysed | None = None
        self._problem = "Connecting…"
        self._lost_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="eartrack session", daemon=True)
        self._thread.start()

    def current(self) -> Analysed | str:
        """The newest frame with its result; or, if that is no longer live, the reason."""
        newest = self._newest
        if not (newest and newest.frame) or newest.frame.captured_at < self._lost_at:
            return self._problem
        if time.monotonic() - newest.frame.captured_at > STALE_S:
            return "No picture is arriving. Waiting for it to come back…"
        return newest

    def apply(self, settings: Settings) -> None:
        self._settings = settings

    def record(self, video: Path) -> None:
        assert self.pipeline
        self.recorder = Recorder(
            video, analysed_with(facts_of(self.pipeline.source), self._settings)
        )

    def stop_recording(self) -> Recorder | None:
        """The recorder, which may need a moment more to finish its files."""
        recorder, self.recorder = self.recorder, None
        if recorder:
            recorder.stop()
        return recorder

    def stop(self) -> None:
        self._stopping.set()
        if self.pipeline:
            self.pipeline.finish()

    def wait(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._watch()
            except SourceError as error:
                self._lose(error)
                self._stopping.wait(RETRY_S)
            except Exception as error:
                self._report(f"Stopped: {error}")
                return

    def _watch(self) -> None:
        load_models(self._settings)
        source = open_source(self._address)
        if not isinstance(source, LiveSource):
            source.close()
            raise EartrackError(f"{source.name} is a finished recording; download it, then open it")
        source.patience_s, source.on_lost = math.inf, self._lose
        with Pipeline(source, self._settings, self._note) as self.pipeline:
            if self._stopping.is_set():
                return
            for analysed in self.pipeline:
                self.pipeline.settings = self._settings
                self._note(analysed.result)
                if analysed.frame:
                    self._newest = analysed
                    self._on_change()

    def _note(self, item: Frame | FrameResult) -> None:
        if recorder := self.recorder:
            recorder.add(item)

    def _lose(self, error: SourceError) -> None:
        self._report(f"{error}\nTrying again…")

    def _report(self, problem: str) -> None:
        self._problem, self._lost_at = problem, time.monotonic()
        self._on_change()
