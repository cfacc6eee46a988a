"""Finds and follows human ears in video.

for result in eartrack.track("interview.mp4"):
    for ear in result.ears:
        print(result.time_s, ear.track_id, ear.side, ear.box)
"""

import importlib
from typing import TYPE_CHECKING

from eartrack.core.errors import DamagedVideoError, EartrackError, SourceError
from eartrack.core.settings import Settings

if TYPE_CHECKING:
    from eartrack.api import Tracker, detect, draw, track
    from eartrack.core.results import (
        LOBE,
        TOP,
        TRAGUS,
        Box,
        Ear,
        EarPlace,
        FrameResult,
        Person,
        PlaceState,
        QualityParts,
        Side,
        State,
    )
    from eartrack.review.reading import read_csv, to_dataframe

__all__ = [
    "LOBE",
    "TOP",
    "TRAGUS",
    "Box",
    "DamagedVideoError",
    "Ear",
    "EarPlace",
    "EartrackError",
    "FrameResult",
    "Person",
    "PlaceState",
    "QualityParts",
    "Settings",
    "Side",
    "SourceError",
    "State",
    "Tracker",
    "detect",
    "draw",
    "read_csv",
    "to_dataframe",
    "track",
]


def __getattr__(name: str) -> object:
    # Imported on first use, because the libraries take a second that `eartrack --help` should not.
    if name not in __all__:
        raise AttributeError(f"module 'eartrack' has no attribute {name!r}")
    homes = ("core.results", "review.reading", "api")
    modules = (importlib.import_module(f"eartrack.{home}") for home in homes)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
