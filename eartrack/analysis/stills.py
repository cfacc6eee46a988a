"""Finding ears in still pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.core.errors import SettingsError, SourceError
from eartrack.core.results import Ear, FrameResult, Image
from eartrack.core.settings import Settings
from eartrack.imaging.depth import as_bgr_bytes
from eartrack.imaging.octaves import Octaves
from eartrack.segmentation.shape import with_mask
from eartrack.sources.stills import Page, pages_of, read_pixels

_MOST_THREADS = 4
Found = tuple[Path, FrameResult | SourceError]


def find_ears(image: Image, models: Models, settings: Settings) -> list[Ear]:
    detector, picture = models.detector, Octaves(image)
    if not settings.masks:
        return detector.detect(picture, settings)
    segmenter = models.segmenter
    if segmenter.config.crop:
        return segmenter.refine([(picture, detector.detect(picture, settings))], settings)[0]
    # PED-CED knows no sides, so the detector is asked for those alone.
    return [
        with_mask(Ear(box, detector.side_at(picture, box, settings), score, raw_box=box), mask)
        for box, mask, score in segmenter.segment(picture)
    ]


def detect_files(
    paths: Iterable[Path], models: Models, settings: Settings, *, every_page: bool = True
) -> Iterator[Found]:
    """Each page's result with its picture, in order, working on several cores.

    One that can't be used gives its error, and the rest go on.
    """

    def detect(page: Page, index: int) -> Found:
        try:
            image = as_bgr_bytes(read_pixels(page))
            ears = tuple(find_ears(image, models, settings))
            return page.path, FrameResult(index, 0.0, ears, image=image)
        except SourceError as error:
            return page.path, error
        except SettingsError as error:
            return page.path, SourceError(f"{page.path}: {error}")

    threads = min(models.threads, _MOST_THREADS)
    ahead: deque[Future[Found]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        # Not `pool.map`, which would keep every picture that it had read in memory.
        for path in paths:
            try:
                pages = pages_of(path) if every_page else [Page(path)]
            except SourceError as error:
                ahead.append(failed := Future[Found]())
                failed.set_result((path, error))
                continue
            for index, page in enumerate(pages):
                ahead.append(pool.submit(detect, page, index))
                while len(ahead) > threads:
                    yield ahead.popleft().result()
        for future in ahead:
            yield future.result()
