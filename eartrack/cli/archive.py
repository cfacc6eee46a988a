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

from eartrack.cli.console import progress, report_strays, say, smallest_ear
from eartrack.cli.main import Exit, complain
from eartrack.cli.parser import EXPORT_SUFFIXES
from eartrack.core.errors import SettingsError
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.detection.detector import load_detector
from eartrack.export.exports import Outputs
from eartrack.formats.safe_files import check_output_folder
from eartrack.runs.archive import Ending, Job, run_jobs
from eartrack.sources.base import Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather


def run_archive(options: Namespace, settings: Settings, span: Span) -> Exit:
    videos, strays = gather(
        [Path(name) for name in options.sources], VIDEO_SUFFIXES, [options.out_dir]
    )
    report_strays(strays, "videos")
    check_output_folder(options.out_dir, overwrite=True)
    settings = replace(settings, masks=settings.masks or "masks" in options.also)
    load_detector(settings)
    suffixes = {"csv": ".csv"} | {kind: EXPORT_SUFFIXES[kind] for kind in options.also}
    # A cluster's workers have working folders of their own.
    place = Path.absolute if options.dask else Path
    jobs = []
    for video, name in videos.items():
        if not video.name.endswith(EXPORT_SUFFIXES["video"]):
            paths = {
                kind: place(options.out_dir / f"{name}{end}") for kind, end in suffixes.items()
            }
            outputs = Outputs(**paths, sharpest=options.sharpest, trails=options.trails)  # type: ignore[arg-type]
            jobs.append(Job(place(video), outputs, settings, span, options.overwrite))
    say(f"Tracking {counted(len(jobs), 'video')}; {smallest_ear(settings)}")

    endings: Counter[Ending] = Counter()
    workers = min(options.jobs or max((os.cpu_count() or 1) // 2, 1), max(len(jobs), 1))
    with _cluster(options.dask) if options.dask else _processes(workers) as executor:
        for outcome in progress(run_jobs(jobs, executor), "Videos", "video", len(jobs)):
            endings[outcome.ending] += 1
            if outcome.message:
                complain(outcome.message)
    say(", ".join(f"{endings[ending]} {ending}" for ending in Ending))
    if endings[Ending.FAILED]:
        return Exit.FAILED
    return Exit.DAMAGED if endings[Ending.DAMAGED] else Exit.OK


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield executor
    except BaseException:
        # Killing is safe: a job's files hold whole rows, and are named only once finished.
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        executor.shutdown()


def _start_worker() -> None:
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
    with Client(address, timeout=10) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)
