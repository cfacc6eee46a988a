"""The operator's view: a live source, its statistics and its recording."""

import statistics
import time
from collections import deque

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QMessageBox, QVBoxLayout, QWidget

from eartrack.analysis.models import Models
from eartrack.core.errors import EartrackError
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import clock_text, make_action, set_glyph
from eartrack.gui.widgets.video_view import Shown, VideoView
from eartrack.imaging.overlay import Recent
from eartrack.runs.live_session import LiveSession
from eartrack.runs.recorder import Recorder
from eartrack.sources.opening import Address

_TICK_MS = 250
_Button = QMessageBox.StandardButton


class LivePage(QWidget):
    told = Signal(object)
    status_changed = Signal(str)
    recorded = Signal(object)
    latency_measured = Signal(float)
    _news = Signal()

    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        self._models = models
        self.view = VideoView(preferences)
        self.session: LiveSession | None = None
        self.record = make_action(
            self,
            "&Record",
            "Record clean video with its CSV",
            self._toggle_recording,
            "Ctrl+R",
            "record",
        )
        self.record.setEnabled(False)
        self._preferences = preferences
        self._closing: list[Recorder] = []
        self._stopped: list[LiveSession] = []
        self._reset_counts()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.view)

        self._news.connect(self._refresh)
        self.view.painted.connect(self._note_paint)
        preferences.changed.connect(self._apply_settings)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def start(self, address: Address) -> None:
        self._reset_counts()
        self.session = LiveSession(
            address, self._models, self._preferences.settings, self._news.emit
        )
        self._tick()

    def may_stop(self) -> bool:
        """Ask first, if that would end a recording."""
        if not (self.session and self.session.recorder):
            return True
        buttons = _Button.Yes | _Button.Cancel
        question = "End the recording that is running? What it has so far is kept."
        answer = QMessageBox.question(self, "eartrack", question, buttons, _Button.Cancel)
        return answer == _Button.Yes

    def stop(self) -> None:
        if self.session:
            self._stop_recording()
            self.session.stop()
            self._stopped, self.session = [*self._stopped[-3:], self.session], None
        self.view.present("")
        self.record.setEnabled(False)

    def shut_down(self) -> None:
        self.stop()
        for recorder in self._closing:
            recorder.is_done(None)
        for session in self._stopped:
            session.wait(2)

    def _reset_counts(self) -> None:
        self._recent = Recent()
        self._paints: deque[tuple[float, float]] = deque(maxlen=60)
        """When each of the last frames was painted, and how old it was."""
        self._painted_index = -1
        self._dropped = 0

    def _apply_settings(self) -> None:
        if self.session:
            self.session.apply(self._preferences.settings)

    def _refresh(self) -> None:
        """Show the session's newest state, so that news which piled up costs nothing."""
        if not self.session:
            return
        current = self.session.current()
        if isinstance(current, str):
            self._paints.clear()
            self.view.present(current)
        elif current.frame and not (self.view.shown and self.view.shown.frame is current.frame):
            self._recent.add(current.result)
            recorder = self.session.recorder
            badge = f"● Recording  {clock_text(recorder.seconds)[:-3]}" if recorder else ""
            result, past = current.result, list(self._recent.results)
            self.view.present(Shown(current.frame, result.ears, result.people, past, badge))

    def _note_paint(self) -> None:
        assert self.view.shown
        frame, now = self.view.shown.frame, time.monotonic()
        if frame.index > self._painted_index:
            self._dropped += frame.index - self._painted_index - 1
            self._painted_index = frame.index
            self._paints.append((now, now - frame.captured_at))
            self.latency_measured.emit(now - frame.captured_at)

    def _tick(self) -> None:
        for recorder in [recorder for recorder in self._closing if recorder.is_done()]:
            self._closing.remove(recorder)
            self.told.emit(recorder.error or f"Recorded {recorder.video} and its CSV")
            if not recorder.error:
                self.recorded.emit(recorder.video)
        if self.session:
            self._refresh()
            if self.session.recorder and self.session.recorder.error:
                self._stop_recording()
            self.record.setEnabled(bool(self.view.shown or self.session.recorder))
            self.status_changed.emit(self._status(self.session))

    def _status(self, session: LiveSession) -> str:
        if not session.run or len(self._paints) < 2:
            return "No picture"
        source = session.run.source
        rate = (len(self._paints) - 1) / max(self._paints[-1][0] - self._paints[0][0], 1e-3)
        latency_ms = 1000 * statistics.median(age for _, age in self._paints)
        min_ear = self._preferences.settings.min_ear_for(source.width, source.height)
        parts = (
            f"{source.width}×{source.height} at {source.rate:.4g} frames/s",
            f"showing {rate:.1f} frames/s",
            f"latency {latency_ms:.0f} ms",
            f"{self._dropped} dropped",
            f"smallest ear {min_ear:g} px",
            self._models.device.upper(),
        )
        return "  ·  ".join(parts)

    def _toggle_recording(self) -> None:
        assert self.session
        if self.session.recorder:
            self._stop_recording()
            return
        try:
            self.session.record(self._preferences.new_file("recording", ".mp4"))
        except EartrackError as error:
            self.told.emit(error)
        else:
            self.record.setText("Stop &recording")
            set_glyph(self.record, "stop")

    def _stop_recording(self) -> None:
        if recorder := self.session and self.session.stop_recording():
            self._closing.append(recorder)
        self.record.setText("&Record")
        set_glyph(self.record, "record")
