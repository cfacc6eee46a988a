"""Loading the heavy parts of the program, which are put off until they are needed."""

import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Looking for garbage among torch's and SciPy's new objects would take a quarter longer."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, or the next collection would visit them all.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


@cache  # Every `eartrack.detect` comes here, and only the first may touch the collector.
def import_quickly(name: str) -> ModuleType:
    with importing_quickly():
        return importlib.import_module(name)
