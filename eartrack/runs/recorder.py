"""Recording a live source: every captured frame as clean video, and its CSV frame for frame."""

import threading
from collections import deque
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Self

import msgspec

from eartrack.core.errors import EartrackError, OutputError
from eartrack.core.results import FrameResult
from eartrack.export.exports import Outputs
from eartrack.export.video_writer import VideoWriter
from eartrack.formats.csv_writer import CsvSink
from eartrack.formats.record import SourceFacts, fingerprint, printable
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import WHOLE, Frame

_QUEUED = 120


class Recorder:
    """Writes in a thread of its own. Frames and results may come from any threads."""

    def __init__(self, video: Path, source: SourceFacts, *, overwrite: bool = False) -> None:
        self.video, self.csv = video, video.with_suffix(".csv")
        Outputs(csv=self.csv, video=video).check(overwrite=overwrite, inputs=[])
        self.error: EartrackError | None = None
        self.seconds = 0.0
        self._source = msgspec.structs.replace(source, name=printable(video), span=WHOLE)
        self._items = Handoff[Frame | FrameResult](_QUEUED)
        self._awaited: deque[tuple[int, FrameResult]] = deque()
        """Each recorded frame's number in the source, and its row if no result ever comes."""
        self._numbers: dict[int | None, int] = {}
        self._thread = threading.Thread(target=self._run, name="eartrack recorder")
        self._thread.start()

    def add(self, item: Frame | FrameResult) -> None:
        """Give it every frame as it is captured, and then that frame's result."""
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
        try:
            with (
                closing(CsvSink(self.csv)) as csv,
                closing(
                    VideoWriter(
                        self.video, source.width, source.height, source.rate or 30, live=True
                    )
                ) as video,
            ):
                csv.begin(source)
                if not self._record(video, csv):
                    raise OutputError(f"{self.video}: no frame arrived, so nothing was recorded")
                video.finish()
                csv.sources = [msgspec.structs.replace(source, fingerprint=fingerprint(self.video))]
                csv.finish()
        except EartrackError as error:
            self.error = error
        finally:
            self._items.end()

    def _record(self, video: VideoWriter, csv: CsvSink) -> int:
        count, start_s = 0, 0.0
        for item in self._items:
            if isinstance(item, Frame):
                start_s = start_s if count else item.time_s
                self.seconds = video.write(item.image, item.time_s - start_s)
                row = replace(item.result(skipped=True), index=count, time_s=self.seconds)
                self._awaited.append((item.index, row))
                count += 1
            elif self._awaited and self._awaited[0][0] == item.index:
                # Like any source's, a recording's tracks count from 1.
                ears = tuple(
                    replace(
                        ear, track_id=self._numbers.setdefault(ear.track_id, len(self._numbers) + 1)
                    )
                    for ear in item.ears
                )
                csv.write(replace(self._awaited.popleft()[1], ears=ears, skipped=item.skipped))
        for _, row in self._awaited:
            csv.write(row)
        return count
