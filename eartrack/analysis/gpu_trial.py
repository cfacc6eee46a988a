"""Whether a GPU is worth using: a scan there must agree with the CPU's, and be faster."""

import time
from collections.abc import Callable

import cv2
import numpy as np

from eartrack.analysis.finder import Finder
from eartrack.core.errors import DeviceError
from eartrack.core.results import Box, Image
from eartrack.core.settings import Settings
from eartrack.imaging.octaves import Octaves
from eartrack.networks.verdicts import Verdict
from eartrack.sources.portrait import portrait

_SCANS = 7
"""The first three set a GPU up, and the quickest counts."""
_SAME_BOX_IOU, _SAME_SCORE = 0.8, 0.1
Found = list[tuple[str, Box, float]]
"""Heads and ears: what each is, where, and its score."""


def try_gpu(device: str, finder_on: Callable[[str], Finder]) -> Verdict:
    """Raises `DeviceError` if the GPU fails, which it need not do next time."""
    # 720p, with ears so large that the scan for close-ups finds them.
    zoom = np.array([(2.1, 0, 100), (0, 2.1, -60)])
    image = np.asarray(cv2.warpAffine(portrait(), zoom, (1280, 720)), np.uint8)
    (gpu_s, found), (cpu_s, expected) = (_timed(finder_on(d), image) for d in (device, "cpu"))
    if not expected:
        raise DeviceError("the trial scan found nothing on the CPU")
    if not _agree(found, expected):
        return Verdict(False, "its trial scan disagreed with the CPU's")
    times = f"{1000 * gpu_s:.1f} ms, against the CPU's {1000 * cpu_s:.1f} ms"
    return Verdict(gpu_s < cpu_s, f"its trial scan took {times}")


def _timed(finder: Finder, image: Image) -> tuple[float, Found]:
    seconds = []
    for _ in range(_SCANS):
        picture, start = Octaves(image), time.perf_counter()
        heads = finder.heads.find(picture)
        ears = finder.ears.detect(picture, Settings(min_ear=96, threshold=0.5))
        seconds.append(time.perf_counter() - start)
    found: Found = [("head", head.box, head.score) for head in heads]
    return min(seconds), found + [(ear.side, ear.box, ear.strength) for ear in ears]


def _agree(found: Found, expected: Found) -> bool:
    return len(found) == len(expected) and all(
        any(
            kind == its_kind
            and box.iou(its) > _SAME_BOX_IOU
            and abs(score - its_score) < _SAME_SCORE
            for its_kind, its, its_score in found
        )
        for kind, box, score in expected
    )
