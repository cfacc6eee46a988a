"""Finding people and their ears in still pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from eartrack.analysis.finder import as_shown
from eartrack.analysis.models import Models
from eartrack.core import tuning
from eartrack.core.errors import SettingsError, SourceError
from eartrack.core.heads import Head
from eartrack.core.results import Ear, FrameResult, Image
from eartrack.core.settings import Settings
from eartrack.detection.grouping import is_apart
from eartrack.detection.ownership import as_vouched, claim
from eartrack.imaging.depth import as_bgr_bytes
from eartrack.imaging.octaves import Octaves
from eartrack.segmentation.shape import with_mask
from eartrack.sources.stills import Page, pages_of, read_pixels
from eartrack.tracking.places import Anatomy

_MOST_THREADS = 4
_FAINT_HEAD = 0.08
"""A still gives a head one chance, so even one that scores this little is searched for ears."""
_BEARS_OUT = 0.5
"""A doubtful head vouches for nothing, unless an ear that scores this much vouches for it."""
Found = tuple[Path, FrameResult | SourceError]


def analyse_still(image: Image, models: Models, settings: Settings) -> FrameResult:
    """Its ears, best first, and its people, from left to right."""
    picture = Octaves(image)
    found = models.finder.heads.find(
        picture, models.finder.min_head(picture, settings), _FAINT_HEAD
    )
    heads = dict(enumerate(as_shown(found, settings), 1))
    ears = _find_ears(picture, heads, models, settings)
    ears = models.landmarker.mark([(picture, ear) for ear in ears], mirrored=settings.mirrored)
    owners = {ear.person_id for ear in ears}
    keys = [key for key, head in heads.items() if head.score >= tuning.SURE_HEAD or key in owners]
    keys.sort(key=lambda key: heads[key].box.centre)
    numbers = {key: number for number, key in enumerate(keys, 1)}
    ears = [
        replace(ear, person_id=numbers[key], head_yaw_deg=heads[key].yaw_deg)
        if (key := ear.person_id)
        else ear
        for ear in sorted(ears, key=lambda ear: ear.strength, reverse=True)
    ]
    people = (Anatomy().person(numbers[key], heads[key], ears) for key in keys)
    return FrameResult(0, 0.0, tuple(ears), people=tuple(people))


def _find_ears(
    picture: Octaves, heads: dict[int, Head], models: Models, settings: Settings
) -> list[Ear]:
    finder = models.finder
    if settings.masks and not models.segmenter.config.crop:
        # PED-CED knows no sides, so the detector is asked for those alone.
        segments = [
            with_mask(
                Ear(box, finder.ears.side_at(picture, box, settings), score, raw_box=box), mask
            )
            for box, mask, score in models.segmenter.segment(picture)
        ]
        owned, _ = claim(heads, segments)
        return owned + [ear for ear in segments if is_apart(ear, owned)]
    owned, strays = finder.with_missing(picture, heads, [], heads.keys(), settings)
    threshold = finder.ears.threshold(settings)
    sure = {key for key, head in heads.items() if head.score >= tuning.NEW_HEAD}
    borne_out = sure | {ear.person_id for ear in owned if ear.strength >= _BEARS_OUT}
    heads = {key: head for key, head in heads.items() if key in borne_out}
    owned = [ear for ear in owned if ear.person_id in heads]
    # With no head to go by, a single picture is worth a search for ears of any size.
    alone = finder.for_headless(picture, settings, any_size=not (finder.trusts_heads and owned))
    found = finder.ears.detect(picture, alone, owned) + strays
    ears = as_vouched(finder.with_headless(picture, heads, owned, found, settings))
    ears = [ear for ear in ears if ear.strength >= threshold]
    return models.segmenter.refine([(picture, ears)], settings)[0] if settings.masks else ears


def detect_files(
    paths: Iterable[Path], models: Models, settings: Settings, *, every_page: bool = True
) -> Iterator[Found]:
    """Each page's result with its picture, in order, working on several cores.

    One that can't be used gives its error, and the rest go on.
    """

    def detect(page: Page, index: int) -> Found:
        try:
            image = as_bgr_bytes(read_pixels(page))
            result = analyse_still(image, models, settings)
            return page.path, replace(result, index=index, image=image)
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
