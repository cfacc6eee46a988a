"""One live source in the window: its name, its state, its picture and its zoomed ears."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from eartrack.analysis.models import Models
from eartrack.core.settings import Settings
from eartrack.gui.live.named_source import NamedSource
from eartrack.gui.live.paint_statistics import PaintStatistics
from eartrack.gui.live.tile_header import State, TileHeader
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import clock_text
from eartrack.gui.widgets.ear_panel import EarPanel
from eartrack.gui.widgets.video_view import Shown, VideoView
from eartrack.imaging.overlay import Recent
from eartrack.runs.live_session import CONNECTING, LiveSession


class Tile(QWidget):
    chosen = Signal()
    address_wanted = Signal()
    retry_wanted = Signal()
    analysed = Signal(object, object)
    """With each frame that it presents, and that frame's result."""
    latency_measured = Signal(float)

    def __init__(
        self,
        source: NamedSource,
        preferences: Preferences,
        models: Models,
        on_news: Callable[[], object],
    ) -> None:
        """`on_news` is called from another thread, when it is time to `refresh`."""
        super().__init__()
        self.source = source
        self.header, self.view = TileHeader(), VideoView(preferences)
        self.ears = EarPanel(preferences)
        """For the window to put in its side panel."""
        self.statistics = PaintStatistics()
        self._preferences, self._recent = preferences, Recent()
        self.session: LiveSession | None = None
        if not source.lacks_secret:
            self.session = LiveSession(
                source.address, models, self.settings, on_news, number=source.number
            )
        self.remedy = QPushButton("Connect again" if self.session else "Enter its address…")
        self.remedy.clicked.connect(self.retry_wanted if self.session else self.address_wanted)
        self._lay_out()
        self.view.painted.connect(self._note_paint)
        self.view.changed.connect(lambda: self.ears.present(self.view.shown))

    def _lay_out(self) -> None:
        self.view.setMinimumSize(240, 135)
        below_message = QVBoxLayout(self.view)
        below_message.addStretch()
        below_message.addSpacing(self.remedy.sizeHint().height() + 60)
        below_message.addWidget(self.remedy, alignment=Qt.AlignmentFlag.AlignHCenter)
        below_message.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.header)
        column.addWidget(self.view, 1)

    @property
    def settings(self) -> Settings:
        return replace(self._preferences.settings, mirrored=self.source.mirrored)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit()

    def refresh(self) -> None:
        """Show the session's newest state, so that news which piled up costs nothing."""
        lacking = "The private part of its address, such as a password, was not stored."
        current = self.session.current() if self.session else lacking
        if isinstance(current, str):
            if current != self.view.message:
                self.statistics.pause()
                self.view.present(current)
        elif current.frame and not (self.view.shown and self.view.shown.frame is current.frame):
            result = current.result
            self._recent.add(result)
            past = list(self._recent.results)
            self.view.present(Shown(current.frame, result.ears, result.people, past, self._badge()))
            self.analysed.emit(current.frame, result)

    def show_state(self, *, is_selected: bool) -> None:
        state = self._state()
        self.remedy.setVisible(state in (State.ENDED, State.LOCKED))
        rate = self.statistics.rate
        detail = f"{rate:.0f} frames/s" if rate else ""
        self.header.present(self.source, state, detail, is_selected=is_selected)

    def status(self) -> list[str]:
        run, statistics = self.session and self.session.run, self.statistics
        if not (run and statistics.rate):
            return ["No picture"]
        source = run.source
        return [
            f"{source.width}×{source.height} at {source.rate:.4g} frames/s",
            f"showing {statistics.rate:.1f} frames/s",
            f"latency {1000 * statistics.latency_s:.0f} ms",
            f"{statistics.dropped} dropped",
            f"smallest ear {self.settings.min_ear_for(source.width, source.height):g} px",
        ]

    def _state(self) -> State:
        if not self.session:
            return State.LOCKED
        if self.session.has_ended:
            return State.ENDED
        if self.view.shown:
            return State.RECORDING if self.session.recorder else State.LIVE
        return State.CONNECTING if self.view.message == CONNECTING else State.LOST

    def _badge(self) -> str:
        """On the picture itself, so that it also shows in full screen."""
        assert self.session
        recorder, osc = self.session.recorder, self.session.osc
        parts = [f"● Recording  {clock_text(recorder.seconds)[:-3]}"] if recorder else []
        if osc and not osc.problem:
            parts.append("Sending OSC")
        return "  ·  ".join(parts)

    def _note_paint(self) -> None:
        assert self.view.shown
        if (age_s := self.statistics.note(self.view.shown.frame)) is not None:
            self.latency_measured.emit(age_s)
