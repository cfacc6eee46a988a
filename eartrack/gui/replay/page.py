"""The analyst's view: a file, its results and the tools that correct them."""

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from eartrack.api import track
from eartrack.core.errors import DamagedVideoError
from eartrack.core.results import FrameResult
from eartrack.core.wording import counted
from eartrack.gui.preferences import Preferences
from eartrack.gui.replay.box_editor import BoxEditor
from eartrack.gui.replay.corrector import Corrector
from eartrack.gui.replay.exporter import Exporter
from eartrack.gui.replay.player import Player
from eartrack.gui.replay.timeline import Timeline
from eartrack.gui.replay.track_plot import TrackPlot
from eartrack.gui.replay.track_table import TrackTable
from eartrack.gui.replay.transport import Transport
from eartrack.gui.widgets.actions import make_action
from eartrack.gui.widgets.progress_strip import ProgressStrip
from eartrack.gui.widgets.task import Task
from eartrack.gui.widgets.video_view import Shown
from eartrack.imaging.overlay import TRAIL_S
from eartrack.review.review import Review
from eartrack.review.tracks import Results
from eartrack.runs.facts import analysed_with, settings_used
from eartrack.sources.base import WHOLE


class ReplayPage(QWidget):
    told = Signal(object)
    status_changed = Signal(str)

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.review: Review | None = None
        self._preferences = preferences
        self.player = Player(self)
        self.view = BoxEditor(preferences)
        self.transport = Transport(self.player)
        self.table, self.timeline, self.plot = TrackTable(), Timeline(), TrackPlot()
        self.corrector = Corrector(self.view, self.table)
        self.exporter = Exporter(self, self.player, preferences)
        self.analysis = Task(self)
        self.progress = ProgressStrip(self.analysis, "Analysing")
        self.analyse = make_action(
            self,
            "&Analyse again",
            "Replace the results, using the settings shown",
            self._analyse_again,
            "F5",
        )
        self._lay_out()

        self.player.arrived.connect(self._show_frame)
        self.player.moved.connect(self._move_playheads)
        self.view.grabbed.connect(self.player.pause)
        self.view.picked.connect(lambda ear: self.table.select([ear.track_id] if ear else []))
        self.timeline.picked.connect(self._pick)
        self.table.selection_changed.connect(self._show_selection)
        self.analysis.yielded.connect(self._add_results)
        self.analysis.ended.connect(self._analysis_ended)
        for sought in (self.table.sought, self.timeline.sought, self.plot.sought):
            sought.connect(self.player.seek)
        for told in (self.player.failed, self.corrector.told, self.exporter.told):
            told.connect(self.told)
        for changed in (
            self.corrector.corrected,
            self.exporter.changed,
            self.progress.cancelled,
            preferences.changed,
        ):
            changed.connect(self._refresh)
        self._refresh()

    def _lay_out(self) -> None:
        self.charts = QTabWidget(documentMode=True)
        self.charts.addTab(self.timeline, "Timeline")
        self.charts.addTab(self.plot, "Plot")
        self.charts.setCornerWidget(self.corrector)
        self.charts.setMinimumWidth(
            self.charts.tabBar().sizeHint().width() + self.corrector.sizeHint().width()
        )
        self.details = QSplitter()
        self.details.addWidget(self.charts)
        self.details.addWidget(self.table)
        self.details.setStretchFactor(0, 1)
        self.details.setSizes([850, 420])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.view, 1)
        column.addWidget(self.transport)

    def open(self, review: Review | None) -> None:
        self.analysis.cancel()
        self.review = review
        self.table.selected = []
        self.view.present("Opening…")
        self.player.open(review)
        if review and not review.results.frames:
            self._start_analysis(review)
        self._refresh()

    def shut_down(self) -> None:
        for task in (self.analysis, self.exporter.task):
            task.cancel()
            task.wait(5)
        self.player.shut_down()

    def _analyse_again(self) -> None:
        if self.review and self.exporter.may_drop_results():
            self._start_analysis(self.review)
            self._refresh()

    def _start_analysis(self, review: Review) -> None:
        settings = self._preferences.settings
        fresh = msgspec.structs.replace(review.facts, span=WHOLE, corrected=False, damage=None)
        review.restart(analysed_with(fresh, settings))
        self.analysis.start(lambda: track(review.video, settings))

    def _add_results(self, results: list[FrameResult]) -> None:
        assert self.review
        self.review.results.extend(results)
        self._refresh()

    def _analysis_ended(self, error: Exception | None) -> None:
        assert self.review
        if error is None or isinstance(error, DamagedVideoError):
            self.review.analysis_ended(str(error) if error else None)
            self.player.seek(self.player.position)
        if error:
            self.told.emit(error)
        self._refresh()

    def _pick(self, number: int, adding: bool) -> None:
        self.table.select(sorted({number} ^ set(self.table.selected)) if adding else [number])

    def _refresh(self) -> None:
        review = self.review
        self.table.present(review.results if review else Results())
        self._show_selection()
        self._show_frame()
        self.transport.refresh()
        for action in (*self.transport.commands, self.analyse):
            action.setEnabled(bool(review))
        self.exporter.allow(bool(review and review.results.frames) and not self.analysis.running)
        self.progress.set_share(review.results.frames.stop / review.frame_count if review else 0)
        if review:
            self.status_changed.emit(self._status(review))

    def _show_selection(self) -> None:
        self.view.selected = self.table.selected
        self.view.update()
        self.timeline.present(self.review, self.table.selected)
        self.plot.present(self.review, self.table.selected)
        self.corrector.present(None if self.analysis.running else self.review)

    def _show_frame(self) -> None:
        frame, review = self.player.frame, self.review
        if not (frame and review):
            return
        if frame.index not in review.results.frames:
            self.view.present(Shown(frame, badge="Not analysed" + " yet" * self.analysis.running))
            return
        trails = self._preferences.remembered.trails
        start = review.frame_at(frame.time_s - TRAIL_S) if trails else frame.index
        past = list(review.results.between(min(start, frame.index), frame.index + 1))
        badge = "Skipped while recording" if past[-1].skipped else ""
        self.view.present(Shown(frame, past[-1].ears, past, badge))

    def _move_playheads(self) -> None:
        self.timeline.move_playhead(self.player.position)
        self.plot.move_playhead(self.player.position)

    def _status(self, review: Review) -> str:
        facts, results = review.facts, review.results
        parts = [f"{facts.width}×{facts.height}", counted(len(results.tracks), "track")]
        if facts.settings:
            parts.append(f"smallest ear {facts.settings.min_ear:g} px")
        if len(results.frames) < review.frame_count and not self.analysis.running:
            parts.append(f"{len(results.frames)} of {review.frame_count} frames analysed")
        if review.csv:
            parts.append(review.csv.name)
        if facts.settings and facts.settings != settings_used(facts, self._preferences.settings):
            parts.append("made with other settings: Analyse again applies those shown")
        return "  ·  ".join(parts)
