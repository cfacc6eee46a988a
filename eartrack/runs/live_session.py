"""Watching a camera or stream for as long as someone wants, whatever happens to it."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.core.errors import EartrackError, SourceError
from eartrack.core.settings import Settings
from eartrack.export.osc import OscSender
from eartrack.runs.facts import analysed_with
from eartrack.runs.pipeline import Analysed
from eartrack.runs.recorder import Recorder
from eartrack.runs.recording import SharedClock
from eartrack.runs.run import Run
from eartrack.sources.live import RETRY_S, LiveSource
from eartrack.sources.opening import Address, open_source

STALE_S = 1.5
CONNECTING = "Connecting…"


class LiveSession:
    """Runs in its own thread, and calls `on_change` from there when there is news."""

    def __init__(
        self,
        address: Address,
        models: Models,
        settings: Settings,
        on_change: Callable[[], object],
        *,
        number: int = 1,
    ) -> None:
        """`number` is what OSC knows this camera by."""
        self.run: Run | None = None
        self.osc: OscSender | None = None
        """May be set or taken away while it runs."""
        self._number = number
        self._models = models
        self._address = address
        self._settings = settings
        self._on_change = on_change
        self._newest: Analysed | None = None
        self._problem = CONNECTING
        self._lost_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="eartrack session", daemon=True)
        self._thread.start()

    @property
    def recorder(self) -> Recorder | None:
        return self.run.recorder if self.run else None

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def current(self) -> Analysed | str:
        """The newest frame with its result; or, if that is no longer live, the reason."""
        newest = self._newest
        if not (self.run and newest and newest.frame) or newest.frame.captured_at < self._lost_at:
            return self._problem
        # By what the camera gives: a slow analysis is no reason to take the picture away.
        if time.monotonic() - self.run.captured_at > STALE_S:
            return "No picture is arriving. Waiting for it to come back…"
        return newest

    def apply(self, settings: Settings) -> None:
        self._settings = settings

    def record(self, video: Path, clock: SharedClock) -> Recorder:
        assert self.run
        facts = analysed_with(self.run.facts, self._settings, self._models)
        recorder = self.run.recorder = Recorder(video, facts, clock=clock)
        return recorder

    def stop_recording(self) -> None:
        """The recorder may need a moment more to finish its files."""
        if self.run and (recorder := self.recorder):
            self.run.recorder = None
            recorder.stop()

    def stop(self) -> None:
        self._stopping.set()
        # Now and not as the thread ends, by when another camera may have this number.
        osc, self.osc = self.osc, None
        if osc:
            osc.lose(self._number)
        if self.run:
            self.run.stop()

    def wait(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._watch()
                self._report("The stream has ended.")
                return
            except SourceError as error:
                self._lose(error)
                self._stopping.wait(RETRY_S)
            except Exception as error:
                self._report(f"Stopped: {error}")
                return

    def _watch(self) -> None:
        # First, so that frames don't pile up while the SegNet loads.
        self._models.check_for_video(self._settings)
        source = open_source(self._address, threads=self._models.threads)
        if not isinstance(source, LiveSource):
            source.close()
            raise EartrackError(f"{source.name} is a finished recording; download it, then open it")
        source.patience_s, source.on_lost = math.inf, self._lose
        run = Run(source, self._models, self._settings)
        run.recorder = self.recorder
        with run as self.run:
            if self._stopping.is_set():
                return
            for analysed in run:
                run.pipeline.settings = self._settings
                if analysed.frame:
                    if osc := self.osc:
                        osc.send(self._number, run.facts, analysed.result)
                    self._newest = analysed
                    self._on_change()

    def _lose(self, error: SourceError) -> None:
        self._report(f"{error}\nTrying again…")

    def _report(self, problem: str) -> None:
        self._problem, self._lost_at = problem, time.monotonic()
        if osc := self.osc:
            osc.lose(self._number)
        self._on_change()
