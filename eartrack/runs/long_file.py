"""A long file's results: from its journal, then from workers, and the rest from one pass."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any, Self

from eartrack.analysis.joins import Joiner, Milestone
from eartrack.analysis.models import Models
from eartrack.analysis.stretches import lead_in_of, start_of
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.formats.record import SourceFacts
from eartrack.runs.file_pass import FilePass
from eartrack.runs.journal import Chapter, Journal, expected_stretches
from eartrack.runs.pipeline import Analysed, Pipeline
from eartrack.runs.workers import Task, Workers, run_tasks
from eartrack.sources.base import Source, Span
from eartrack.sources.entries import Entries

_log = logging.getLogger(__name__)


class LongFile:
    """Used as a `Pipeline` is, and gives the same results."""

    def __init__(
        self,
        source: Source,
        facts: SourceFacts,
        models: Models,
        settings: Settings,
        journal: Journal | None,
        workers: Workers | None,
    ) -> None:
        self.settings = settings
        self._source, self._facts, self._models = source, facts, models
        self._journal, self._workers = journal, workers
        self._rest: Span | None = source.span
        """What is still to be analysed."""
        self._last: FrameResult | None = None
        self._is_intact = True
        self._pipeline: Pipeline | None = None
        self._is_stopped = False
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._held.callback(self._release)
        return self

    def __exit__(self, *error: Any) -> None:
        self._held.__exit__(*error)

    def finish(self) -> None:
        self._is_stopped = True
        if self._pipeline:
            self._pipeline.finish()

    def __iter__(self) -> Iterator[Analysed]:
        reached = None
        for chapter in self._journal.read() if self._journal else ():
            if self._is_stopped:
                return
            yield from map(Analysed, chapter.results)
            reached, self._is_intact = chapter.milestone, chapter.is_intact
            self._last = chapter.results[-1]
        if reached:
            _log.warning("%s: going on from %g s", self._facts.name, start_of(reached.stretch + 1))
            # That stretch again, since how its people look was not stored.
            self._rest = self._from(start_of(reached.stretch))
        results: list[FrameResult] = []
        for item in self._analysed(Joiner(reached)):
            if isinstance(item, FrameResult):
                self._last = item
                results += [item] if self._journal else []
                yield Analysed(item)
            elif self._journal:
                self._journal.add(Chapter(results, item, not self._source.damage()))
                results = []

    def _analysed(self, joiner: Joiner) -> Iterator[FrameResult | Milestone]:
        source = self._source
        if self._journal and expected_stretches(source) < math.inf:
            self._journal.begin()
        assert self._rest
        until_s = (source.span.end_s or math.inf) if self._workers else lead_in_of(self._rest)
        entries = source.entries(max(until_s, self._last.time_s if self._last else 0))
        if self._workers and self._can_enter(entries):
            yield from self._shared(self._workers, entries, joiner)
        if not self._rest or self._is_stopped:
            return
        # After damage, only reading it all again gives the later frames' numbers.
        entered = self._rest if self._can_enter(entries) else source.span
        rest = FilePass(self._rest, entries.before(lead_in_of(entered)))
        pipeline = Pipeline(source, self._models, self.settings, part=(rest, joiner))
        self._pipeline = self._held.enter_context(pipeline)
        if self._is_stopped:
            pipeline.finish()
        for item in pipeline.with_milestones():
            yield item.result if isinstance(item, Analysed) else item

    def _shared(
        self, workers: Workers, entries: Entries, joiner: Joiner
    ) -> Iterator[FrameResult | Milestone]:
        assert self._rest and self._source.path
        if not (shares := workers.shares(self._rest, entries)):
            return
        _log.debug("%s: %d tasks for %d workers", self._facts.name, len(shares), workers.count)
        given = self._source.path.absolute(), self._facts, self._models.with_threads(1)
        tasks = (Task(*given, self.settings, share) for share in shares)
        done = self._held.enter_context(
            closing(run_tasks(tasks, workers, lambda: self._is_stopped))
        )
        for share, items in zip(shares, done, strict=False):
            yield from joiner.take(items)
            end_s = share.span.end_s
            self._rest = self._from(end_s) if end_s and end_s != self._source.span.end_s else None
            if not self._can_enter(entries):
                break
        done.close()

    def _can_enter(self, entries: Entries) -> bool:
        """Whether the count of packets has agreed with the decoder's so far."""
        last = self._last
        return self._is_intact and (not last or entries.has(last.index, last.time_s))

    def _from(self, start_s: float) -> Span:
        return self._source.span.within(Span(start_s))

    def _release(self) -> None:
        if self._journal and not self._last:
            self._journal.discard_if_empty()
        if not self._pipeline:
            self._source.close()
