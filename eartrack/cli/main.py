"""The `eartrack` command: runs a subcommand, and turns its errors into a line and an exit code."""

import os
import signal
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import NoReturn

from eartrack.cli.complaints import complain
from eartrack.cli.parser import parse, refuse_urls_for_files
from eartrack.cli.startup import escape_unprintable_text, load_command, start_logging
from eartrack.core.errors import EartrackError
from eartrack.core.signals import handling_endings


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    DAMAGED = 3


def main(arguments: Sequence[str] | None = None) -> int:
    escape_unprintable_text()
    options = parse((sys.argv[1:] if arguments is None else arguments) or ["gui"])
    start_logging(verbose=options.verbose)
    try:
        with handling_endings(interrupt):
            refuse_urls_for_files(options)
            return load_command(options.command).run(options) or Exit.OK
    except BrokenPipeError:
        # The reader has all it wants. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    except (EartrackError, OSError) as error:
        complain(error)
        return Exit.FAILED
    except KeyboardInterrupt as stop:
        complain("interrupted; any unfinished output is marked by a file named *.partial")
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)


def interrupt(number: int) -> NoReturn:
    raise KeyboardInterrupt(number)
