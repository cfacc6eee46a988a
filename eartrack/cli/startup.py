"""What the application does to its own process, and a library must not do to its caller's."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
import warnings
from types import ModuleType

_LARGE_BLOCK = 30_000_000


def load_command(name: str) -> ModuleType:
    """Commands are imported only now, since `--help` should not wait for their libraries."""
    # Looking for garbage among the libraries' new objects would take a quarter longer.
    gc.disable()
    try:
        prepare_process()
        return importlib.import_module(f"eartrack.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


def prepare_process() -> None:
    """Also for an archive's workers."""
    # OpenCV and Pillow would give their own account of each bad picture and camera before ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    warnings.filterwarnings("ignore", module="PIL")
    # glibc gives a scan's buffers back to the system, which is slow to supply them again for the
    # next one, unless it has once freed a larger block.
    bytes(_LARGE_BLOCK)
    atexit.register(_leave)


def _leave() -> None:
    # Python would search all of torch for garbage several times over. But Triton, which torch's
    # optimisers import, lists as leaks whatever has not been collected.
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def share_cores(threads: int) -> None:
    """OpenCV's own threads spin while they wait, on cores that other sources need."""
    import cv2

    cv2.setNumThreads(min(threads, cv2.getNumThreads()))


def escape_unprintable_text() -> None:
    """Redirected on Windows, output is in a code page that may lack a camera's or a file's name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def start_logging(*, verbose: bool) -> None:
    handler = logging.StreamHandler()
    layout = "%(relativeCreated)6d ms %(name)s: %(message)s" if verbose else "%(message)s"
    handler.setFormatter(logging.Formatter(layout))
    logger = logging.getLogger("eartrack")
    logger.handlers = [handler]
    logger.setLevel(logging.DEBUG if verbose else logging.WARNING)
