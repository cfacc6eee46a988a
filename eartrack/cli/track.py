"""`eartrack track`"""

import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path

from eartrack.cli.archive import run_archive
from eartrack.cli.console import announce, progress, report_strays, say
from eartrack.cli.main import Exit, complain
from eartrack.cli.parser import settings_from
from eartrack.core.errors import DamagedVideoError, SettingsError, SourceError
from eartrack.core.settings import Settings
from eartrack.export.exports import Exports, Outputs
from eartrack.formats.record import facts_of
from eartrack.formats.safe_files import check_distinct
from eartrack.runs.facts import analysed_with
from eartrack.runs.pipeline import Pipeline, load_models
from eartrack.runs.recorder import Recorder
from eartrack.sources.base import Source, Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather
from eartrack.sources.live import LiveSource
from eartrack.sources.opening import Address, open_source, parse_address
from eartrack.sources.video import Video


def run(options: Namespace) -> Exit:
    settings, span = settings_from(options), Span(options.start, options.end)
    if span.is_over(span.start_s):
        raise SettingsError("--end must be after --start")
    outputs = Outputs(**{field.name: getattr(options, field.name) for field in fields(Outputs)})
    if options.record and outputs.csv == options.record.with_suffix(".csv"):
        outputs = replace(outputs, csv=None)  # The recording writes that very file.
    named = [parse_address(source) for source in options.sources]
    wanted = outputs.files + outputs.folders + [options.record] * bool(options.record)
    if options.out_dir:
        if wanted or outputs.jsonl or not all(isinstance(address, Path) for address in named):
            raise SettingsError(
                "--out-dir takes video files only, and names its outputs: use --also"
            )
        return run_archive(options, settings, span)
    if options.also or options.jobs or options.dask:
        raise SettingsError("--also, --jobs and --dask need --out-dir")
    if not (wanted or outputs.jsonl):
        raise SettingsError("name an output, such as --csv FILE")

    addresses = [found for address in named for found in _expand(address)]
    if len(addresses) > 1 and (outputs.mot or outputs.video or outputs.folders or options.record):
        raise SettingsError(
            "that output takes a single source; for several, use --out-dir with --also"
        )
    files = [address for address in addresses if isinstance(address, Path)]
    check_distinct([*wanted, options.record.with_suffix(".csv")] if options.record else wanted)
    outputs.check(overwrite=options.overwrite, inputs=files + settings.model_files)
    load_models(settings)

    endings = []
    begun = False
    with Exports(outputs) as exports:
        for address in addresses:
            try:
                source = open_source(address, span)
                for _ in track_source(source, settings, exports, options.record, options.overwrite):
                    begun = True
            except DamagedVideoError as error:
                exports.note_damage(str(error))
                complain(error)
                endings.append(Exit.DAMAGED)
            except SourceError as error:
                complain(error)
                endings.append(Exit.FAILED)
        if begun:
            exports.finish()
    return min(endings, default=Exit.OK)


def track_source(
    source: Source,
    settings: Settings,
    exports: Exports,
    record: Path | None = None,
    overwrite: bool = False,
) -> Iterator[None]:
    """Export one source's results, yielding after each frame."""
    facts = analysed_with(facts_of(source), settings)
    with ExitStack() as held:
        if record and not source.live:
            raise SettingsError("--record is for cameras and live streams")
        recorder = record and held.enter_context(Recorder(record, facts, overwrite=overwrite))
        pipeline = held.enter_context(
            Pipeline(source, settings, recorder.add if recorder else None)
        )
        announce(facts, pipeline.detector.device)
        if isinstance(source, LiveSource):
            source.on_lost = lambda error: say(f"{error}; trying to reconnect")
            held.enter_context(_on_interrupt(pipeline.finish))
            say("Press Ctrl-C to finish")
        exports.begin(facts, source.address if isinstance(source, Video) else None)
        end_s = min(filter(None, (source.span.end_s, source.duration_s)), default=None)
        total = end_s and round((end_s - source.span.start_s) * source.rate)
        for result, frame in progress(pipeline, "Tracking", "frame", int(total) if total else None):
            exports.write(result, frame.image if frame else None)
            if recorder:
                recorder.add(result)
                if recorder.error:
                    pipeline.finish()
            yield


def _expand(address: Address) -> list[Address]:
    if not isinstance(address, Path):
        return [address]
    videos, strays = gather([address], VIDEO_SUFFIXES)
    report_strays(strays, "videos")
    return list(videos)


@contextmanager
def _on_interrupt(finish: Callable[[], None]) -> Iterator[None]:
    """Make Ctrl-C and SIGTERM the normal end of a live run."""
    before = {n: signal.signal(n, lambda *_: finish()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
