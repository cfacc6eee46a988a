"""`eartrack gui`"""

import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from eartrack.cli.parser import settings_from
from eartrack.cli.startup import share_cores
from eartrack.core.errors import EartrackError
from eartrack.core.threads import usable_cores
from eartrack.core.urls import is_url
from eartrack.gui.trial import qt_starts
from eartrack.sources.files import is_sequence, require_content

_QT_LIBRARIES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def run(options: Namespace) -> int:
    source = options.source
    if source and not (source.isdecimal() or is_url(source) or is_sequence(Path(source))):
        require_content(Path(source))
    return open_window(options, source=source)


def open_window(options: Namespace, *, source: str | None = None, demo: bool = False) -> int:
    settings_from(options)
    if problem := window_problem():
        raise EartrackError(f"can't open the window: {problem}")
    from eartrack.gui.app import run_app

    share_cores_with_window()
    return run_app(partial(settings_from, options), source, demo=demo)


def share_cores_with_window() -> None:
    """Painting and each source's analysis run side by side, so none may count on every core."""
    share_cores(max(usable_cores() // 2, 1))


def window_problem() -> str | None:
    """Why Qt can't start here, if it can't."""
    if sys.platform != "linux":
        return None
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        return "there is no display; 'eartrack track' and 'eartrack demo --csv FILE' need none"
    if not qt_starts():
        return (
            "the display doesn't answer, or Qt's system libraries are missing; "
            f"on Debian or Ubuntu: apt install {_QT_LIBRARIES}"
        )
    return None
