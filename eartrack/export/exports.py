"""The set of files that one run writes, the same from the window and the command line."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av

from eartrack.core.results import FrameResult, Image
from eartrack.export.annotated import AnnotatedVideoSink
from eartrack.export.crops import CropSink, MaskSink
from eartrack.formats.coco_writer import CocoSink, JsonLinesSink, MotSink
from eartrack.formats.csv_writer import CsvSink
from eartrack.formats.record import SourceFacts, read_provenance, sidecar_path
from eartrack.formats.safe_files import check_distinct, check_output, check_output_folder
from eartrack.formats.sink import Sink
from eartrack.formats.summary import SummarySink
from eartrack.sources.video import Video


@dataclass(frozen=True, kw_only=True)
class Outputs:
    csv: Path | None = None
    summary: Path | None = None
    coco: Path | None = None
    mot: Path | None = None
    video: Path | None = None
    crops: Path | None = None
    masks: Path | None = None
    jsonl: bool = False
    sharpest: bool = False
    trails: bool = False

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.csv, self.summary, self.coco, self.mot, self.video) if path]

    @property
    def folders(self) -> list[Path]:
        return [path for path in (self.crops, self.masks) if path]

    def check(self, *, overwrite: bool, inputs: Sequence[Path]) -> None:
        """Raise now whatever would stop these from being written."""
        sidecars = [sidecar_path(self.csv)] if self.csv else []
        check_distinct(self.files + self.folders + sidecars)
        for path in self.files:
            check_output(path, overwrite=overwrite, inputs=inputs)
        for sidecar in sidecars:
            # A record whose CSV has gone describes nothing, so it is not worth a refusal.
            ours = not sidecar.exists() or read_provenance(sidecar) is not None
            check_output(sidecar, overwrite=overwrite or ours, inputs=inputs)
        for folder in self.folders:
            check_output_folder(folder, overwrite=overwrite, inputs=inputs)


class Exports:
    """Feeds every sink. Leaving it without `finish` leaves only `.partial` files."""

    def __init__(self, outputs: Outputs) -> None:
        self._video: Video | None = None
        self._pictures: Iterator[tuple[int, float, av.VideoFrame]] = iter(())
        with ExitStack() as held:
            self._sinks = [held.enter_context(closing(sink)) for sink in _sinks(outputs)]
            self._held = held.pop_all()

    def begin(self, source: SourceFacts, recording: Path | str | None = None) -> None:
        """`recording` is where a source that is not live can be read again, with its sound."""
        if recording and any(sink.needs_pictures for sink in self._sinks):
            # Decoding a second time is cheaper than holding all that the tracker looks ahead over.
            self._video = self._held.enter_context(Video(recording))
            self._pictures = self._video.timed()
        for sink in self._sinks:
            sink.recording = self._video
            sink.begin(source)

    def write(self, result: FrameResult, image: Image | None = None) -> None:
        if self._video:
            decoded = next((f for index, _, f in self._pictures if index == result.index), None)
            image = self._video.display.show(decoded) if decoded else None
        for sink in self._sinks:
            sink.write(result, image)

    def note_damage(self, damage: str) -> None:
        for sink in self._sinks:
            sink.note_damage(damage)

    def finish(self) -> None:
        for sink in self._sinks:
            sink.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()


def _sinks(outputs: Outputs) -> Iterator[Sink]:
    if outputs.jsonl:
        yield JsonLinesSink()
    if outputs.video:
        yield AnnotatedVideoSink(outputs.video, trails=outputs.trails)
    if outputs.crops:
        yield CropSink(outputs.crops, sharpest_only=outputs.sharpest)
    if outputs.masks:
        yield MaskSink(outputs.masks)
    # The CSV comes last: once it is finished, so is everything else.
    for path, kind in (
        (outputs.summary, SummarySink),
        (outputs.coco, CocoSink),
        (outputs.mot, MotSink),
        (outputs.csv, CsvSink),
    ):
        if path:
            yield kind(path)
