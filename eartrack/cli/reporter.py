"""What `track` says about its sources while they run."""

import sys
from collections.abc import Iterable

from eartrack.cli.complaints import complain
from eartrack.cli.console import announce, progress, say
from eartrack.core.errors import EartrackError, SourceError
from eartrack.core.wording import counted
from eartrack.runs.group import Watcher
from eartrack.runs.lanes import Lane
from eartrack.runs.pipeline import Analysed
from eartrack.runs.run import Run
from eartrack.sources.base import Source


class Reporter(Watcher):
    def __init__(self, device: str) -> None:
        self._device = device
        self._has_hinted = False

    def follow(self, run: Run) -> Iterable[Analysed]:
        announce(run.facts, self._device)
        if run.source.live and not self._has_hinted:
            self._has_hinted = True
            say("Press Ctrl-C to finish")
        if run.source.live and not sys.stderr.isatty():
            return run  # Bars beside each other would fill a log with cursor movements.
        title = run.facts.name if run.source.live else "Tracking"
        return progress(run, title, "frame", _expected_frames(run.source))

    def lost(self, error: SourceError) -> None:
        say(f"{error}; trying to reconnect")

    def ended(self, run: Run, lane: Lane) -> None:
        if run.source.live and lane.frames:
            share = lane.skipped / lane.frames
            say(f"{run.facts.name}: {counted(lane.frames, 'frame')}, {share:.1%} skipped")

    def failed(self, error: EartrackError) -> None:
        complain(error)


def _expected_frames(source: Source) -> int | None:
    end_s = min(filter(None, (source.span.end_s, source.duration_s)), default=None)
    return round((end_s - source.span.start_s) * source.rate) if end_s else None
