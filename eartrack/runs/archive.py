"""Many videos, each to its own files, through any `concurrent.futures` executor."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from eartrack.core.errors import DamagedVideoError, EartrackError
from eartrack.core.settings import Settings
from eartrack.export.exports import Exports, Outputs
from eartrack.formats.record import (
    SourceFacts,
    encode_provenance,
    facts_of,
    read_provenance,
    sidecar_path,
)
from eartrack.formats.safe_files import partial_path, write_whole
from eartrack.runs.facts import analysed_with
from eartrack.runs.pipeline import Pipeline
from eartrack.sources.base import Span
from eartrack.sources.video import Video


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
    outputs: Outputs
    settings: Settings
    span: Span
    overwrite: bool


def run_jobs(jobs: Sequence[Job], executor: Executor) -> Iterator[Outcome]:
    futures = {executor.submit(run_job, job): job for job in jobs}
    for future in as_completed(futures):
        try:
            yield future.result()
        except BrokenExecutor:
            yield Outcome(Ending.FAILED, f"{futures[future].video}: a worker died; run it again")


def run_job(job: Job) -> Outcome:
    assert job.outputs.csv
    sidecar = sidecar_path(job.outputs.csv)
    try:
        with Video(job.video, job.span) as video:
            facts = analysed_with(facts_of(video), job.settings)
        finished = _recorded(sidecar, facts)
        if finished and all(path.exists() for path in job.outputs.files + job.outputs.folders):
            return Outcome(Ending.DAMAGED if finished.damage else Ending.SKIPPED, finished.damage)
        # What this very job left unfinished would come out the same again, so nothing is lost.
        resumed = _recorded(partial_path(sidecar), facts) and not job.outputs.csv.exists()
        job.outputs.check(overwrite=job.overwrite or bool(resumed), inputs=[job.video])
        write_whole(partial_path(sidecar), encode_provenance([facts]))
        damage = _track(job, facts)
    except EartrackError as error:
        return Outcome(Ending.FAILED, str(error))
    return Outcome(Ending.DAMAGED if damage else Ending.DONE, damage)


def _track(job: Job, facts: SourceFacts) -> str | None:
    damage = None
    with (
        Exports(job.outputs) as exports,
        Pipeline(Video(job.video, job.span), job.settings) as pipeline,
    ):
        exports.begin(facts, job.video)
        try:
            for analysed in pipeline:
                exports.write(analysed.result)
        except DamagedVideoError as error:
            exports.note_damage(damage := str(error))
        exports.finish()
    return damage


def _recorded(sidecar: Path, facts: SourceFacts) -> SourceFacts | None:
    """What a sidecar says of this source, if it was analysed with the same model and settings."""
    record = read_provenance(sidecar)
    for source in record.sources if record else ():
        if msgspec.structs.replace(source, name=facts.name, damage=None, corrected=False) == facts:
            return source
    return None
