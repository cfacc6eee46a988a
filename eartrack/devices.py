"""Where the networks run."""

import torch

from eartrack.errors import SettingsError


def available_devices() -> list[str]:
    """This machine's devices, fastest first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, found in present.items() if found] + ["cpu"]


def choose_device(name: str) -> torch.device:
    available = available_devices()
    if name != "auto" and name not in available:
        raise SettingsError(f"this machine has no {name} device; use {' or '.join(available)}")
    return torch.device(available[0] if name == "auto" else name)
