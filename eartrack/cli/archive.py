"""`eartrack track --out-dir`"""

import multiprocessing
import os
import signal
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.cli.complaints import complain
from eartrack.cli.console import progress, report_gathered, say, smallest_ear
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from
from eartrack.cli.startup import prepare_process, start_logging
from eartrack.core.errors import SettingsError
from eartrack.core.outputs import MASKS, OUTPUT_KINDS, VIDEO
from eartrack.core.settings import Settings
from eartrack.core.threads import usable_cores
from eartrack.core.urls import public_name
from eartrack.core.wording import counted
from eartrack.runs.archive import Ending, Job, run_jobs
from eartrack.sources.base import Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather

_CORES_FOR_A_VIDEO = 2
"""One decodes while the other analyses."""


def run_archive(options: Namespace, named: list[Path], settings: Settings, span: Span) -> Exit:
    gathered = gather(named, VIDEO_SUFFIXES, [options.out_dir])
    # The output folder may be the input's own.
    overlays = [v for v in gathered.files if v.name.endswith(VIDEO.suffix) and v not in named]
    report_gathered(gathered, "videos")
    if overlays:
        say(f"Skipped {counted(len(overlays), 'annotated video')}")
    videos = {video: name for video, name in gathered.files.items() if video not in overlays}
    workers = min(options.jobs or max(usable_cores() // _CORES_FOR_A_VIDEO, 1), len(videos) or 1)
    kinds = [OUTPUT_KINDS[name] for name in options.also]
    with_masks = replace(settings, masks=settings.masks or MASKS in kinds)
    models = Models(with_masks, max(usable_cores() // workers, 1))
    models.check_for_video(with_masks)
    # A cluster's workers have working folders of their own.
    place = Path.absolute if options.dask else Path
    jobs = []
    for video, name in videos.items():
        stem = place(options.out_dir / name)
        paths = {kind: kind.path_for(stem) for kind in kinds}
        also = replace(outputs_from(options), paths=paths)
        jobs.append(Job(place(video), stem, also, models, settings, span, options.overwrite))
    say(f"Tracking {counted(len(jobs), 'video')}; {smallest_ear(settings)}")

    endings: Counter[Ending] = Counter({Ending.FAILED: len(gathered.faults)})
    with (
        _cluster(options.dask) if options.dask else _processes(workers, options.verbose) as executor
    ):
        for outcome in progress(run_jobs(jobs, executor), "Videos", "video", len(jobs)):
            endings[outcome.ending] += 1
            if outcome.message:
                complain(outcome.message)
    say(", ".join(f"{endings[ending]} {ending}" for ending in Ending))
    if endings[Ending.FAILED]:
        return Exit.FAILED
    return Exit.DAMAGED if endings[Ending.DAMAGED] else Exit.OK


@contextmanager
def _processes(count: int, verbose: bool) -> Iterator[Executor]:
    spawning = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, spawning, _start_worker, (verbose,))
    try:
        yield executor
    except BaseException:
        # Killing is safe: a job's files hold whole rows, and are named only once finished.
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        executor.shutdown()


def _start_worker(verbose: bool) -> None:
    start_logging(verbose=verbose)
    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingsError("--dask needs Dask: pip install distributed") from error
    try:
        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        # Dask's own message would repeat the address, with any password in it.
        raise SettingsError(f"{public_name(address)}: no Dask scheduler answers") from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
