"""Where the networks run."""

import ctypes
import sys
from pathlib import Path

from eartrack.errors import SettingsError
from eartrack.importing import importing_quickly


def available_devices() -> list[str]:
    """This machine's devices, fastest first."""
    with importing_quickly():
        import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, found in present.items() if found] + ["cpu"]


def choose_device(name: str) -> str:
    # Asking torch means importing it, which takes longer than tracking a short clip.
    if name == "cpu" or (name == "auto" and not has_gpu_driver()):
        return "cpu"
    available = available_devices()
    if name != "auto" and name not in available:
        raise SettingsError(f"this machine has no {name} device; use {' or '.join(available)}")
    return available[0] if name == "auto" else name


def has_gpu_driver() -> bool:
    """NVIDIA's, Apple's, or AMD's on Linux."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return sys.platform == "darwin" or Path("/dev/kfd").exists()
    return True
