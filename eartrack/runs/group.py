"""Several sources in one run: the live ones all at once, and the files in turn beside them.

group = RunGroup(models, settings, SharedOutputs(exports), Watcher())
faults = group.run([CameraMode(0), "rtsp://door.local/live", Path("clip.mp4")])
exports.finish()
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.core.errors import DamagedVideoError, EartrackError, SourceError
from eartrack.core.settings import Settings
from eartrack.core.threads import usable_cores
from eartrack.runs.journal import Journals
from eartrack.runs.lanes import Lane, SharedOutputs
from eartrack.runs.pipeline import Analysed
from eartrack.runs.recorder import Recorder
from eartrack.runs.recording_plan import RecordingPlan
from eartrack.runs.run import Run
from eartrack.runs.workers import Workers
from eartrack.sources.base import WHOLE, Source, Span
from eartrack.sources.live import LiveSource
from eartrack.sources.opening import Address, name_of, open_source

_MOST_OPENING = 16
"""A long list of URLs must not flood their server."""
_POLL_S = 0.2
"""On Windows, an endless wait would not notice Ctrl-C."""
_OPENING_GRACE_S = 2.0


class Watcher:
    """Hears how a group is getting on, in any of its threads."""

    def follow(self, run: Run) -> Iterable[Analysed]:
        """A source is about to start. Return its run, or whatever iterates that."""
        return run

    def lost(self, error: SourceError) -> None:
        """A live source has broken off, and is being tried again."""

    def ended(self, run: Run, lane: Lane) -> None:
        """A source will give no more, for whatever reason."""

    def failed(self, error: EartrackError) -> None:
        """A source or its recording has. This is one of the faults that `run` returns."""


def threads_for_each(addresses: Sequence[Address]) -> int:
    """Their share of the cores. Any URL may turn out to be live."""
    files = sum(isinstance(address, Path) for address in addresses)
    return max(usable_cores() // max(len(addresses) - files + bool(files), 1), 1)


class RunGroup:
    def __init__(
        self,
        models: Models,
        settings: Settings,
        shared: SharedOutputs,
        watcher: Watcher,
        span: Span = WHOLE,
        recordings: RecordingPlan | None = None,
        journals: Journals | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.is_live = False
        """A live source has started, so `stop` is the normal way to end."""
        self._models, self._settings, self._span = models, settings, span
        self._shared, self._watcher, self._recordings = shared, watcher, recordings
        self._new_run = partial(Run, journals=journals, workers=workers)
        self._faults: list[EartrackError] = []
        self._fatal: BaseException | None = None
        self._runs: set[Run] = set()
        self._stopped_at: float | None = None
        self._opening = threading.Semaphore(_MOST_OPENING)
        self._still_opening: dict[int, Address] = {}
        self._files: dict[int, Callable[[], Source]] = {}
        """By their numbers, each with what opens it."""
        self._tracking = 0
        self._changed = threading.Condition()

    def run(self, addresses: Sequence[Address]) -> list[EartrackError]:
        """Until all have ended. A fault of one source stops no other; any other error does."""
        numbered = list(enumerate(addresses, 1))
        try:
            for number, address in numbered:
                if isinstance(address, Path):
                    self._files[number] = partial(self._open, address)
                else:
                    self._still_opening[number] = address
                    # A daemon, so that a driver that never answers can't keep the program alive.
                    name, given = "eartrack source", (number, address)
                    threading.Thread(target=self._watch, name=name, args=given, daemon=True).start()
            for number, address in numbered:
                self._take_turn(number, address)
            self._wait_until(lambda: not self._tracking)
        finally:
            self.stop()
            self._wait_until(lambda: not self._tracking)
        if self._fatal:
            raise self._fatal
        return self._faults

    def stop(self) -> None:
        """From any thread, or a signal's handler. A file that this cuts short counts as damaged."""
        # Only once, since a handler may have interrupted this very method while it held a lock.
        if not self._stopped_at:
            self._stopped_at = time.monotonic()
            for run in list(self._runs):
                run.stop()

    def _take_turn(self, number: int, address: Address) -> None:
        """Track it if it is a file, once that is known."""
        self._wait_until(lambda: number not in self._still_opening or self._is_overdue())
        with self._changed:
            is_unanswered = self._still_opening.pop(number, None) is not None
            open_file = self._files.pop(number, None)
        if self._fatal or not (open_file or is_unanswered):
            return
        with self._noting_faults():
            if self._stopped_at or not open_file:
                raise SourceError(f"{name_of(address)}: the run was ended before it began")
            self._track(number, open_file())

    def _watch(self, number: int, address: Address) -> None:
        """Open a camera or a URL. Track it if it is live, and otherwise leave it for its turn."""
        is_tracking = False
        try:
            with self._noting_faults():
                with self._opening:
                    source = None if self._stopped_at else self._open(address)
                with self._changed:
                    if source and source.live and not self._stopped_at:
                        self._tracking += 1
                        self.is_live = is_tracking = True
                    else:
                        self._set_aside(number, address, source)
                    self._note_opened(number)
                if source and is_tracking:
                    self._track(number, source)
        except BaseException as error:
            self._fatal = self._fatal or error
            self.stop()
        finally:
            with self._changed:
                self._tracking -= is_tracking
                self._note_opened(number)

    def _set_aside(self, number: int, address: Address, source: Source | None) -> None:
        if source and number == 1 and not self._stopped_at:
            self._files[number] = lambda: source
            return
        # Its server might drop a connection that waited for the files before it.
        if source:
            source.close()
        self._files[number] = partial(self._open, address)

    def _note_opened(self, number: int) -> None:
        self._still_opening.pop(number, None)
        self._changed.notify_all()

    def _open(self, address: Address) -> Source:
        return open_source(address, self._span, self._models.threads)

    def _track(self, number: int, source: Source) -> None:
        lane = Lane(self._shared, number)
        run = self._new_run(source, self._models, self._settings, lane)
        with ExitStack() as held:
            with ExitStack() as unstarted:
                unstarted.enter_context(source)
                if self._recordings:
                    run.recorder = self._recordings.start(number, run)
                    held.callback(self._finish, run.recorder)
                unstarted.pop_all()
            if isinstance(source, LiveSource):
                source.on_lost = partial(self._lose, lane)
            held.callback(self._watcher.ended, run, lane)
            held.callback(lane.lose)
            held.callback(self._runs.discard, run)
            results = self._watcher.follow(run)
            held.enter_context(run)
            self._runs.add(run)
            if self._stopped_at:
                run.stop()
            last = None
            for last in results:  # noqa: B007
                if run.recorder and run.recorder.error:
                    self.stop()
        if not last:
            raise SourceError(f"{run.facts.name}: stopped before any frame was analysed")
        if self._stopped_at and not source.live:
            cut = f"{run.facts.name}: the run was ended after its frame {last.result.index}"
            lane.amend(damage=cut)
            raise DamagedVideoError(cut)

    def _lose(self, lane: Lane, error: SourceError) -> None:
        lane.lose()
        self._watcher.lost(error)

    def _finish(self, recorder: Recorder) -> None:
        """The other outputs and recordings can still be finished if this one can't."""
        with self._noting_faults(EartrackError), recorder:
            pass

    @contextmanager
    def _noting_faults(self, kind: type[EartrackError] = SourceError) -> Iterator[None]:
        try:
            yield
        except kind as error:
            self._faults.append(error)
            self._watcher.failed(error)

    def _is_overdue(self) -> bool:
        stopped_at = self._stopped_at
        return stopped_at is not None and time.monotonic() - stopped_at > _OPENING_GRACE_S

    def _wait_until(self, is_so: Callable[[], bool]) -> None:
        with self._changed:
            while not self._changed.wait_for(is_so, _POLL_S):
                pass
