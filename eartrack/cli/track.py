"""`eartrack track`"""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.cli.archive import run_archive
from eartrack.cli.complaints import complain
from eartrack.cli.console import announce, progress, report_gathered, say
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from, settings_from, span_from
from eartrack.core.errors import DamagedVideoError, SettingsError, SourceError
from eartrack.core.outputs import CSV
from eartrack.core.settings import Settings
from eartrack.core.signals import handling_endings
from eartrack.core.urls import public_name
from eartrack.export.exports import Exports, paths_of
from eartrack.formats.claims import check_distinct
from eartrack.runs.recorder import Recorder
from eartrack.runs.run import Run
from eartrack.sources.base import Source, Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather
from eartrack.sources.live import LiveSource
from eartrack.sources.opening import Address, files_of, open_source, parse_address


def run(options: Namespace) -> Exit:
    settings, outputs, span = (
        settings_from(options),
        outputs_from(options),
        Span(*span_from(options)),
    )
    named, record = [parse_address(source) for source in options.sources], options.record
    if options.out_dir:
        files = [address for address in named if isinstance(address, Path)]
        if outputs or record or files != named:
            raise SettingsError(
                "--out-dir takes video files only, and names its outputs: use --also"
            )
        return run_archive(options, files, settings, span)
    if options.also or options.jobs or options.dask:
        raise SettingsError("--also, --jobs and --dask need --out-dir")
    if not (outputs or record):
        raise SettingsError("name an output, such as --csv FILE")
    if record:
        if outputs.paths.get(CSV) == record.with_suffix(".csv"):
            outputs = outputs.without(CSV)  # The recording writes that very file.
        check_distinct([*paths_of(outputs), record, record.with_suffix(".csv")])

    endings: list[Exit] = []
    addresses = _distinct([found for address in named for found in _expand(address, endings)])
    if len(addresses) > 1 and (outputs.take_one_source or record):
        raise SettingsError(
            "that output takes a single source; for several, use --out-dir with --also"
        )
    inputs = [file for address in addresses for file in files_of(address)] + settings.model_files
    with Exports(outputs, overwrite=options.overwrite, inputs=inputs) as exports:
        # Before a live source is opened, or its frames would pile up meanwhile.
        models = Models(settings)
        models.check_for_video(settings)
        for address in addresses:
            try:
                source = open_source(address, span, models.threads)
                track_source(source, models, settings, exports, record, options.overwrite)
            except SourceError as error:
                complain(error)
                is_damaged = isinstance(error, DamagedVideoError) and exports.is_begun
                endings.append(Exit.DAMAGED if is_damaged else Exit.FAILED)
        if exports.is_begun:
            exports.finish()
    return min(endings, default=Exit.OK)


def track_source(
    source: Source,
    models: Models,
    settings: Settings,
    exports: Exports,
    record: Path | None = None,
    overwrite: bool = False,
) -> int:
    """Export one source's results, and count its frames."""
    run = Run(source, models, settings, exports)
    with ExitStack() as held:
        with ExitStack() as unstarted:
            unstarted.enter_context(source)
            if record and not source.live:
                raise SettingsError("--record is for cameras and live streams")
            if record:
                run.recorder = held.enter_context(Recorder(record, run.facts, overwrite=overwrite))
            unstarted.pop_all()
        announce(run.facts, models.device)
        if isinstance(source, LiveSource):
            source.on_lost = lambda error: say(f"{error}; trying to reconnect")
            held.enter_context(handling_endings(lambda _: run.stop()))
            say("Press Ctrl-C to finish")
        held.enter_context(run)
        count = 0
        for _ in progress(run, "Tracking", "frame", _expected_frames(source)):
            count += 1
            if run.recorder and run.recorder.error:
                run.stop()
    if not count:
        raise SourceError(f"{run.facts.name}: stopped before any frame was analysed")
    return count


def _expected_frames(source: Source) -> int | None:
    end_s = min(filter(None, (source.span.end_s, source.duration_s)), default=None)
    return round((end_s - source.span.start_s) * source.rate) if end_s else None


def _expand(address: Address, endings: list[Exit]) -> list[Address]:
    if not isinstance(address, Path):
        return [address]
    gathered = gather([address], VIDEO_SUFFIXES)
    report_gathered(gathered, "videos")
    endings += [Exit.FAILED] * len(gathered.faults)
    return list(gathered.files)


def _distinct(addresses: list[Address]) -> list[Address]:
    """A CSV tells its sources apart by name, so each is taken once, as it was first named."""
    first: dict[Address, Address] = {}
    for address in addresses:
        if isinstance(address, Path):
            first.setdefault(address.parent.resolve() / address.name, address)
        else:
            first.setdefault(public_name(address), address)
    return list(first.values())
