"""The demo's frames at 1080p, from pixels in memory to results, on CUDA beside the CPU."""

from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial

import cv2
import torch

from benchmarks.common import images_of, print_table
from benchmarks.speed import timed
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models, choose_automatically
from eartrack.core.results import Ear, Image
from eartrack.core.settings import Settings
from eartrack.formats.labels import Label
from eartrack.imaging.octaves import Octaves
from eartrack.runs.demo import RATE, demo_clip
from eartrack.sources.base import Frame
from eartrack.training.metrics import Tally

SIZE = (1920, 1080)


def scan_for_ears(images: list[Image], models: Models) -> list[Sequence[Ear]]:
    detector, settings = models.detector, Settings(min_ear=32)
    count = detector.batch_size(*SIZE)
    batches = (map(Octaves, images[at : at + count]) for at in range(0, len(images), count))
    return [ears for batch in batches for ears in detector.detect_all(list(batch), settings)]


def track(images: list[Image], models: Models, *, exhaustive: bool) -> list[Sequence[Ear]]:
    analyser, settings = Analyser(models, *SIZE, live=False), Settings(exhaustive=exhaustive)
    frames = (Frame(index, index / RATE, image) for index, image in enumerate(images))
    results = [result for frame in frames for result in analyser.update(frame, settings)]
    return [result.ears for result in (*results, *analyser.finish(settings))]


WORK = {
    "Scans for ears alone, from 32 px": scan_for_ears,
    "`--exhaustive`, with heads and landmarks": partial(track, exhaustive=True),
    "Default tracking": partial(track, exhaustive=False),
}


def main() -> None:
    with demo_clip() as clip:
        images = [cv2.resize(image, SIZE) for image in images_of(clip)]
    loaded = [Models(Settings(device=device)) for device in ("cpu", "cuda")]
    print(torch.cuda.get_device_name(), choose_automatically(afresh=True))
    rows = []
    for name, work in WORK.items():
        (cpu_s, expected), (gpu_s, found) = (timed(partial(work, images, m), 2) for m in loaded)
        tally = Tally(min_iou=0.8)
        for ears, twins in zip(found, expected, strict=True):
            tally.add(ears, [Label(twin.box, twin.side) for twin in twins])
        rates = (round(len(images) / seconds) for seconds in (cpu_s, gpu_s))
        rows.append((name, *rates, f"{cpu_s / gpu_s:.1f}×", tally.f1 * tally.side_accuracy))
    print_table(("Frames/s", "CPU", "CUDA", "Against the CPU", "F1 against the CPU"), rows)


if __name__ == "__main__":
    ArgumentParser(description=__doc__).parse_args()
    main()
