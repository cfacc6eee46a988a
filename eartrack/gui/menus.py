"""The window's menus and toolbar."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, cast, get_args

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu, QMessageBox, QToolButton

from eartrack.gui.live.page import LivePage
from eartrack.gui.opener import Opener
from eartrack.gui.preferences import Preferences, Theme
from eartrack.gui.replay.page import ReplayPage
from eartrack.gui.widgets.actions import make_action

_Key = QKeySequence.StandardKey
_ABOUT = (
    "<h3>eartrack {}</h3><p>Finds and follows human ears in video. It identifies nobody, and sends "
    "nothing unless you ask.</p><p>The code is under the MIT licence. The shipped models were "
    "trained partly on research data, and are not cleared for commercial use.</p>"
)


class WindowCommands(NamedTuple):
    """What only the window itself can do."""

    choose_camera: Callable[[], object]
    restore_desk: Callable[[], object]
    take_snapshot: Callable[[bool], object]
    """Clean, if it is given True."""
    close_source: Callable[[], object]
    set_full_screen: Callable[[bool], object]
    set_theme: Callable[[Theme], object]


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        preferences: Preferences,
        opener: Opener,
        live: LivePage,
        replay: ReplayPage,
        commands: WindowCommands,
    ) -> None:
        self._window, self._preferences, self._opener = window, preferences, opener
        self._replay, self._commands = replay, commands
        action = partial(make_action, window)
        self.open = action(
            "&Open video…", "Open a video or a saved CSV", opener.choose, _Key.Open, "open"
        )
        self.camera = action(
            "&Camera or stream…",
            "Add a live source, of up to four",
            commands.choose_camera,
            "Ctrl+K",
            "camera",
        )
        self.restore = action(
            "&Back to the cameras", "Open the live sources again", commands.restore_desk, "Ctrl+B"
        )
        self.demo = action("Try the &demo", "Track ears in a generated clip", opener.open_demo)
        self.snapshot = action(
            "S&napshot",
            "Save this frame with its overlay",
            partial(commands.take_snapshot, False),
            "Ctrl+P",
            "snapshot",
        )
        self.clean_snapshot = action(
            "C&lean snapshot",
            "Save this frame with nothing drawn on it",
            partial(commands.take_snapshot, True),
            "Ctrl+Shift+P",
        )
        self.close = action(
            "Close source",
            "Close the video, or the selected camera",
            commands.close_source,
            "Ctrl+W",
        )
        self.full_screen = action(
            "&Full screen", "Show only the picture", None, "F11", "full", checkable=True
        )
        self.full_screen.toggled.connect(commands.set_full_screen)
        self.mirror = self._switch(
            "mirror_preview",
            "&Mirror preview",
            "Flip the picture; results stay the same",
            "Ctrl+M",
            "mirror",
        )
        self.trails = self._switch(
            "trails", "&Trails", "Show each ear's last second", "Ctrl+T", "trails"
        )
        self.landmarks = self._switch(
            "landmarks", "&Landmarks", "Show each ear's outline and points", "Ctrl+D", None
        )
        self.recent = QMenu("Open &recent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        saving = [replay.exporter.save, replay.exporter.export]
        folder = action("Folder for recordings…", "", self._choose_folder)

        self._menu(
            "&File",
            [self.open, self.recent.menuAction(), self.camera, self.demo],
            [replay.exporter.save, replay.exporter.save_as, replay.exporter.export],
            [self.snapshot, self.clean_snapshot, folder],
            [self.close, action("&Quit", "", window.close, "Ctrl+Q")],
        )
        record, send = live.recording.action, live.sending.action
        guide = live.guided.action
        self._menu(
            "&Live",
            [record, send],
            [guide, live.guided.next_person],
            [live.rename, live.select_next, self.restore],
        )
        self._menu("&Edit", replay.corrector.actions(), [replay.analyse])
        self._menu("&Playback", replay.transport.commands, replay.transport.range_commands)
        marks = [self.mirror, self.trails, self.landmarks]
        self._menu("&View", marks, [self.full_screen], self._themes())
        self._menu("&Help", [action("&About eartrack", "", self._about)])
        window.addAction(action("Escape", "", self._escape, "Esc"))

        self.toolbar = window.addToolBar("Toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        for group in ([self.open, self.camera], [record, guide, send], [*saving, self.snapshot]):
            self.toolbar.addActions(group)
            self.toolbar.addSeparator()
        self.toolbar.addActions([self.mirror, self.trails, self.full_screen])
        # Its label changes to a shorter one, which would move every button after it.
        self.button(record).setMinimumWidth(self.button(record).sizeHint().width())
        self.button(self.snapshot).setMenu(kinds := QMenu(window))
        self.button(self.snapshot).setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        kinds.addActions([self.snapshot, self.clean_snapshot])

    def button(self, action: QAction) -> QToolButton:
        return cast(QToolButton, self.toolbar.widgetForAction(action))

    def _menu(self, title: str, *groups: list[QAction]) -> None:
        menu = self._window.menuBar().addMenu(title)
        for group in groups:
            menu.addActions(group)
            menu.addSeparator()
            # On the window too, so that shortcuts work in full screen, where the menu is hidden.
            self._window.addActions(group)

    def _switch(self, name: str, text: str, tip: str, keys: str, icon: str | None) -> QAction:
        action = make_action(self._window, text, tip, None, keys, icon, checkable=True)
        action.setChecked(getattr(self._preferences.remembered, name))
        action.toggled.connect(lambda on: self._preferences.change(**{name: on}))
        return action

    def _themes(self) -> list[QAction]:
        group = QActionGroup(self._window)
        for theme in get_args(Theme):
            choose = partial(self._commands.set_theme, theme)
            action = make_action(
                self._window, f"&{theme.title()} theme", "", choose, checkable=True
            )
            action.setChecked(theme == self._preferences.remembered.theme)
            group.addAction(action)
        return group.actions()

    def _list_recent(self) -> None:
        self.recent.clear()
        for name in self._preferences.remembered.recent:
            self.recent.addAction(name.replace("&", "&&"), partial(self._opener.open, [Path(name)]))
        self.recent.addSeparator()
        clear = self.recent.addAction(
            "Clear this list", lambda: self._preferences.change(recent=())
        )
        clear.setEnabled(bool(self._preferences.remembered.recent))

    def _choose_folder(self) -> None:
        title, start = "Folder for recordings and snapshots", str(self._preferences.folder)
        if folder := QFileDialog.getExistingDirectory(self._window, title, start):
            self._preferences.change(recordings=folder)

    def _escape(self) -> None:
        self.full_screen.setChecked(False)
        self._replay.corrector.drop_pen()

    def _about(self) -> None:
        QMessageBox.about(self._window, "About eartrack", _ABOUT.format(version("eartrack")))
