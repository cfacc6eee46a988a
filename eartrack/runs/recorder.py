"""Recording a live source: every captured frame as clean video, and its CSV frame for frame."""

import threading
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from eartrack.core.errors import EartrackError, OutputError
from eartrack.core.outputs import CSV, Outputs
from eartrack.core.results import FrameResult
from eartrack.export.exports import Exports
from eartrack.export.video_writer import VideoWriter
from eartrack.formats.claims import claim_file
from eartrack.formats.record import SourceFacts, fingerprint, printable
from eartrack.runs.handoff import Handoff
from eartrack.runs.recording import CameraTimes, SharedClock
from eartrack.sources.base import WHOLE, Frame

_QUEUED = 120
_PROMPT_S = 0.1
"""A camera whose first frame comes this soon after a shared clock's start was there from it."""


class Recorder:
    """Writes in a thread of its own. Frames and results may come from any threads.

    Tracks keep the numbers that they have on screen, so that notes taken meanwhile still hold.
    """

    def __init__(
        self,
        video: Path,
        source: SourceFacts,
        *,
        overwrite: bool = False,
        clock: SharedClock | None = None,
    ) -> None:
        """Without a `clock`, times are the source's own, from its first recorded frame."""
        self.video, self.csv = video, video.with_suffix(".csv")
        with ExitStack() as held:
            held.enter_context(claim_file(video, overwrite=overwrite))
            self._rows = held.enter_context(Exports(Outputs({CSV: self.csv}), overwrite=overwrite))
            self._held = held.pop_all()
        self.error: EartrackError | None = None
        self.seconds = 0.0
        self._source = msgspec.structs.replace(source, name=printable(video), span=WHOLE)
        self._clock = clock
        self._items = Handoff[Frame | FrameResult](_QUEUED)
        self._awaited: deque[tuple[int, FrameResult]] = deque()
        """Each recorded frame's number in the source, and its row if no result ever comes."""
        self._thread = threading.Thread(target=self._run, name="eartrack recorder")
        self._thread.start()

    def add(self, item: Frame | FrameResult) -> None:
        """Give it every frame as it is captured, and then that frame's result."""
        if self._clock and isinstance(item, Frame):
            # Started here and not by a writer, since the writers run in any order.
            self._clock.seconds_at(item.captured_at)
        self._items.put(item)

    def stop(self) -> None:
        """Take no more. The files are finished once `is_done`."""
        self._items.end()

    def is_done(self, wait_s: float | None = 0) -> bool:
        self._thread.join(wait_s)
        return not self._thread.is_alive()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.is_done(None)
        if self.error:
            raise self.error

    def _run(self) -> None:
        source = self._source
        size, rate = (source.width, source.height), source.rate or 30
        try:
            with self._held, closing(VideoWriter(self.video, *size, rate, live=True)) as video:
                self._rows.begin(source)
                if not self._record(video):
                    raise OutputError(f"{self.video}: no frame arrived, so nothing was recorded")
                video.finish()
                self._rows.amend(fingerprint=fingerprint(self.video))
                self._rows.finish()
        except EartrackError as error:
            self.error = error
        finally:
            self._items.end()

    def _record(self, video: VideoWriter) -> int:
        count, start_s = 0, 0.0
        times = CameraTimes(self._clock) if self._clock else None
        for item in self._items:
            if isinstance(item, Frame):
                start_s = start_s if count else item.time_s
                time_s = times.time_of(item) if times else item.time_s - start_s
                if not count and time_s > _PROMPT_S:
                    self._write_lead_in(video, item, time_s)
                    count += 1
                self.seconds = video.write(item.image, time_s if count else 0.0)
                row = replace(item.result(skipped=True), index=count, time_s=self.seconds)
                self._awaited.append((item.index, row))
                count += 1
            elif self._awaited and self._awaited[0][0] == item.index:
                _, row = self._awaited.popleft()
                self._rows.write(
                    replace(row, ears=item.ears, people=item.people, skipped=item.skipped)
                )
        for _, row in self._awaited:
            self._rows.write(row)
        return count

    def _write_lead_in(self, video: VideoWriter, first: Frame, late_s: float) -> None:
        """Players count from a video's first frame, so a late camera's starts with a black one."""
        video.write(np.zeros_like(first.image), 0.0)
        began = first.wall_time and first.wall_time - timedelta(seconds=late_s)
        self._rows.write(replace(first.result(skipped=True), index=0, time_s=0.0, wall_time=began))
