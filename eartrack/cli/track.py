"""`eartrack track`"""

from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.cli.archive import run_archive
from eartrack.cli.complaints import complain
from eartrack.cli.console import report_gathered, say
from eartrack.cli.main import Exit, interrupt
from eartrack.cli.parser import outputs_from, settings_from, span_from
from eartrack.cli.reporter import Reporter
from eartrack.cli.startup import share_cores
from eartrack.cli.workers import workers_from
from eartrack.core.errors import DamagedVideoError, SettingsError
from eartrack.core.outputs import CSV, Outputs
from eartrack.core.signals import handling_endings
from eartrack.export.exports import Exports, paths_of
from eartrack.export.osc import Listener, OscSender
from eartrack.formats.claims import check_distinct
from eartrack.runs.group import RunGroup, threads_for_each
from eartrack.runs.journal import Journals
from eartrack.runs.lanes import SharedOutputs
from eartrack.runs.recording_plan import RecordingPlan
from eartrack.sources.base import Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather
from eartrack.sources.opening import Address, files_of, name_of, parse_address


def run(options: Namespace) -> Exit:
    settings, outputs = settings_from(options), outputs_from(options)
    span = Span(*span_from(options))
    listener = None if options.osc is None else Listener.parse(options.osc)
    named = [parse_address(source) for source in options.sources]
    files = [address for address in named if isinstance(address, Path)]
    has_output = outputs or options.record or listener
    if options.out_dir:
        if has_output or files != named:
            raise SettingsError(
                "--out-dir takes video files only, and names its outputs: use --also"
            )
        return run_archive(options, files, settings, span)
    if options.also:
        raise SettingsError("--also needs --out-dir")
    if (options.jobs or options.dask) and not files:
        raise SettingsError("--jobs and --dask are for video files")
    if not has_output:
        raise SettingsError("name an output, such as --csv FILE")

    endings: list[Exit] = []
    addresses = _distinct([found for address in named for found in _expand(address, endings)])
    if len(addresses) > 1 and outputs.take_one_source:
        raise SettingsError(
            "that output takes a single source; for several files, use --out-dir with --also; "
            "for several cameras, --record them and then use 'eartrack export'"
        )
    recordings = None
    if options.record:
        recordings = RecordingPlan(options.record, addresses, overwrite=options.overwrite)
        if [outputs.paths.get(CSV)] == recordings.csvs:
            outputs = outputs.without(CSV)  # The recording writes that very file.
        check_distinct(paths_of(outputs) + recordings.paths)
    inputs = [file for address in addresses for file in files_of(address)] + settings.model_files
    # Before a live source is opened, or its frames would pile up meanwhile.
    models = Models(settings, threads_for_each(addresses))
    share_cores(models.threads)
    models.check_for_video(settings)
    videos = [address for address in addresses if isinstance(address, Path)]
    # Going on replaces the unfinished outputs, and a camera's rows in them would not come again.
    journals = Journals(outputs if videos == addresses else Outputs())
    replaceable = options.overwrite or journals.left_unfinished(videos, span, models, settings)
    with (
        Exports(outputs, overwrite=replaceable, inputs=inputs) as exports,
        OscSender(listener, say) if listener else nullcontext() as osc,
        workers_from(options, models.threads) as workers,
    ):
        shared, reporter = SharedOutputs(exports, osc), Reporter(models.device)
        group = RunGroup(models, settings, shared, reporter, span, recordings, journals, workers)
        with handling_endings(lambda number: group.stop() if group.is_live else interrupt(number)):
            faults = group.run(addresses)
            if exports.is_begun:
                exports.finish()
                journals.clear()
        if osc and exports.is_begun and not osc.has_sent:
            complain(f"nothing was sent as OSC: {osc.problem or 'its host was not found in time'}")
            endings.append(Exit.FAILED)
    for fault in faults:
        is_damaged = isinstance(fault, DamagedVideoError) and exports.is_begun
        endings.append(Exit.DAMAGED if is_damaged else Exit.FAILED)
    return min(endings, default=Exit.OK)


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
            first.setdefault(name_of(address), address)
    return list(first.values())
