"""The analyst's view: a file, its results and the tools that correct them."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from eartrack.analysis.models import Models
from eartrack.core.errors import DamagedVideoError
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.gui.preferences import Preferences
from eartrack.gui.replay.box_editor import BoxEditor
from eartrack.gui.replay.corrector import Corrector
from eartrack.gui.replay.exporter import Exporter
from eartrack.gui.replay.player import Player
from eartrack.gui.replay.state import ReplayState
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
from eartrack.runs.facts import analysed_with, settings_used
from eartrack.runs.run import Run
from eartrack.sources.base import WHOLE
from eartrack.sources.opening import open_file


class ReplayPage(QWidget):
    told = Signal(object)
    status_changed = Signal(str)

    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        self._preferences, self._models = preferences, models
        self.state = state = ReplayState(self)
        self.player = Player(state)
        self.view = BoxEditor(state, preferences)
        self.transport = Transport(state, self.player)
        self.table, self.timeline, self.plot = TrackTable(state), Timeline(state), TrackPlot(state)
        self.corrector = Corrector(state, self.view)
        self.exporter = Exporter(self, state, preferences, models)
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
        self.view.grabbed.connect(self.player.pause)
        self.exporter.asking.connect(self.player.pause)
        self.analysis.yielded.connect(self._add_results)
        self.analysis.ended.connect(self._analysis_ended)
        self.progress.cancelled.connect(self._note_results)
        for told in (self.player.failed, self.corrector.told, self.exporter.told):
            told.connect(self.told)
        preferences.changed.connect(state.note_results)
        state.results_changed.connect(self._refresh)
        state.open(None)

    @property
    def review(self) -> Review | None:
        return self.state.review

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
        self.details.setSizes([790, 480])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.view, 1)
        column.addWidget(self.transport)

    def open(self, review: Review | None) -> None:
        self.analysis.cancel()
        if self.review:
            self.review.close()
        self.view.present("Opening…")
        self.state.open(review)
        if review and not review.results.frames:
            self._start_analysis(review)
        self._note_results()

    def shut_down(self) -> None:
        for task in (self.analysis, self.exporter.task):
            task.cancel()
            task.wait(5)
        self.player.shut_down()
        if self.review:
            self.review.close()

    def _analyse_again(self) -> None:
        if self.review and self.exporter.may_drop_results():
            self._start_analysis(self.review)
            self._note_results()

    def _start_analysis(self, review: Review) -> None:
        settings = self._preferences.settings
        fresh = msgspec.structs.replace(review.facts, span=WHOLE, corrected=False, damage=None)
        review.restart(analysed_with(fresh, settings, self._models))
        self.analysis.start(lambda: _analysed(review.video, self._models, settings))

    def _add_results(self, results: list[FrameResult]) -> None:
        assert self.review
        self.review.results.extend(results)
        self._note_results()

    def _analysis_ended(self, error: Exception | None) -> None:
        assert self.review
        if error is None or isinstance(error, DamagedVideoError):
            self.review.analysis_ended(str(error) if error else None)
            self.state.move_playhead(self.state.playhead)
        if error:
            self.told.emit(error)
        self._note_results()

    def _note_results(self) -> None:
        self.state.is_analysing = self.analysis.running
        self.state.note_results()

    def _refresh(self) -> None:
        review = self.review
        self._show_frame()
        self.analyse.setEnabled(bool(review))
        self.progress.set_share(review.results.frames.stop / review.frame_count if review else 0)
        if review:
            self.status_changed.emit(self._status(review))

    def _show_frame(self) -> None:
        frame, review = self.player.frame, self.review
        if not (frame and review):
            return
        if frame.index not in review.results.frames:
            badge = "Not analysed" + " yet" * self.analysis.running
            self.view.present(Shown(frame, badge=badge, is_analysed=False))
            return
        trails = self._preferences.remembered.trails
        start = review.frame_at(frame.time_s - TRAIL_S) if trails else frame.index
        past = list(review.results.between(min(start, frame.index), frame.index + 1))
        now = past[-1]
        badge = "Skipped while recording" if now.skipped else ""
        self.view.present(Shown(frame, now.ears, now.people, past, badge, not now.skipped))

    def _status(self, review: Review) -> str:
        facts, results = review.facts, review.results
        parts = [f"{facts.width}×{facts.height}", counted(len(results.tracks), "track")]
        if people := len(results.frames_by_person()):
            parts.insert(1, "1 person" if people == 1 else f"{people} people")
        if facts.settings:
            parts.append(f"smallest ear {facts.settings.min_ear:g} px")
        if len(results.frames) < review.frame_count and not self.analysis.running:
            parts.append(f"{len(results.frames)} of {review.frame_count} frames analysed")
        if review.csv:
            parts.append(review.csv.name)
        shown = settings_used(facts, self._preferences.settings, self._models)
        if facts.settings and facts.settings != shown:
            parts.append("made with other settings: Analyse again applies those shown")
        return "  ·  ".join(parts)


def _analysed(video: Path, models: Models, settings: Settings) -> Iterator[FrameResult]:
    with Run(open_file(video, threads=models.threads), models, settings) as run:
        yield from (analysed.result for analysed in run)
