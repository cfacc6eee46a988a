"""The worker processes of `--jobs`, and the cluster of `--dask`."""

import multiprocessing
import os
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from eartrack.cli.startup import prepare_process, share_cores, start_logging
from eartrack.core.errors import SettingsError
from eartrack.core.threads import usable_cores
from eartrack.core.urls import public_name
from eartrack.runs.workers import Workers

_MOST_FOR_ONE_FILE = 16
"""The main process could not keep up with more, and each takes memory."""


@contextmanager
def workers_from(options: Namespace, cores: int, videos_at_once: int = 1) -> Iterator[Workers]:
    """Unless the options say otherwise, a process for each of these cores, or of these videos."""
    if options.dask:
        with _cluster(options.dask) as workers:
            yield workers
        return
    count = options.jobs or max(min(cores, _MOST_FOR_ONE_FILE), videos_at_once)
    with ExitStack() as held:
        start = cache(lambda: held.enter_context(_processes(count, options.verbose)))
        yield Workers(start, count, were_asked_for=(options.jobs or 0) > 1)


@contextmanager
def _processes(count: int, verbose: bool) -> Iterator[Executor]:
    spawning = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, spawning, _start_worker, (count, verbose))
    try:
        yield executor
    except BaseException:
        # Killing is safe: a job's files hold whole rows, and are named only once finished.
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        executor.shutdown()


def _start_worker(count: int, verbose: bool) -> None:
    start_logging(verbose=verbose)
    prepare_process()
    share_cores(max(usable_cores() // count, 1))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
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
        executor = client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        threads = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        yield Workers(lambda: executor, max(threads, 1), were_asked_for=True)
