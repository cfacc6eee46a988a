"""Loading the heavy part of the program, which `eartrack --help` and `import eartrack` put off."""

import gc
import importlib
from functools import cache
from types import ModuleType


@cache  # Every `eartrack.detect` comes here, and only the first may touch the collector.
def import_quickly(name: str) -> ModuleType:
    """Looking for garbage among torch's and SciPy's new objects would take a quarter longer."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, or the next collection would visit them all.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()
