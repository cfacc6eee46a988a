"""The `eartrack` command: runs a subcommand, and turns its errors into a line and an exit code."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from enum import IntEnum
from types import FrameType

from eartrack.cli.parser import build_parser
from eartrack.core.errors import EartrackError
from eartrack.core.importing import import_quickly
from eartrack.core.settings import MAX_PIXELS


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    DAMAGED = 3


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = build_parser().parse_args(arguments or ["gui"])
    # OpenCV would print its own account of each bad picture and missing camera before ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
    signal.signal(signal.SIGTERM, _interrupt)
    # Or Python, on its way out, would search all of torch for garbage several times over.
    atexit.register(gc.freeze)
    try:
        return import_quickly(f"eartrack.cli.{options.command}").run(options) or Exit.OK
    except BrokenPipeError:
        # The reader has all it wants. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    except (EartrackError, OSError) as error:
        complain(error)
        return Exit.FAILED
    except KeyboardInterrupt as stop:
        complain("interrupted; any unfinished output is in files named *.partial")
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)


def complain(problem: object) -> None:
    line = " ".join(str(problem).splitlines())
    print(f"eartrack: {line}", file=sys.stderr)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise KeyboardInterrupt(number)
