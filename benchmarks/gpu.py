"""Scans for ears alone of 1080p frames on CUDA, from pixels in memory to ears, beside the CPU's."""

from argparse import ArgumentParser
from functools import cache

import cv2
import torch

from benchmarks.common import images_of, print_table
from benchmarks.speed import timed
from eartrack.analysis.models import Models
from eartrack.core.results import Ear, Image
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector
from eartrack.formats.labels import Label
from eartrack.imaging.octaves import Octaves
from eartrack.networks.devices import available_devices, gpu_faults
from eartrack.runs.demo import demo_clip
from eartrack.training.metrics import Tally

SIZE = (1920, 1080)


@cache
def _detector(device: str) -> Detector:
    return Models(Settings(device=device)).detector


def scan_all(images: list[Image], device: str, batch: int) -> list[list[Ear]]:
    settings = Settings(device=device, min_ear=32)
    batches = (
        map(Octaves, images[start : start + batch]) for start in range(0, len(images), batch)
    )
    detect_all = _detector(device).detect_all
    return [ears for pictures in batches for ears in detect_all(list(pictures), settings)]


def main() -> None:
    with demo_clip() as clip:
        images = [cv2.resize(image, SIZE) for image in images_of(clip)]
    runs = [("cpu", 1)]
    if "cuda" in available_devices(gpu_faults()):
        print(torch.cuda.get_device_name())
        runs += [("cuda", 1), ("cuda", _detector("cuda").batch_size(*SIZE))]
    results = {run: timed(lambda run=run: scan_all(images, *run)) for run in runs}
    cpu_s, reference = results["cpu", 1]
    rows = []
    for (device, batch), (seconds, found) in results.items():
        tally = Tally(min_iou=0.8)
        for ears, twins in zip(found, reference, strict=True):
            tally.add(ears, [Label(twin.box, twin.side) for twin in twins])
        agreement = tally.f1 * tally.side_accuracy
        rows.append(
            (device, batch, round(len(images) / seconds), f"{cpu_s / seconds:.1f}×", agreement)
        )
    print_table(("Device", "Batch", "Frames/s", "Against the CPU", "F1 against the CPU"), rows)


if __name__ == "__main__":
    ArgumentParser(description=__doc__).parse_args()
    main()
