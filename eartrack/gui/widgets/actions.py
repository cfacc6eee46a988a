"""Making menu and toolbar actions."""

from collections.abc import Callable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from eartrack.gui.widgets.theme import glyph


def make_action(
    owner: QWidget,
    text: str,
    tip: str,
    run: Callable[[], object] | None = None,
    keys: str | QKeySequence.StandardKey = "",
    icon: str | None = None,
    *,
    checkable: bool = False,
) -> QAction:
    action = QAction(text, owner, checkable=checkable)
    action.setShortcuts(
        [QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys)
    )
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"{tip} ({shortcut})" if shortcut else tip)
    if run:
        action.triggered.connect(lambda: run())
    if icon:
        set_glyph(action, icon)
    return action


def set_glyph(action: QAction, name: str) -> None:
    action.setProperty("glyph", name)
    action.setIcon(glyph(name))


def recolour_glyphs(window: QWidget) -> None:
    for action in window.findChildren(QAction):
        if name := action.property("glyph"):
            action.setIcon(glyph(name))


def clock_text(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{seconds:05.2f}" if hours else f"{minutes}:{seconds:05.2f}"
