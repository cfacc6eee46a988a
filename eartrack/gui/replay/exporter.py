"""Saving and exporting the results under review."""

import itertools
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QEventLoop, QObject, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMessageBox, QWidget

from eartrack.analysis.models import Models
from eartrack.core.errors import EartrackError
from eartrack.core.outputs import CSV, OutputKind, Outputs
from eartrack.formats.safe_files import partial_path
from eartrack.gui.preferences import Preferences
from eartrack.gui.replay.export_dialog import ExportDialog, ask_path
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import make_action
from eartrack.gui.widgets.progress_strip import ProgressStrip
from eartrack.gui.widgets.task import Task
from eartrack.review.review import Review

_Button = QMessageBox.StandardButton


class Exporter(QObject):
    told = Signal(object)
    asking = Signal()

    def __init__(
        self, page: QWidget, state: ReplayState, preferences: Preferences, models: Models
    ) -> None:
        super().__init__(page)
        self._page, self._state, self._preferences, self._models = page, state, preferences, models
        self._target = Path()
        self.task = Task(self)
        self.progress = ProgressStrip(self.task, "Exporting")
        keys = QKeySequence.StandardKey.Save
        self.save = make_action(
            page, "&Save CSV", "Save the results, with corrections", self._save, keys, "save"
        )
        self.save_as = make_action(page, "Save CSV &as…", "", self._save_as, "Ctrl+Shift+S")
        self.export = make_action(
            page, "&Export…", "Export results, video or crops", self._export, "Ctrl+E", "export"
        )
        self.task.yielded.connect(lambda shares: self.progress.set_share(shares[-1]))
        self.task.ended.connect(self._ended)
        self.progress.cancelled.connect(
            lambda: self._ended(EartrackError("The export was cancelled"))
        )
        state.results_changed.connect(self._enable)

    def may_drop_results(self) -> bool:
        """Ask first, if an export or corrections would be lost."""
        if (
            self.task.running
            and self._ask("Stop the export that is running?", _Button.Yes) != _Button.Yes
        ):
            return False
        self.task.cancel()
        self.progress.hide()
        review = self._state.review
        if not (review and review.has_unsaved_corrections):
            return True
        answer = self._ask("Save your corrections?", _Button.Save | _Button.Discard)
        if answer == _Button.Discard:
            review.discard_draft()
        if answer == _Button.Save:
            self._save()
            while self.task.running:
                QEventLoop().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return answer == _Button.Discard or not review.has_unsaved_corrections

    def rescue(self) -> Path | None:
        """With no time to ask, put unsaved corrections where they can be found."""
        review = self._state.review
        if not (review and review.has_unsaved_corrections):
            return None
        path = self._preferences.new_file("unsaved-corrections", ".csv")
        frames = review.results.frames
        deque(review.export(Outputs({CSV: path}), frames, self._models, overwrite=False), 0)
        return path

    @property
    def _review(self) -> Review:
        assert self._state.review
        return self._state.review

    def _enable(self) -> None:
        state = self._state
        has_results = state.review and state.review.results.frames and not state.is_analysing
        for action in (self.save, self.save_as, self.export):
            action.setEnabled(bool(has_results) and not self.task.running)

    def _ask(self, question: str, answers: _Button) -> int:
        return QMessageBox.question(self._page, "eartrack", question, answers | _Button.Cancel)

    def _save(self) -> None:
        if csv := self._review.own_csv:
            self._start(csv, self._review.save(csv))
        else:
            self._save_as()

    def _save_as(self) -> None:
        if path := self._ask_path("Save", CSV):
            self._start(path, self._review.save(path, overwrite=_exists(path)))

    def _export(self) -> None:
        self.asking.emit()
        review, dialog = self._review, ExportDialog(self._page, self._state)
        is_accepted = dialog.exec()
        kind, frames, sharpest, best = dialog.kind, dialog.frames, dialog.sharpest, dialog.best
        dialog.deleteLater()
        is_whole = frames == review.results.frames
        part = "" if is_whole else f".frames-{frames[0]}-{frames[-1]}"
        if not (is_accepted and (path := self._ask_path("Export", kind, part))):
            return
        if kind == CSV and is_whole and not review.csv:
            self._start(path, review.save(path, overwrite=_exists(path)))
            return
        shown = self._preferences.remembered
        outputs = Outputs(
            {kind: path},
            sharpest=sharpest,
            best=best,
            trails=shown.trails,
            draw_landmarks=shown.landmarks,
        )
        self._start(path, review.export(outputs, frames, self._models, overwrite=_exists(path)))

    def _ask_path(self, title: str, kind: OutputKind, part: str = "") -> Path | None:
        """The name that is offered is always a new one, so accepting it replaces nothing."""
        review = self._review
        folder = Path.home() if review.is_temporary else review.video.parent
        stem = review.csv.parent / review.csv.stem if review.csv else folder / review.video.stem
        endings = itertools.chain([part], (f"{part}-{number}" for number in itertools.count(2)))
        names = (kind.path_for(stem.with_name(stem.name + ending)) for ending in endings)
        path = ask_path(self._page, title, kind, next(name for name in names if not name.exists()))
        if path and (unfinished := partial_path(path)).exists():
            question = f"Replace the unfinished {unfinished.name}?"
            return path if self._ask(question, _Button.Yes) == _Button.Yes else None
        return path

    def _start(self, path: Path, steps: Iterator[float]) -> None:
        self._target = path
        self.task.start(lambda: steps)
        self._enable()

    def _ended(self, error: Exception | None) -> None:
        self.told.emit(error or f"Wrote {self._target}")
        self._state.note_results()


def _exists(path: Path) -> bool:
    return path.is_file() or partial_path(path).is_file()
