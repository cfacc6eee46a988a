"""Errors, as one line each on standard error."""

import sys
from contextlib import suppress


def complain(problem: object) -> None:
    line = " ".join(str(problem).splitlines())
    # After a hang-up there is no terminal, and outputs must still be finished.
    with suppress(OSError):
        print(f"eartrack: {line}", file=sys.stderr)
