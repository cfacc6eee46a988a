"""Where the networks run."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eartrack.core.errors import DeviceError, SettingsError


def gpu_faults() -> dict[str, str | None]:
    """This machine's GPUs, fastest first, each with the reason why it can't be used, if any."""
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    faults: dict[str, str | None] = {name: None for name, found in present.items() if found}
    for name in faults:
        try:
            # torch also lists a card that is too old for its build, or whose memory is full.
            with naming_failure(name):
                torch.ones(1, device=name).item()
        except DeviceError as error:
            faults[name] = str(error)
    return faults


def available_devices(faults: dict[str, str | None]) -> list[str]:
    """The devices that work, fastest first."""
    return [name for name, fault in faults.items() if not fault] + ["cpu"]


def checked_device(name: str) -> str:
    """The device that a user has named, if it works."""
    # Asking torch means importing it, which takes longer than tracking a short clip.
    if name == "cpu":
        return name
    faults = gpu_faults()
    if name not in (available := available_devices(faults)):
        absent = f"this machine has no {name} device; use {' or '.join(available)}"
        if name == "cuda" and has_nvidia_driver():
            absent = why_no_gpu()
        raise SettingsError(faults.get(name) or absent)
    return name


def training_device(name: str) -> str:
    """Apple's GPUs are taken only by name, as some releases of torch get their gradients wrong."""
    if name != "auto":
        return checked_device(name)
    return "cuda" if "cuda" in available_devices(gpu_faults()) else "cpu"


def why_no_gpu() -> str:
    """Given that torch lists none."""
    import torch

    if not has_nvidia_driver():
        return "torch finds no GPU"
    if torch.version.cuda is None:
        return (
            f"NVIDIA's driver is installed, but torch {torch.__version__} was built without CUDA; "
            "install a CUDA build from pytorch.org"
        )
    return (
        f"torch finds no card that CUDA {torch.version.cuda} can use; update NVIDIA's driver, or "
        "install a torch for an older CUDA"
    )


def has_gpu_driver() -> bool:
    """NVIDIA's, Apple's, or AMD's on Linux."""
    return has_nvidia_driver() or sys.platform == "darwin" or Path("/dev/kfd").exists()


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@contextmanager
def naming_failure(device: str) -> Iterator[None]:
    """A GPU may report a failure only when its results are read, so read them in here too."""
    try:
        yield
    except RuntimeError as error:
        cause, _, _ = str(error).partition("\n")
        # Only CUDA's allocator has a type for this; its driver and Apple's just say so.
        torch = sys.modules.get("torch")
        if (torch and isinstance(error, torch.OutOfMemoryError)) or "out of memory" in cause:
            raise DeviceError("the GPU is out of memory; free some, or use --device cpu") from error
        if device != "cpu":
            raise DeviceError(f"the GPU failed ({cause}); use --device cpu") from error
        raise
