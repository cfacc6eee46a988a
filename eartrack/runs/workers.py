"""Sharing one file's stretches among the workers of any `concurrent.futures` executor."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from eartrack.analysis.joins import Handover, Piece
from eartrack.analysis.models import Models
from eartrack.analysis.stretches import lead_in_of, start_of, stretch_at
from eartrack.core.errors import DamagedVideoError, EartrackError, SourceError
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.formats.record import SourceFacts, fingerprint
from eartrack.runs.facts import analysed_with
from eartrack.runs.file_pass import FilePass
from eartrack.runs.packing import packed, unpacked
from eartrack.sources.base import Source, Span
from eartrack.sources.entries import Entries
from eartrack.sources.video import Video

_log = logging.getLogger(__name__)
_MOST_STRETCHES_A_TASK = 3
"""Each task decodes from the key frame before it, but its results wait in memory until it ends."""
_TASKS_A_WORKER = 4
"""So that none is idle for long at the end."""
_LEAST_FRAMES = 4000
"""Fewer are analysed in little more time than workers take to start."""
_DECODER_BOUND_PIXELS = 900_000
"""Just under 720p. With larger frames, one pass keeps two cores busy by itself."""
_POLL_S = 0.2

_loaded: dict[object, Models] = {}
"""In a worker, the last task's models, since loading them takes as long as some tasks."""


@dataclass(frozen=True)
class Workers:
    start: Callable[[], Executor]
    """Gives the same executor each time. It is not called until there is work to share."""
    count: int
    were_asked_for: bool = False

    def suit(self, source: Source, models: Models) -> bool:
        """Whether they are wanted for it, or else would gain on it."""
        if not (isinstance(source, Video) and source.path):
            return False
        start_s, end_s = source.span.within(Span(0, source.duration_s))
        if self.were_asked_for:
            return end_s is None or end_s > start_of(stretch_at(start_s) + 1)
        cores_used = 1 + (source.width * source.height > _DECODER_BOUND_PIXELS)
        is_long = end_s is None or (end_s - start_s) * source.rate >= _LEAST_FRAMES
        return is_long and self.count > cores_used and models.device == "cpu"

    def shares(self, span: Span, entries: Entries) -> list[FilePass]:
        """Of as much of the span as has been counted. None, if that would gain nothing."""
        if not entries.times:
            return []
        last_s = entries.times[-1]
        is_reached = entries.is_whole or span.is_over(last_s)
        first, last = stretch_at(span.start_s), stretch_at(min(last_s, span.end_s or last_s))
        numbers = [n for n in range(first, last + is_reached) if not span.is_over(start_of(n))]
        size = min(max(len(numbers) // (_TASKS_A_WORKER * self.count), 1), _MOST_STRETCHES_A_TASK)
        starts = [start_of(number) for number in numbers[::size]]
        ends = [*starts[1:], None if is_reached else start_of(last)]
        spans = [span.within(Span(*each)) for each in zip(starts, ends, strict=False)]
        is_few = len(numbers) < 2 or not (
            self.were_asked_for or sum(map(span.holds, entries.times)) >= _LEAST_FRAMES
        )
        return [] if is_few else [FilePass(s, entries.before(lead_in_of(s))) for s in spans]


@dataclass(frozen=True)
class Task:
    video: Path
    facts: SourceFacts
    models: Models
    settings: Settings
    share: FilePass


class Parcel:
    """A task's answer. The main process opens every one, so that is made quick."""

    def __init__(self, items: list[Piece | Handover]) -> None:
        self._results = packed([item.result for item in items if isinstance(item, Piece)])
        self._rest = [
            (item.stretch, item.surveys, item.keys) if isinstance(item, Piece) else item
            for item in items
        ]

    def __iter__(self) -> Iterator[Piece | Handover]:
        results = iter(unpacked(self._results, list[FrameResult]))
        for item in self._rest:
            yield item if isinstance(item, Handover) else Piece(item[0], next(results), *item[1:])


def run_task(task: Task) -> Parcel:
    facts = task.facts
    with Video(task.video, task.share.span, task.models.threads) as video:
        if fingerprint(task.video) != facts.fingerprint:
            raise SourceError(f"{facts.name}: has other contents for a worker")
        key = facts, task.settings, task.models.threads
        models = _loaded.get(key, task.models)
        # The default models are not sent along, and a cluster may have another release's.
        if analysed_with(facts, task.settings, models) != facts:
            raise SourceError(f"{facts.name}: a worker has other models")
        _loaded.clear()
        _loaded[key] = models
        frames = task.share.frames(video)
        return Parcel(list(task.share.analysed(video, frames, models, task.settings)))


def run_tasks(
    tasks: Iterator[Task], workers: Workers, is_stopped: Callable[[], bool]
) -> Generator[Parcel]:
    """In order, up to the first that meets a fault in the video. Few wait, so memory stays flat."""
    executor, running = workers.start(), deque[Future[Parcel]]()
    try:
        while True:
            more = islice(tasks, 2 * workers.count - len(running))
            running += (executor.submit(run_task, task) for task in more)
            while running and not (is_stopped() or wait([running[0]], _POLL_S).done):
                pass
            if not running or is_stopped():
                return
            yield running.popleft().result()
    except DamagedVideoError as error:
        _log.debug("%s; going on without workers", error)
    except SourceError as error:
        _log.warning("%s; going on without workers", error)
    except BrokenExecutor as error:
        raise EartrackError("a worker died; run the same command again to go on") from error
    finally:
        for future in running:
            future.cancel()
