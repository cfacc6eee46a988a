"""Finds and follows human ears in video."""

from typing import TYPE_CHECKING

from eartrack.errors import DamagedVideoError, EartrackError, SourceError
from eartrack.importing import import_quickly
from eartrack.settings import Settings

if TYPE_CHECKING:
    from eartrack.api import detect, to_dataframe, track
    from eartrack.results import Box, Ear, FrameResult, Side, State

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
    home = "eartrack.results" if name[0].isupper() else "eartrack.api"
    return getattr(import_quickly(home), name)


def __dir__() -> list[str]:
    return __all__
