"""Finding ears in still pictures."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from eartrack.core.errors import EartrackError, SettingsError, SourceError
from eartrack.core.results import Ear, Image
from eartrack.core.settings import Settings
from eartrack.detection.detector import load_detector
from eartrack.imaging.octaves import Octaves
from eartrack.segmentation.loading import load_segmenter
from eartrack.segmentation.shape import with_mask
from eartrack.sources.stills import read_image

_MOST_THREADS = 4


class Found(NamedTuple):
    image: Image
    ears: list[Ear]


def find_ears(image: Image, settings: Settings) -> list[Ear]:
    detector, picture = load_detector(settings), Octaves(image)
    if not settings.masks:
        return detector.detect(picture, settings)
    segmenter = load_segmenter(settings)
    if segmenter.config.crop:
        return segmenter.refine([(picture, detector.detect(picture, settings))], settings)[0]
    # PED-CED knows no sides, so the detector is asked for those alone.
    return [
        with_mask(Ear(box, detector.side_at(picture, box, settings), score, raw_box=box), mask)
        for box, mask, score in segmenter.segment(picture)
    ]


def detect_files(
    paths: Iterable[Path], settings: Settings
) -> Iterator[tuple[Path, Found | EartrackError]]:
    """In order, one on each core. One that can't be used gives its error, and the rest go on."""

    def detect(path: Path) -> tuple[Path, Found | EartrackError]:
        try:
            image = read_image(path)
            return path, Found(image, find_ears(image, settings))
        except SourceError as error:
            return path, error
        except SettingsError as error:
            return path, SourceError(f"{path}: {error}")

    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    ahead: deque[Future[tuple[Path, Found | EartrackError]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        # Not `pool.map`, which would keep every picture that it had read in memory.
        for path in paths:
            ahead.append(pool.submit(detect, path))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        for future in ahead:
            yield future.result()
