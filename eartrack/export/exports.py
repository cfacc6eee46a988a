"""The set of files that one run writes, the same from the window and the command line."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from eartrack.core.outputs import (
    BOUTS,
    COCO,
    CROPS,
    CSV,
    LANDMARK_TABLE,
    MASKS,
    MOT,
    PEOPLE,
    PERSON_SUMMARY,
    SUMMARY,
    VIDEO,
    OutputKind,
    Outputs,
)
from eartrack.core.results import FrameResult
from eartrack.export.annotated import AnnotatedVideoSink
from eartrack.export.best import list_path
from eartrack.export.crops import BestCropSink, CropSink
from eartrack.export.masks import MaskSink
from eartrack.export.stills import StillBestSink, StillCropSink, StillMaskSink
from eartrack.formats.bouts import BoutSink
from eartrack.formats.claims import check_distinct, claim_file, claim_folder
from eartrack.formats.coco_writer import CocoSink
from eartrack.formats.csv_writer import CsvSink
from eartrack.formats.json_lines import JsonLinesSink
from eartrack.formats.landmark_table import LandmarkSink
from eartrack.formats.mot import MotSink
from eartrack.formats.people import PeopleSink
from eartrack.formats.person_summary import PersonSummarySink
from eartrack.formats.record import SourceFacts, read_record, record_path
from eartrack.formats.sink import Sink
from eartrack.formats.summary import SummarySink
from eartrack.sources.base import Source
from eartrack.sources.video import Video


class Exports:
    """Claims a run's outputs when it is made, and feeds them. Use it in a `with` block.

    Call `begin` for each source and `write` for each of its frames, and then `finish`.
    Leaving the block without that leaves only files that are marked as partial.
    """

    def __init__(
        self,
        outputs: Outputs,
        *,
        overwrite: bool | Collection[OutputKind] = False,
        inputs: Sequence[Path] = (),
        by_a_person: bool = False,
        stills: Mapping[Path, Path] | None = None,
    ) -> None:
        """`overwrite` may name some of the outputs. `stills` are the pictures, if it is of such."""
        self.outputs = outputs
        self.is_begun = self._is_finished = False
        replaceable = outputs.paths if overwrite is True else overwrite or ()
        makers = _sink_makers(outputs)
        if stills is not None:
            best = partial(StillBestSink, pictures=stills, count=outputs.best or 0)
            makers[CROPS] = best if outputs.best else partial(StillCropSink, pictures=stills)
            makers[MASKS] = partial(StillMaskSink, pictures=stills, overwrite=MASKS in replaceable)
        check_distinct(paths_of(outputs))
        with ExitStack() as held:
            for kind, path in outputs.paths.items():
                if stills is not None and kind == MASKS:
                    held.enter_context(claim_folder(path, overwrite=True))
                else:
                    held.enter_context(claim(kind, path, kind in replaceable, inputs, by_a_person))
            for listing in _lists_of(outputs):
                held.enter_context(
                    claim_file(listing, overwrite=CROPS in replaceable, inputs=inputs)
                )
            self._sinks: list[Sink] = [JsonLinesSink()] if outputs.jsonl else []
            for kind, make in makers.items():
                if kind in outputs.paths:
                    self._sinks.append(held.enter_context(closing(make(outputs.paths[kind]))))
            self._held = held.pop_all()

    def begin(self, facts: SourceFacts, source: Source | None = None) -> None:
        """The annotated video takes its sound from the `source`."""
        self.is_begun = True
        for sink in self._sinks:
            if isinstance(sink, AnnotatedVideoSink):
                sink.is_live = bool(source and source.live)
                sink.sound_from = source if isinstance(source, Video) else None
            sink.begin(facts)

    def resume(self, facts: SourceFacts) -> None:
        """Go on with a source that was begun earlier, for several that take turns."""
        for sink in self._sinks:
            sink.resume(facts)

    def write(self, result: FrameResult) -> None:
        for sink in self._sinks:
            sink.write(result)

    def amend(self, **facts: object) -> None:
        for sink in self._sinks:
            sink.amend(**facts)

    def finish(self) -> None:
        for sink in self._sinks:
            sink.finish()
        self._is_finished = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._held.__exit__(*error)
        for kind, path in self.outputs.paths.items() if self._is_finished else ():
            if kind.is_folder:
                path.mkdir(exist_ok=True)  # With no ears, an empty folder is the result.


def paths_of(outputs: Outputs) -> list[Path]:
    """With the CSV's record, and the list of best pictures."""
    csv = outputs.paths.get(CSV)
    records = [record_path(csv)] if csv and csv.name else []
    return [*outputs.paths.values(), *records, *_lists_of(outputs)]


def _lists_of(outputs: Outputs) -> list[Path]:
    return [list_path(outputs.paths[CROPS])] if outputs.best and CROPS in outputs.paths else []


@contextmanager
def claim(
    kind: OutputKind,
    path: Path,
    overwrite: bool,
    inputs: Sequence[Path] = (),
    by_a_person: bool = False,
) -> Iterator[None]:
    with ExitStack() as held:
        if kind.is_folder:
            held.enter_context(claim_folder(path, overwrite=overwrite, inputs=inputs))
        else:
            take = partial(claim_file, inputs=inputs, by_a_person=by_a_person and kind == CSV)
            held.enter_context(take(path, overwrite=overwrite))
        if kind == CSV:
            # A record whose CSV has gone describes nothing, so it is not worth a refusal.
            record = record_path(path)
            is_ours = not record.exists() or read_record(record) is not None
            held.enter_context(take(record, overwrite=overwrite or is_ours))
        yield


def _sink_makers(outputs: Outputs) -> dict[OutputKind, Callable[[Path], Sink]]:
    """The CSV comes last: once it is finished, so is everything else."""
    crops = partial(CropSink, sharpest_only=outputs.sharpest)
    return {
        VIDEO: partial(AnnotatedVideoSink, trails=outputs.trails, landmarks=outputs.draw_landmarks),
        CROPS: partial(BestCropSink, count=outputs.best) if outputs.best else crops,
        MASKS: MaskSink,
        SUMMARY: SummarySink,
        PEOPLE: PeopleSink,
        BOUTS: BoutSink,
        PERSON_SUMMARY: PersonSummarySink,
        LANDMARK_TABLE: LandmarkSink,
        COCO: CocoSink,
        MOT: MotSink,
        CSV: CsvSink,
    }
