"""`eartrack doctor`"""

import platform
from argparse import Namespace
from importlib.metadata import version

import av
import cv2
import torch

from eartrack.analysis.models import Models, choose_automatically
from eartrack.cli.gui import window_problem
from eartrack.core.settings import Settings
from eartrack.networks.devices import available_devices, gpu_faults
from eartrack.networks.model_files import SHIPPED
from eartrack.segmentation.config import SEGNETS
from eartrack.sources.camera import list_cameras


def run(_: Namespace) -> None:
    cameras = ", ".join(f"{number} ({name})" for number, name in list_cameras().items())
    faults, automatic = gpu_faults(), choose_automatically(afresh=True)
    report = {
        "eartrack": version("eartrack"),
        "Python": f"{platform.python_version()} on {platform.platform()}",
        "torch": torch.__version__,
        "OpenCV": cv2.__version__,
        "PyAV": av.__version__,
        "PySide6": version("PySide6-Essentials"),
        "devices": ", ".join(available_devices(faults)),
        **{name: fault for name, fault in faults.items() if fault},
        "auto": f"{automatic.device}: {automatic.reason}",
        "cameras": cameras or "none",
        "window": window_problem() or "can open",
    } | {f"model {name}": _describe(name) for name in SHIPPED}
    for name, finding in report.items():
        print(f"{name:16}{finding}")


def _describe(model: str) -> str:
    if model in SEGNETS:
        digest = Models(Settings(mask_model=model)).segmenter.model_hash
    elif model == "heads":
        digest = Models(Settings(head_model=model)).finder.heads.model_hash
    elif model == "landmarks":
        digest = Models(Settings(landmark_model=model)).landmarker.model_hash
    else:
        digest = Models(Settings(model=model)).detector.model_hash
    return f"loads; hash {digest[:12]}"
