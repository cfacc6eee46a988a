"""The main window, which holds the pages and switches between them."""

from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from eartrack.analysis.models import Models
from eartrack.core.errors import SettingsError
from eartrack.core.settings import Settings
from eartrack.gui.live.camera_dialog import CameraDialog
from eartrack.gui.live.named_source import MOST_SOURCES
from eartrack.gui.live.page import LivePage
from eartrack.gui.live.tile import Tile
from eartrack.gui.menus import Menus, WindowCommands
from eartrack.gui.opener import Opener
from eartrack.gui.preferences import Preferences, Theme
from eartrack.gui.replay.drafts import draft_news, offer_drafts
from eartrack.gui.replay.page import ReplayPage
from eartrack.gui.snapshots import Snapshots
from eartrack.gui.welcome_page import WelcomePage
from eartrack.gui.widgets.actions import recolour_glyphs
from eartrack.gui.widgets.ear_panel import EarPanel
from eartrack.gui.widgets.notice_bar import NoticeBar
from eartrack.gui.widgets.settings_panel import SettingsPanel
from eartrack.gui.widgets.theme import app_icon, apply_theme
from eartrack.gui.widgets.video_view import Shown
from eartrack.review.review import Review
from eartrack.sources.opening import Address


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        apply_theme(preferences.remembered.theme)
        self.preferences = preferences
        self.notice = NoticeBar()
        self.live, self.replay = LivePage(preferences, models), ReplayPage(preferences, models)
        self.ears = EarPanel(preferences)
        """Those of a replay. Each live source has its own."""
        own_threshold = models.detector.threshold(Settings())
        self.settings_panel = SettingsPanel(preferences, own_threshold)
        self.camera_dialog = CameraDialog(self, preferences)
        self.opener = Opener(self, preferences)
        self.menus = Menus(
            self,
            preferences,
            self.opener,
            self.live,
            self.replay,
            WindowCommands(
                self.choose_source,
                self.restore_desk,
                self.take_snapshot,
                self.close_source,
                self.set_full_screen,
                self.set_theme,
            ),
        )
        self.welcome = WelcomePage(
            [self.menus.restore, self.menus.camera, self.menus.open, self.menus.demo]
        )
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText, indent=6)
        self._snapshots = Snapshots(self, preferences)
        self._changing: Tile | None = None
        self._name = ""
        self._lay_out()

        for page in (self.live, self.replay):
            page.told.connect(self.notice.tell)
            page.status_changed.connect(self._show_status)
        self.replay.view.changed.connect(lambda: self.ears.present(self.replay.view.shown))
        self.replay.view.changed.connect(self._allow_snapshots)
        desk = self.live.desk
        desk.added.connect(lambda tile: tile.view.changed.connect(self._allow_snapshots))
        desk.changed.connect(self._follow_desk)
        self.live.guided.switched.connect(self._show_parts)
        desk.change_wanted.connect(self.choose_source)
        desk.removal_wanted.connect(self.live.remove)
        self.live.recording.recorded.connect(preferences.add_recent)
        self.opener.started.connect(self.statusBar().showMessage)
        self.opener.opened.connect(self._review)
        self.opener.task.failed.connect(self._tell_failure)
        self._snapshots.told.connect(self.notice.tell)
        self.camera_dialog.accepted.connect(self._take_choice)
        self.setAcceptDrops(True)
        self.setWindowIcon(app_icon())
        self.resize(1280, 720)
        if isinstance(geometry := preferences.store.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        self._turn_to(self.welcome, "")
        if news := draft_news():
            self.notice.tell(news, stays=True)

    def _lay_out(self) -> None:
        self.pages = QStackedWidget()
        for page in (self.welcome, self.live, self.replay):
            self.pages.addWidget(page)
        self._analyse = QPushButton("Analyse again")
        self._analyse.setToolTip(self.replay.analyse.toolTip())
        self._analyse.clicked.connect(self.replay.analyse.trigger)
        self._sidebar = QWidget()
        self._sidebar.setMinimumWidth(270)
        side = QVBoxLayout(self._sidebar)
        side.addWidget(self.ears, 1)
        side.addWidget(self.live.desk.ears, 1)
        side.addWidget(self.settings_panel)
        side.addWidget(self._analyse)

        top = QWidget()
        beside = QHBoxLayout(top)
        beside.setContentsMargins(0, 0, 0, 0)
        beside.setSpacing(0)
        beside.addWidget(self.pages, 4)
        beside.addWidget(self._sidebar, 1)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(top)
        splitter.addWidget(self.replay.details)
        splitter.setSizes([700, 300])
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.notice)
        column.addWidget(splitter, 1)

        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status.setMinimumHeight(self.replay.progress.sizeHint().height())
        self.statusBar().addWidget(self.status, 1)
        osc = self.live.sending.indicator
        for strip in (self.replay.progress, self.replay.exporter.progress, osc):
            self.statusBar().addPermanentWidget(strip)

    @property
    def shown(self) -> Shown | None:
        """The selected live source's frame, or the replay's."""
        tile = self.live.desk.selected
        return tile.view.shown if tile else self.replay.view.shown

    def open(self, address: Address, name: str = "", *, remember: bool = True) -> None:
        """A file takes the window. A live source joins the others, or stands alone for this run."""
        if isinstance(address, Path):
            self.opener.open([address])
        elif self._make_room_for_desk():
            if remember:
                self.live.desk.restore()
            try:
                self.live.desk.add(address, name, remember=remember)
            except SettingsError as error:
                self.notice.tell(error)

    def restore_desk(self) -> None:
        if self.live.desk.set_aside and self._make_room_for_desk():
            self.live.desk.restore()

    def choose_source(self, changing: Tile | None = None) -> None:
        self._changing = changing
        self.camera_dialog.ask(
            self.live.desk.others(changing), changing.source if changing else None
        )

    def close_source(self) -> None:
        if tile := self.live.desk.selected:
            self.live.remove(tile)
        else:
            self._clear()

    def take_snapshot(self, clean: bool) -> None:
        self._snapshots.take(*self._on_screen(), clean=clean)

    def set_theme(self, theme: Theme) -> None:
        apply_theme(theme)
        recolour_glyphs(self)
        # Charts read their colours when they are redrawn, by which time the palette has arrived.
        QTimer.singleShot(0, self, lambda: self.preferences.change(theme=theme))

    def set_full_screen(self, on: bool) -> None:
        state, flag = self.windowState(), Qt.WindowState.WindowFullScreen
        self.setWindowState(state | flag if on else state & ~flag)
        self._show_parts()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.opener.open(
            [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.live.guided.may_drop_pictures() and self.replay.exporter.may_drop_results():
            self.shut_down()
        else:
            event.ignore()

    def shut_down(self) -> None:
        """End every thread, and finish any recording."""
        self.menus.full_screen.setChecked(False)
        self.preferences.store.setValue("geometry", self.saveGeometry())
        self.preferences.store.sync()
        for part in (self.live, self.replay, self.opener):
            part.shut_down()
        for task in (self._snapshots.task, self.camera_dialog.search):
            task.wait(5)

    def _clear(self) -> bool:
        """Go back to the empty window. False if the user would rather keep what it shows."""
        self.statusBar().clearMessage()
        if not (self.live.may_stop() and self.replay.exporter.may_drop_results()):
            return False
        self.live.stop()
        self.replay.open(None)
        self.notice.hide()
        self._turn_to(self.welcome, "")
        return True

    def _make_room_for_desk(self) -> bool:
        self.opener.task.cancel()
        self.statusBar().clearMessage()
        return self.pages.currentWidget() is not self.replay or self._clear()

    def _take_choice(self) -> None:
        address, name = self.camera_dialog.choice()
        if not self._changing:
            self.open(address, name)
        elif self.live.recording.may_stop(self._changing):
            self.live.desk.reconnect(self._changing, address, name)

    def _follow_desk(self) -> None:
        desk = self.live.desk
        names = ", ".join(source.name for source in desk.sources)
        several = len(desk.tiles) > 1
        self.settings_panel.name_source(
            desk.selected.source.number if desk.selected and several else None
        )
        self._turn_to(self.live if desk.tiles else self.welcome, names)

    def _review(self, review: Review) -> None:
        earlier = self.replay.review
        if not self._clear():
            return
        # Closing may have saved corrections to the very file that has just been read.
        if earlier and (csv := review.newer_csv(earlier)):
            self.opener.open([review.video, csv])
            return
        if fault := offer_drafts(self, review):
            self.notice.tell(fault)
        self._turn_to(self.replay, review.video.name)
        self.replay.open(review)
        if review.is_temporary:
            self.replay.transport.loop.setChecked(True)
            self.replay.player.toggle()

    def _turn_to(self, page: QWidget, name: str) -> None:
        self._name = name
        is_new = page is not self.pages.currentWidget()
        if is_new:
            self.pages.setCurrentWidget(page)
            page.setFocus()
        self._show_status("" if is_new else self.status.text())
        self._show_parts()

    def _show_parts(self) -> None:
        page, windowed = self.pages.currentWidget(), not self.menus.full_screen.isChecked()
        for bar in (self.menuBar(), self.menus.toolbar, self.statusBar()):
            bar.setVisible(windowed or page is self.welcome)
        self._sidebar.setVisible(
            windowed and page is not self.welcome and not self.live.guided.guide
        )
        self.replay.details.setVisible(windowed and page is self.replay)
        self._analyse.setVisible(page is self.replay)
        self.menus.close.setEnabled(page is not self.welcome)
        desk = self.live.desk
        self.ears.setVisible(page is self.replay)
        desk.ears.setVisible(page is self.live)
        for tile in desk.tiles:
            tile.header.setVisible(windowed or len(desk.tiles) > 1)
            tile.header.guiding.setVisible(bool(self.live.guided.guide) and len(desk.tiles) > 1)
        self.menus.camera.setEnabled(len(desk.tiles) < MOST_SOURCES)
        self.menus.restore.setEnabled(bool(desk.set_aside) and not desk.tiles)
        self._allow_snapshots()

    def _show_status(self, text: str) -> None:
        self.status.setText(text)
        unsaved = self.replay.review and self.replay.review.has_unsaved_corrections
        self.setWindowTitle(
            f"{self._name}{' *' * bool(unsaved)} – eartrack" if self._name else "eartrack"
        )

    def _on_screen(self) -> tuple[list[Shown], list[str]]:
        """The frames, and the names of those that are live."""
        if shown := self.replay.view.shown:
            return [shown], []
        live = {t.source.name: t.view.shown for t in self.live.desk.tiles if t.view.shown}
        return list(live.values()), list(live)

    def _allow_snapshots(self) -> None:
        for action in (self.menus.snapshot, self.menus.clean_snapshot):
            action.setEnabled(bool(self._on_screen()[0]))

    def _tell_failure(self, error: Exception) -> None:
        self.statusBar().clearMessage()
        self.notice.tell(error)
