"""Choosing a device by trial, and remembering the verdict so that starting stays quick."""

import logging
import os
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import NamedTuple

import msgspec
from filelock import FileLock

from eartrack.core.errors import DeviceError
from eartrack.core.user_data import data_folder
from eartrack.networks import devices

_log = logging.getLogger(__name__)
_VALID_S = 30 * 24 * 3600
"""A new card or driver can't be noticed without the slow start that a verdict is there to save."""


class Verdict(NamedTuple):
    is_used: bool
    reason: str


class Choice(msgspec.Struct, frozen=True):
    device: str
    reason: str
    made_at: float


Trial = Callable[[str], Verdict]


def automatic_device(trial: Trial, *, afresh: bool = False) -> Choice:
    """The first GPU that passes the trial, or the CPU. `afresh` ignores an earlier verdict."""
    if not devices.has_gpu_driver():
        return Choice("cpu", "no GPU driver is installed", time.time())
    try:
        return _remembered(trial, afresh)
    except (DeviceError, OSError) as error:
        # Not remembered: another program may only have filled its memory for now.
        _log.warning("Using the CPU: %s", error)
        return Choice("cpu", str(error), time.time())


def _remembered(trial: Trial, afresh: bool) -> Choice:
    path = data_folder() / "devices.json"
    # A home folder may serve several machines and environments.
    versions = (f"{name} {version(name)}" for name in ("eartrack", "torch"))
    key = ", ".join([platform.node(), *versions, os.environ.get("CUDA_VISIBLE_DEVICES", "all")])
    # Runs that start together would otherwise spoil each other's timings.
    with FileLock(path.with_suffix(".lock")):
        choices: dict[str, Choice] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            choices = msgspec.json.decode(path.read_bytes(), type=dict[str, Choice])
        known = choices.pop(key, None)
        if known and not afresh and time.time() - known.made_at < _VALID_S:
            if known.device != "cpu" and known.device not in _working_gpus():
                raise DeviceError(f"the {known.device} device has gone")
            return known
        # Stored first, so that a driver that aborts the process does so only once.
        aborted = Choice("cpu", "the GPU's last trial never ended", time.time())
        path.write_bytes(msgspec.json.encode(choices | {key: aborted}))
        try:
            choices[key] = _by_trial(trial)
        finally:
            path.write_bytes(msgspec.json.encode(choices))
        return choices[key]


def _by_trial(trial: Trial) -> Choice:
    reason = devices.why_no_gpu()
    for device in _working_gpus():
        is_used, finding = trial(device)
        if is_used:
            return Choice(device, finding, time.time())
        reason = f"{device} is passed over, as {finding}"
    return Choice("cpu", reason, time.time())


def _working_gpus() -> list[str]:
    faults = devices.gpu_faults()
    if faults and all(faults.values()):
        raise DeviceError(next(iter(faults.values())))
    return [name for name, fault in faults.items() if not fault]
