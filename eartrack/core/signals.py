"""The signals that ask a program to end: Ctrl-C, SIGTERM, and SIGHUP from a lost terminal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDINGS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def handling_endings(handle: Callable[[int], object]) -> Iterator[None]:
    """Meanwhile, call this with the signal's number. Under `nohup`, SIGHUP stays ignored."""
    heeded = [n for n in _ENDINGS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda number, _: handle(number)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
