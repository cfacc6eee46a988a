"""Sources that run at the same time, into one set of outputs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from eartrack.core.results import FrameResult
from eartrack.export.exports import Exports
from eartrack.export.osc import OscSender
from eartrack.formats.record import SourceFacts
from eartrack.sources.base import Source


class SharedOutputs:
    def __init__(self, exports: Exports, osc: OscSender | None = None) -> None:
        self.exports, self.osc = exports, osc
        self._lock = threading.Lock()
        self._current: SourceFacts | None = None

    def begin(self, facts: SourceFacts, source: Source | None) -> None:
        with self._lock:
            self.exports.begin(facts, source)
            self._current = facts

    @contextmanager
    def turn_of(self, facts: SourceFacts) -> Iterator[Exports]:
        with self._lock:
            if facts is not self._current:
                self.exports.resume(facts)
                self._current = facts
            yield self.exports


class Lane:
    """One source's way into shared outputs. To its `Run`, they seem to be its own."""

    _facts: SourceFacts

    def __init__(self, shared: SharedOutputs, number: int) -> None:
        """`number` tells this source from the others in OSC."""
        self.outputs = shared.exports.outputs
        self.frames = self.skipped = 0
        self._shared, self._number = shared, number

    def begin(self, facts: SourceFacts, source: Source | None = None) -> None:
        self._facts = facts
        self._shared.begin(facts, source)

    def write(self, result: FrameResult) -> None:
        # First, so that a listener doesn't wait for the disk or an encoder.
        if self._shared.osc:
            self._shared.osc.send(self._number, self._facts, result)
        with self._shared.turn_of(self._facts) as exports:
            exports.write(result)
        self.frames += 1
        self.skipped += result.skipped

    def amend(self, **facts: object) -> None:
        with self._shared.turn_of(self._facts) as exports:
            exports.amend(**facts)

    def lose(self) -> None:
        """The source has stopped, for now or for good."""
        if self._shared.osc:
            self._shared.osc.lose(self._number)
