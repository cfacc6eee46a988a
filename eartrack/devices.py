"""Where the networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from eartrack.errors import DeviceError, SettingsError


def available_devices() -> list[str]:
    """This machine's devices, fastest first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, found in present.items() if found] + ["cpu"]


def prefers_bfloat16(device: torch.device) -> bool:
    """It halves the time of a processor that has it. Emulating it is many times slower."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def naming_exhaustion() -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise DeviceError(
            "the GPU is out of memory; raise --min-ear, or use --device cpu"
        ) from error


def choose_device(name: str) -> torch.device:
    available = available_devices()
    if name != "auto" and name not in available:
        raise SettingsError(f"this machine has no {name} device; use {' or '.join(available)}")
    return torch.device(available[0] if name == "auto" else name)
