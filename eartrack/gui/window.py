"""The main window, which holds the pages and switches between them."""

from collections.abc import Iterator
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
from eartrack.core.settings import Settings
from eartrack.core.urls import public_name
from eartrack.export.picture_folder import write_png
from eartrack.gui.live.camera_dialog import CameraDialog
from eartrack.gui.live.page import LivePage
from eartrack.gui.menus import Menus, WindowCommands
from eartrack.gui.opener import Opener
from eartrack.gui.preferences import Preferences, Theme
from eartrack.gui.replay.drafts import draft_news, offer_drafts
from eartrack.gui.replay.page import ReplayPage
from eartrack.gui.welcome_page import WelcomePage
from eartrack.gui.widgets.actions import recolour_glyphs
from eartrack.gui.widgets.ear_panel import EarPanel
from eartrack.gui.widgets.notice_bar import NoticeBar
from eartrack.gui.widgets.settings_panel import SettingsPanel
from eartrack.gui.widgets.task import Task
from eartrack.gui.widgets.theme import app_icon, apply_theme
from eartrack.gui.widgets.video_view import Shown
from eartrack.imaging.overlay import draw_overlay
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
                self.camera_dialog.ask,
                self.take_snapshot,
                self.close_source,
                self.set_full_screen,
                self.set_theme,
            ),
        )
        self.welcome = WelcomePage([self.menus.camera, self.menus.open, self.menus.demo])
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText, indent=6)
        self._snapshots = Task(self)
        self._name = ""
        self._lay_out()

        for page in (self.live, self.replay):
            page.told.connect(self.notice.tell)
            page.status_changed.connect(self._show_status)
            page.view.changed.connect(self._show_ears)
        self.live.recorded.connect(preferences.add_recent)
        self.opener.started.connect(self.statusBar().showMessage)
        self.opener.opened.connect(self._review)
        self.opener.task.failed.connect(self._tell_failure)
        self._snapshots.yielded.connect(lambda saved: self.notice.tell(f"Saved {saved[0]}"))
        self._snapshots.failed.connect(self.notice.tell)
        self.camera_dialog.accepted.connect(lambda: self.open(self.camera_dialog.choice()))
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
        for strip in (self.replay.progress, self.replay.exporter.progress):
            self.statusBar().addPermanentWidget(strip)

    @property
    def shown(self) -> Shown | None:
        return self.live.view.shown or self.replay.view.shown

    def open(self, address: Address) -> None:
        if isinstance(address, Path):
            self.opener.open([address])
        elif self.close_source():
            self.opener.task.cancel()
            name = public_name(address) if isinstance(address, str) else f"Camera {address.number}"
            self._turn_to(self.live, name)
            self.live.start(address)

    def close_source(self) -> bool:
        """False if the user would rather keep it."""
        self.statusBar().clearMessage()
        if not (self.live.may_stop() and self.replay.exporter.may_drop_results()):
            return False
        self.live.stop()
        self.replay.open(None)
        self.notice.hide()
        self._turn_to(self.welcome, "")
        return True

    def take_snapshot(self) -> None:
        if (shown := self.shown) and not self._snapshots.running:
            path = self.preferences.new_file("snapshot", ".png")
            trails = self.preferences.remembered.trails
            self._snapshots.start(
                lambda: _save_snapshot(shown if trails else shown._replace(past=()), path)
            )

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
        if self.replay.exporter.may_drop_results():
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
        for task in (self._snapshots, self.camera_dialog.search):
            task.wait(5)

    def _review(self, review: Review) -> None:
        earlier = self.replay.review
        if not self.close_source():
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
        self.pages.setCurrentWidget(page)
        page.setFocus()
        self._show_status("")
        self._show_parts()

    def _show_parts(self) -> None:
        page, windowed = self.pages.currentWidget(), not self.menus.full_screen.isChecked()
        for bar in (self.menuBar(), self.menus.toolbar, self.statusBar()):
            bar.setVisible(windowed or page is self.welcome)
        self._sidebar.setVisible(windowed and page is not self.welcome)
        self.replay.details.setVisible(windowed and page is self.replay)
        self._analyse.setVisible(page is self.replay)
        self.menus.close.setEnabled(page is not self.welcome)
        self._show_ears()

    def _show_status(self, text: str) -> None:
        self.status.setText(text)
        unsaved = self.replay.review and self.replay.review.has_unsaved_corrections
        self.setWindowTitle(
            f"{self._name}{' *' * bool(unsaved)} – eartrack" if self._name else "eartrack"
        )

    def _show_ears(self) -> None:
        self.ears.present(self.shown)
        self.menus.snapshot.setEnabled(bool(self.shown))

    def _tell_failure(self, error: Exception) -> None:
        self.statusBar().clearMessage()
        self.notice.tell(error)


def _save_snapshot(shown: Shown, path: Path) -> Iterator[Path]:
    image = shown.frame.image.copy()
    draw_overlay(image, shown.ears, shown.people, trails=shown.past)
    write_png(path, image)
    yield path
