"""Which device `auto` takes, and why."""

import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

from eartrack import Settings
from eartrack.analysis.gpu_trial import try_gpu
from eartrack.analysis.models import Models, choose_automatically
from eartrack.core.errors import DeviceError, SettingsError
from eartrack.networks import devices
from eartrack.networks.verdicts import Verdict, automatic_device

FASTER, SLOWER = Verdict(True, "it was faster"), Verdict(False, "it was slower")


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.fixture
def card(driver, monkeypatch):
    faults = {"cuda": None}
    monkeypatch.setattr(devices, "gpu_faults", lambda: faults)
    return faults


@pytest.mark.parametrize(("verdict", "device"), [(FASTER, "cuda"), (SLOWER, "cpu")])
def test_a_verdict_is_remembered_until_something_changes(verdict, device, card, monkeypatch):
    trial = Mock(return_value=verdict)
    assert [automatic_device(trial).device for _ in range(3)] == [device] * 3
    assert trial.call_count == 1
    automatic_device(trial, afresh=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    automatic_device(trial)
    monkeypatch.setattr("eartrack.networks.verdicts._VALID_S", -1)
    assert verdict.reason in automatic_device(trial).reason and trial.call_count == 4


def test_a_failure_is_not_remembered_and_a_good_verdict_is_not_trusted_blindly(card, user_data):
    trial = Mock(side_effect=[DeviceError("the GPU is out of memory"), FASTER, FASTER])
    assert [automatic_device(trial).device for _ in range(2)] == ["cpu", "cuda"]
    card["cuda"] = "the GPU failed"
    assert automatic_device(trial).device == "cpu"
    card["cuda"] = None
    (user_data / "devices.json").write_text('{"cut sho')
    assert automatic_device(trial).device == "cuda"


def test_a_trial_that_kills_the_process_is_not_repeated_and_torch_stays_unloaded():
    program = """if True:
        import os, sys
        from eartrack.networks import devices, verdicts
        devices.has_gpu_driver = lambda: True
        if sys.argv[1] == "first":
            devices.gpu_faults, devices.why_no_gpu = lambda: {"cuda": None}, str
        verdicts.data_folder = lambda: __import__("pathlib").Path(os.environ["XDG_DATA_HOME"])
        print(verdicts.automatic_device(lambda _: os._exit(9)).device, "torch" in sys.modules)
    """
    first, second = (
        subprocess.run([sys.executable, "-c", program, turn], capture_output=True, text=True)
        for turn in ("first", "second")
    )
    assert (first.returncode, second.stdout.split()) == (9, ["cpu", "False"])


@pytest.mark.parametrize(
    ("delay_s", "loses_ears", "is_used", "reason"),
    [(-1, False, True, "took"), (1, False, False, "took"), (-1, True, False, "disagreed")],
)
def test_a_trial_scan_must_agree_and_be_faster(
    delay_s, loses_ears, is_used, reason, models, monkeypatch
):
    clock, real = Mock(return_value=0.0), models.finder.ears.detect

    def detect(*given):
        clock.return_value += delay_s
        return real(*given)[loses_ears:]

    monkeypatch.setattr("eartrack.analysis.gpu_trial._SCANS", 1)
    monkeypatch.setattr("eartrack.analysis.gpu_trial.time", Mock(perf_counter=clock))
    finders = {"cpu": models.finder, "cuda": replace(models.finder, ears=Mock(detect=detect))}
    verdict = try_gpu("cuda", finders.get)
    assert verdict.is_used is is_used and reason in verdict.reason


def test_a_card_that_torch_lists_but_cannot_run_on_is_passed_over(driver, cli, monkeypatch):
    too_old = torch.AcceleratorError("CUDA error: no kernel image is available\nMore advice")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=too_old))
    assert Models(Settings()).device == "cpu"
    monkeypatch.setattr("eartrack.cli.doctor.SHIPPED", ())
    assert "no kernel image" in cli("doctor").out
    with pytest.raises(SettingsError, match=r"no kernel image is available\); use --device cpu"):
        Models(Settings(device="cuda"))


@pytest.mark.parametrize(("cuda", "advice"), [(None, "without CUDA"), ("13.0", "update NVIDIA")])
def test_doctor_says_why_an_nvidia_card_goes_unused(cuda, advice, driver, cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr("eartrack.cli.doctor.SHIPPED", ())
    assert advice in cli("doctor").out
    with pytest.raises(SettingsError, match=advice):
        Models(Settings(device="cuda"))


def test_training_takes_an_apple_gpu_only_by_name(card):
    assert devices.training_device("auto") == "cuda"
    card["mps"] = card.pop("cuda")
    assert [devices.training_device(name) for name in ("auto", "mps")] == ["cpu", "mps"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a cuda device")
def test_a_real_cards_trial_scan_agrees_with_the_cpus():
    assert "took" in choose_automatically(afresh=True).reason
