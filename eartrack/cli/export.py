"""`eartrack export`"""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain

import msgspec

from eartrack.cli.complaints import complain
from eartrack.cli.console import progress, say
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from, span_from
from eartrack.core.errors import ResultsError, SettingsError
from eartrack.core.outputs import COCO, CSV, LANDMARK_TABLE, MASKS, PEOPLE, Outputs
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.export.exports import Exports
from eartrack.formats.backups import backing_up
from eartrack.formats.csv_reader import SavedCsv, load_csv
from eartrack.formats.record import record_path
from eartrack.review.exporting import (
    Stored,
    check_exportable,
    damages_of,
    needs_masks,
    write_stored,
)
from eartrack.review.pairing import find_video
from eartrack.sources.base import WHOLE, Span
from eartrack.sources.opening import files_of


def run(options: Namespace) -> Exit:
    outputs, span = outputs_from(options), Span(*span_from(options))
    if not outputs:
        raise SettingsError("name an output, such as --coco FILE")
    saved = load_csv(options.results)
    sources = list(_within(span, _sources(saved, options, outputs)))
    if not sources:
        raise ResultsError(f"{saved.path}: has no frame between --start and --end")
    for source in sources:
        check_exportable(source.facts, outputs)
    settings = Settings(masks=True, mask_model=options.mask_model, device=options.device or "auto")
    models = None
    if needs_masks(sources[0].facts, outputs):
        # Only now, since the networks' libraries take longer to import than most exports do.
        from eartrack.analysis.models import Models

        models = Models(settings)
    videos = [source.video or find_video(saved) for source in sources[:1]]
    inputs = [saved.path, record_path(saved.path), *settings.model_files]
    inputs += [file for video in videos if video for file in files_of(video)]
    is_corrected = any(source.facts.corrected for source in sources)
    exports = Exports(outputs, overwrite=options.overwrite, inputs=inputs, by_a_person=is_corrected)
    # Only corrections may replace corrections, and even then a copy is kept.
    replaced = outputs.paths.get(CSV) if is_corrected else None
    with exports, backing_up(replaced) if replaced else nullcontext():
        written = chain.from_iterable(write_stored(source, exports, models) for source in sources)
        count = sum(1 for _ in progress(written, "Exporting", "frame"))
        exports.finish()
    say(f"Exported {counted(count, 'frame')}")
    damages = damages_of(sources)
    for damage in damages:
        complain(f"{damage}, so these outputs lack part of the video")
    return Exit.DAMAGED if damages else Exit.OK


def _sources(saved: SavedCsv, options: Namespace, outputs: Outputs) -> list[Stored]:
    if options.source:
        return [Stored.of_video(saved, options.source)]
    sources = [Stored.without_video(saved, name) for name in saved.sources]
    if any(source.is_still for source in saved.sources.values()):
        if not set(outputs.paths) <= {CSV, COCO, PEOPLE, LANDMARK_TABLE}:
            raise SettingsError(
                f"{saved.path}: is of stills, which give only "
                "--csv, --people, --landmarks and --coco"
            )
    elif len(sources) > 1 and outputs.take_one_source:
        raise SettingsError("that output takes a single source; name its video with --source")
    needs_size = bool({CSV, COCO} & set(outputs.paths))
    needs_pictures = outputs.need_pictures or MASKS in outputs.paths
    if not (needs_pictures or (needs_size and not all(s.facts.width for s in sources))):
        return sources
    if video := find_video(saved):
        return [Stored.of_video(saved, video)]
    raise ResultsError(f"{saved.path}: its video is needed, and was not found; add --source VIDEO")


def _within(span: Span, sources: list[Stored]) -> Iterator[Stored]:
    """Those that have a frame in the span, cut down to it."""
    for source in sources:
        results = (r for r in source.results if span.holds(r.time_s))
        if span == WHOLE:
            yield source
        elif first := next(results, None):
            facts = msgspec.structs.replace(source.facts, span=span.within(source.facts.span))
            yield replace(source, facts=facts, results=chain([first], results))
