"""The functions and classes that `eartrack` offers to Python programs."""

import itertools
import logging
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from numbers import Real
from pathlib import Path

import numpy as np
import PIL.Image

from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models
from eartrack.analysis.stills import analyse_still
from eartrack.core.errors import ResultsError, SettingsError, SourceError
from eartrack.core.results import Ear, FrameResult, Image
from eartrack.core.settings import MODEL_SETTINGS, Settings
from eartrack.core.urls import is_address, public_name
from eartrack.imaging.overlay import draw_overlay
from eartrack.networks.model_files import locate
from eartrack.review.reading import FileName
from eartrack.runs.run import Run
from eartrack.sources.base import Frame
from eartrack.sources.files import VIDEO_SUFFIXES
from eartrack.sources.live import LiveSource
from eartrack.sources.opening import open_source, parse_address
from eartrack.sources.stills import as_image, pages_of, read_image
from eartrack.tracking.tracker import Numbers

AnyImage = Image | PIL.Image.Image

_log = logging.getLogger("eartrack")
_loading = threading.Lock()
_STOP_CHECK_S = 0.1


def detect(image: FileName | AnyImage, settings: Settings | None = None) -> list[Ear]:
    """The ears in a picture file, a PIL image, or a BGR or grey array, best first."""
    settings = _checked(settings)
    if isinstance(image, str | os.PathLike):
        path = Path(image)
        if is_address(path) or path.suffix.lower() in set(VIDEO_SUFFIXES) - {".gif"}:
            raise SourceError(f"{public_name(image)}: is not a picture file; use eartrack.track")
        if (count := len(pages_of(path))) > 1:
            raise SourceError(f"{path}: holds {count} pictures; use eartrack.track for them all")
        pixels = read_image(path)
    elif not isinstance(image, np.ndarray | PIL.Image.Image):
        raise SourceError(
            f"detect takes one path, PIL image or NumPy array, not {type(image).__name__}; "
            "for video or a camera, use eartrack.track or eartrack.Tracker().update"
        )
    else:
        pixels = as_image(image)
    return list(analyse_still(pixels, _shared_models(settings), settings).ears)


def track(
    source: FileName | int,
    settings: Settings | None = None,
    *,
    pictures: bool = False,
    on_lost: Callable[[SourceError], object] | None = None,
    stop: threading.Event | None = None,
) -> Iterator[FrameResult]:
    """One result for every frame of a video file, a camera (by number) or a stream (by URL).

    The source is opened by the first `next`, and released when the loop ends or is left.
    A damaged file raises `DamagedVideoError` after every frame that could be decoded.

    Args:
        pictures: Put each analysed frame's picture in its result's `image`.
        on_lost: Called from another thread when a live source is lost and will be tried again.
            By default, that is logged as a warning.
        stop: Set it, from any thread, to end the loop after the frames that were already read.
    """
    if not isinstance(source, str | int | os.PathLike):
        raise SourceError(
            f"a source must be a path, a camera number or a URL, not {type(source).__name__}; "
            "for frames of your own use eartrack.Tracker().update, or for one, eartrack.detect"
        )
    # By what it can do, since multiprocessing's events serve as well.
    if stop is not None and not (hasattr(stop, "is_set") and hasattr(stop, "wait")):
        raise SettingsError(f"stop must be a threading.Event(), not {type(stop).__name__}")
    if on_lost is not None and not callable(on_lost):
        raise SettingsError(f"on_lost must be a function, not {type(on_lost).__name__}")
    return _tracked(source, _checked(settings), pictures, on_lost or _log_loss, stop)


class Tracker:
    """Follows ears through frames that the caller supplies, as `track` does for a camera.

    Use each from one thread at a time. Trackers with the same models share them.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        if isinstance(settings, str | int | os.PathLike):
            raise SettingsError(
                "Tracker takes Settings, and frames through update; "
                "for a file, a camera or a URL, use eartrack.track"
            )
        self._settings = _checked(settings)
        self._models = _shared_models(self._settings)
        self._models.check_for_video(self._settings)
        self._indices, self._numbers = itertools.count(), Numbers()
        self._analyser: Analyser | None = None
        self._shape: tuple[int, ...] = ()
        self._time_s = -math.inf

    def update(self, image: AnyImage, time_s: float) -> FrameResult:
        """This frame's result, at once. Nothing of the image is kept, so its buffer may be reused.

        `time_s` is in seconds, from any start. A time before the last, or a frame of another
        size, begins a new scene: every track ends, and no number is given twice.
        """
        if isinstance(image, str | os.PathLike):
            raise SourceError("update takes an image; for a file, use eartrack.track or detect")
        if isinstance(image, Real):
            raise SourceError("the image comes first: use update(image, time_s)")
        if not (isinstance(time_s, Real) and math.isfinite(time_s)):
            given = time_s if isinstance(time_s, Real) else type(time_s).__name__
            raise SettingsError(
                f"time_s must be a number of seconds, not {given}; "
                "use update(image, time.monotonic())"
            )
        pixels = as_image(image)
        if not self._analyser or pixels.shape != self._shape or time_s < self._time_s:
            height, width, _ = self._shape = pixels.shape
            self._analyser = Analyser(self._models, width, height, live=True, numbers=self._numbers)
        self._time_s = float(time_s)
        frame = Frame(next(self._indices), self._time_s, pixels)
        (result,) = self._analyser.update(frame, self._settings)
        return result


def draw(image: AnyImage, result: FrameResult | Iterable[Ear], *, landmarks: bool = False) -> Image:
    """A BGR copy of the image, with the window's overlay for a frame's result or for some ears."""
    if isinstance(image, FrameResult):
        raise ResultsError("the image comes first: use draw(image, result)")
    drawn = as_image(image).copy()
    given = result.ears if isinstance(result, FrameResult) else result
    ears = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(ear, Ear) for ear in ears):
        raise ResultsError("draw takes one FrameResult, or the ears from eartrack.detect")
    people = result.people if isinstance(result, FrameResult) else ()
    draw_overlay(drawn, ears, people, landmarks=landmarks)
    return drawn


def _tracked(
    address: FileName | int,
    settings: Settings,
    pictures: bool,
    on_lost: Callable[[SourceError], object],
    stop: threading.Event | None,
) -> Iterator[FrameResult]:
    # Before a live source is opened, or its frames would pile up meanwhile.
    models = _shared_models(settings)
    source = open_source(parse_address(address), threads=models.threads)
    if isinstance(source, LiveSource):
        source.on_lost = on_lost
    ended = threading.Event()
    with Run(source, models, settings, pictures=pictures) as run:
        if stop:
            threading.Thread(target=_relay, args=(stop, run, ended), daemon=True).start()
        try:
            yield from (analysed.result for analysed in run)
        finally:
            ended.set()


def _relay(stop: threading.Event, run: Run, ended: threading.Event) -> None:
    while not ended.is_set():
        if stop.wait(_STOP_CHECK_S):
            run.stop()
            return


def _log_loss(error: SourceError) -> None:
    _log.warning("%s; trying to reconnect", error)


def _checked(settings: object) -> Settings:
    if settings is not None and not isinstance(settings, Settings):
        kind = type(settings).__name__
        raise SettingsError(f"settings must be an eartrack.Settings(...), not {kind}")
    return settings or Settings()


def _shared_models(settings: Settings) -> Models:
    """Calls share their models, which are read again only if a file has changed."""
    names = {name: getattr(settings, name) for name in MODEL_SETTINGS}
    chosen = Settings(device=settings.device, **names)
    files = tuple(locate(model) for model in names.values() if model)
    with _loading:
        return _load_models(chosen, files)


@lru_cache(maxsize=4)
def _load_models(settings: Settings, files: object) -> Models:
    return Models(settings)
