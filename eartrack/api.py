"""The functions that `eartrack` offers to Python programs."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from eartrack.analysis.stills import find_ears
from eartrack.core.columns import COLUMNS, rows_of
from eartrack.core.results import Ear, FrameResult
from eartrack.core.settings import Settings
from eartrack.runs.pipeline import Pipeline, load_models
from eartrack.sources.opening import open_source, parse_address
from eartrack.sources.stills import as_image, read_image

if TYPE_CHECKING:
    import pandas


def detect(
    image: str | os.PathLike[str] | NDArray[np.uint8], settings: Settings | None = None
) -> list[Ear]:
    """The ears in a picture file, or in a BGR or grey array, best first."""
    settings = settings or Settings()
    pixels = read_image(Path(image)) if isinstance(image, str | os.PathLike) else as_image(image)
    return find_ears(pixels, settings)


def to_dataframe(results: Iterable[FrameResult], source: str = "") -> "pandas.DataFrame":
    """Results as a table with the CSV's rows and columns. Needs pandas."""
    import pandas

    rows = (row for result in results for row in rows_of(source, result))
    whole_numbers = dict.fromkeys(("track_id", "corrected", "mask_area"), "Int64")
    return pandas.DataFrame(rows, columns=COLUMNS).astype(whole_numbers)


def track(
    source: str | int | os.PathLike[str], settings: Settings | None = None
) -> Iterator[FrameResult]:
    """One result for every frame of a video file, a camera (by number) or a stream (by URL).

    The source is opened by the first `next`, and released when the loop ends or is left.
    A damaged file raises `DamagedVideoError` after every frame that could be decoded.
    """
    settings = settings or Settings()
    load_models(settings)
    with Pipeline(open_source(parse_address(source)), settings) as pipeline:
        for analysed in pipeline:
            yield analysed.result
