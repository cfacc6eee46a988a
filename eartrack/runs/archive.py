"""Many videos, each to its own files, through any `concurrent.futures` executor."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from eartrack.analysis.models import Models
from eartrack.core.errors import DamagedVideoError, EartrackError, ResultsError, SourceError
from eartrack.core.outputs import CSV, MASKS, Outputs
from eartrack.core.settings import Settings
from eartrack.export.exports import Exports
from eartrack.formats.backups import next_backup
from eartrack.formats.claims import locked
from eartrack.formats.corrected import holds_corrections
from eartrack.formats.csv_reader import load_csv
from eartrack.formats.record import (
    Record,
    SourceFacts,
    encode_record,
    facts_of,
    file_hash,
    read_record,
    record_path,
    was_edited,
)
from eartrack.formats.safe_files import naming_faults, partial_path, write_whole
from eartrack.review.exporting import Stored, check_exportable, write_stored
from eartrack.runs.facts import analysed_with
from eartrack.runs.journal import Journals
from eartrack.runs.ledger import Ledger
from eartrack.runs.run import Run
from eartrack.runs.workers import Workers
from eartrack.sources.base import Span
from eartrack.sources.opening import open_file

_log = logging.getLogger(__name__)


class Ending(StrEnum):
    DONE = "done"
    SKIPPED = "already done"
    DAMAGED = "damaged"
    FAILED = "failed"


class Outcome(NamedTuple):
    ending: Ending
    message: str | None = None


@dataclass(frozen=True)
class Job:
    video: Path
    stem: Path
    """Its outputs' name, to which each kind adds its suffix."""
    also: Outputs
    """What is wanted besides the CSV."""
    models: Models
    settings: Settings
    span: Span
    overwrite: bool

    @property
    def csv(self) -> Path:
        return CSV.path_for(self.stem)


def run_jobs(jobs: Sequence[Job], workers: Workers) -> Iterator[Outcome]:
    """A video for each worker. If that leaves most idle, the long ones are shared out in turn."""
    # Pictures are written by one process for each video, however many analyse it.
    are_few = len(jobs) == 1 or (
        2 * len(jobs) < workers.count and not any(job.also.need_pictures for job in jobs)
    )
    shared = [job for job in jobs if are_few and _is_long(job, workers)]
    futures = {workers.start().submit(run_job, job): job for job in jobs if job not in shared}
    for job in shared:
        yield _outcome(job, partial(run_job, job, workers))
    for future in as_completed(futures):
        yield _outcome(futures[future], future.result)


def _is_long(job: Job, workers: Workers) -> bool:
    with suppress(SourceError), open_file(job.video, job.span) as video:
        return workers.suit(video, job.models)
    return False


def _outcome(job: Job, run: Callable[[], Outcome]) -> Outcome:
    try:
        return run()
    except BrokenExecutor:
        return Outcome(Ending.FAILED, f"{job.video}: a worker died; run it again")
    except EartrackError as error:
        return Outcome(Ending.FAILED, str(error))
    # Whatever one video does to its worker, the others are still wanted.
    except Exception as error:
        _log.debug("%s failed", job.video, exc_info=True)
        return Outcome(Ending.FAILED, f"{job.video}: {error}")


def run_job(job: Job, workers: Workers | None = None) -> Outcome:
    """Analyse a video, unless its CSV is finished. Further outputs then come from that CSV."""
    with open_file(job.video, job.span) as video:
        source, inputs = facts_of(video), video.files
    settings = replace(job.settings, masks=job.settings.masks or MASKS in job.also.paths)
    facts = analysed_with(source, settings, job.models)
    ledger = Ledger(job.stem)
    with locked(job.csv, ledger.lock_file):
        ledger.read()
        if finished := _finished(job, source):
            was_needed = _complete(job, ledger, inputs)
            damage = finished.damage
        else:
            was_needed, damage = True, _analyse(job, settings, facts, ledger, inputs, workers)
    if damage:
        return Outcome(Ending.DAMAGED, damage)
    return Outcome(Ending.DONE if was_needed else Ending.SKIPPED)


def _finished(job: Job, source: SourceFacts) -> SourceFacts | None:
    """Results count with masks or without, unless the settings ask for them."""
    record = read_record(record_path(job.csv)) if job.csv.is_file() else None
    if not record:
        return None
    has_masks = any(each.settings and each.settings.masks for each in record.sources)
    settings = replace(job.settings, masks=job.settings.masks or has_masks)
    wanted = analysed_with(source, settings, job.models)
    # Results from before there were heads or landmarks stand, unless they may and can be replaced.
    if job.overwrite and not holds_corrections(job.csv):
        return _recorded(record, wanted)
    if not (settings.head_model or any(each.head_model_hash for each in record.sources)):
        # Those results have no people, and come from a scan for ears alone.
        least = settings.min_ear_alone_for(source.width, source.height)
        wanted = analysed_with(source, replace(settings, min_ear=least), job.models)
        assert wanted.settings
        used = msgspec.structs.replace(wanted.settings, ears_alone=True)
        wanted = msgspec.structs.replace(wanted, settings=used, head_model_hash=None)
    if not (settings.landmark_model or any(each.landmark_model_hash for each in record.sources)):
        wanted = msgspec.structs.replace(wanted, landmark_model_hash=None)
    return _recorded(record, wanted)


def _analyse(
    job: Job,
    settings: Settings,
    facts: SourceFacts,
    ledger: Ledger,
    inputs: list[Path],
    workers: Workers | None,
) -> str | None:
    """Returns the video's damage, if it has any."""
    begun = partial_path(record_path(job.csv))
    # What this very job left unfinished would come out the same again, so nothing is lost.
    is_resumed = _recorded(read_record(begun), facts) and not job.csv.exists()
    is_again = job.csv.exists() or record_path(job.csv).exists()
    also = ledger.due(job.also, csv_hash=None)
    # Masks that are only being kept current, for results that have none, are added afterwards.
    adds_masks = MASKS in also.paths and not settings.masks
    also = also.without(MASKS) if adds_masks else also
    outputs = replace(also, paths={CSV: job.csv, **also.paths})
    replaceable = job.overwrite or ledger.untouched(also) + [CSV] * bool(is_resumed)
    damage, journals = None, Journals(outputs)
    with Exports(outputs, overwrite=replaceable, inputs=inputs) as exports:
        write_whole(begun, b"".join(encode_record([facts])))
        ledger.note_begun(also)
        video = open_file(job.video, job.span, job.models.threads)
        try:
            with Run(
                video, job.models, settings, exports, journals=journals, workers=workers
            ) as run:
                deque(run, 0)
        except DamagedVideoError as error:
            if not exports.is_begun:
                raise
            damage = str(error)
        finally:
            if not exports.is_begun:
                begun.unlink()
        if is_again:
            _set_aside(ledger.unrenewable(but=job.also))
        exports.finish()
        journals.clear()
        ledger.note_finished(also, file_hash(job.csv))
    if adds_masks:
        _complete(job, ledger, inputs)
    return damage


def _complete(job: Job, ledger: Ledger, inputs: list[Path]) -> bool:
    """Make from the saved CSV what is missing or out of date. False if nothing was."""
    csv_hash, record = file_hash(job.csv), read_record(record_path(job.csv))
    due = ledger.due(job.also, csv_hash)
    if due.paths or (record and was_edited(job.csv, record, csv_hash)):
        saved = load_csv(job.csv)  # Also so that a spoilt one doesn't pass for finished.
        if saved.incompleteness:
            raise ResultsError(f"{saved.incompleteness}; move it away to analyse the video again")
    if not due.paths:
        return False
    stored = Stored.of_video(saved, job.video)
    check_exportable(stored.facts, due)
    replaceable = job.overwrite or ledger.untouched(due)
    with Exports(due, overwrite=replaceable, inputs=[*inputs, job.csv]) as exports:
        ledger.note_begun(due)
        deque(write_stored(stored, exports, job.models), 0)
        exports.finish()
        ledger.note_finished(due, saved.hash)
    return True


def _set_aside(outdated: list[Path]) -> None:
    for path in outdated:
        with naming_faults(path):
            backup = path.rename(next_backup(path))
        _log.warning("%s was of the earlier results, so it is now %s", path, backup.name)


def _recorded(record: Record | None, wanted: SourceFacts) -> SourceFacts | None:
    """What a record says of this source, if it was analysed with the same model and settings."""
    for source in record.sources if record else ():
        as_made = msgspec.structs.replace(source, name=wanted.name, damage=None, corrected=False)
        if as_made == wanted:
            return source
    return None
