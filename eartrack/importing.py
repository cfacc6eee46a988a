"""Loading the heavy part of the program, which `eartrack --help` and `import eartrack` put off."""

import gc
import importlib
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """Looking for garbage among torch's and SciPy's new objects would take a quarter longer."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        if was_collecting:
            gc.enable()
