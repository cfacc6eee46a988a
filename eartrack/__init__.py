"""Finds and follows human ears in video."""

from typing import TYPE_CHECKING

from eartrack.core.errors import DamagedVideoError, EartrackError, SourceError
from eartrack.core.importing import import_quickly
from eartrack.core.settings import Settings

if TYPE_CHECKING:
    from eartrack.api import detect, to_dataframe, track
    from eartrack.core.results import Box, Ear, FrameResult, Side, State

__all__ = [
    "Box",
    "DamagedVideoError",
    "Ear",
    "EartrackError",
    "FrameResult",
    "Settings",
    "Side",
    "SourceError",
    "State",
    "detect",
    "to_dataframe",
    "track",
]


def __getattr__(name: str) -> object:
    # Imported on first use, because the libraries take a second that `eartrack --help` should not.
    if name not in __all__:
        raise AttributeError(f"module 'eartrack' has no attribute {name!r}")
    home = "eartrack.core.results" if name[0].isupper() else "eartrack.api"
    return getattr(import_quickly(home), name)


def __dir__() -> list[str]:
    return __all__
