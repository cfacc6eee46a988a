"""Starting and ending the desktop application."""

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from eartrack.analysis.models import Models
from eartrack.core.settings import Settings
from eartrack.core.signals import handling_endings
from eartrack.gui.preferences import Preferences
from eartrack.gui.window import MainWindow
from eartrack.sources.opening import parse_address


def make_window(
    store: QSettings, adjust: Callable[[Settings], Settings] = lambda s: s
) -> MainWindow:
    QApplication.setStyle("Fusion")
    # Painting would otherwise wait 5 ms for the interpreter each time that a worker has it.
    sys.setswitchinterval(0.001)
    preferences = Preferences(store)
    settings = adjust(preferences.settings)
    models = Models(settings)
    # The model is loaded now. Still named in the settings, it would keep outlines from going off.
    preferences.settings = replace(settings, mask_model=None)
    # Going over the libraries' many objects would make each full collection stall the picture.
    gc.freeze()
    window = MainWindow(preferences, models)
    window.show()
    return window


def run_app(adjust: Callable[[Settings], Settings], source: str | None, *, demo: bool) -> int:
    """`adjust` lays the command line's settings over the remembered ones, for this run only."""
    app = QApplication(["eartrack"])
    app.setDesktopFileName("eartrack")
    window = make_window(QSettings("eartrack", "eartrack"), adjust)
    if demo:
        window.opener.open_demo()
    elif source:
        window.open(parse_address(source), remember=False)
    elif not window.preferences.settings.mirrored:
        # Stored sources know whether they are mirrored, so --mirrored is meant for some other.
        window.restore_desk()

    signalled: list[int] = []
    watch = QTimer(interval=100)
    watch.timeout.connect(lambda: signalled and app.exit())
    watch.start()
    with handling_endings(signalled.append):
        code = app.exec()
        try:
            if signalled and (rescued := window.replay.exporter.rescue()):
                with suppress(OSError):
                    print(f"Unsaved corrections are in {rescued}", file=sys.stderr)
            if signalled and (rescued := window.live.guided.rescue()):
                with suppress(OSError):
                    print(f"Unsaved pictures of ears are in {rescued}", file=sys.stderr)
        finally:
            window.shut_down()
    return 1 if code else 0
