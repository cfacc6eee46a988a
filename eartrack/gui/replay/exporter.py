"""Saving and exporting the results under review."""

from collections import deque
from pathlib import Path

from PySide6.QtCore import QEventLoop, QObject, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMessageBox, QWidget

from eartrack.core.errors import EartrackError
from eartrack.export.exports import Outputs
from eartrack.formats.safe_files import partial_path
from eartrack.gui.preferences import Preferences
from eartrack.gui.replay.export_dialog import CSV, ExportDialog, Kind, ask_path
from eartrack.gui.replay.player import Player
from eartrack.gui.widgets.actions import make_action
from eartrack.gui.widgets.progress_strip import ProgressStrip
from eartrack.gui.widgets.task import Task

_Button = QMessageBox.StandardButton


class Exporter(QObject):
    told = Signal(object)
    changed = Signal()

    def __init__(self, page: QWidget, player: Player, preferences: Preferences) -> None:
        super().__init__(page)
        self._page, self._player, self._preferences = page, player, preferences
        self._target = Path()
        self.task = Task(self)
        self.progress = ProgressStrip(self.task, "Exporting")
        self.save = make_action(
            page,
            "&Save CSV…",
            "Save the results, with corrections",
            self._save,
            QKeySequence.StandardKey.Save,
            "save",
        )
        self.export = make_action(
            page, "&Export…", "Export results, video or crops", self._choose, "Ctrl+E", "export"
        )
        self.task.yielded.connect(lambda shares: self.progress.set_share(shares[-1]))
        self.task.ended.connect(self._ended)
        self.progress.cancelled.connect(
            lambda: self._ended(EartrackError("The export was cancelled"))
        )

    def allow(self, has_results: bool) -> None:
        for action in (self.save, self.export):
            action.setEnabled(has_results and not self.task.running)

    def may_drop_results(self) -> bool:
        """Ask first, if an export or corrections would be lost."""
        if (
            self.task.running
            and self._ask("Stop the export that is running?", _Button.Yes) != _Button.Yes
        ):
            return False
        self.task.cancel()
        self.progress.hide()
        review = self._player.review
        if not (review and review.has_unsaved_corrections):
            return True
        answer = self._ask("Save your corrections?", _Button.Save | _Button.Discard)
        if answer == _Button.Save:
            self._save()
            while self.task.running:
                QEventLoop().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return answer == _Button.Discard or not review.has_unsaved_corrections

    def rescue(self) -> Path | None:
        """With no time to ask, put unsaved corrections where they can be found."""
        review = self._player.review
        if not (review and review.has_unsaved_corrections):
            return None
        path = self._preferences.new_file("unsaved-corrections", ".csv")
        deque(review.export(Outputs(csv=path), review.results.frames, overwrite=False), 0)
        return path

    def _ask(self, question: str, answers: _Button) -> int:
        return QMessageBox.question(self._page, "eartrack", question, answers | _Button.Cancel)

    def _save(self) -> None:
        assert self._player.review
        self._start(CSV, self._player.review.results.frames)

    def _choose(self) -> None:
        assert self._player.review
        self._player.pause()
        dialog = ExportDialog(self._page, self._player.review, self._player.position)
        if dialog.exec():
            self._start(dialog.kind, dialog.frames)
        dialog.deleteLater()

    def _start(self, kind: Kind, frames: range) -> None:
        review = self._player.review
        assert review
        folder = Path.home() if review.is_temporary else review.video.parent
        if not (path := ask_path(self._page, kind, review, folder)):
            return
        unfinished = partial_path(path)
        question = f"Replace the unfinished {unfinished.name}?"
        if unfinished.exists() and self._ask(question, _Button.Yes) != _Button.Yes:
            return
        outputs = kind.outputs(path, trails=self._preferences.remembered.trails)
        steps = review.export(outputs, frames, overwrite=path.is_file() or unfinished.is_file())
        self._target = path
        self.task.start(lambda: steps)
        self.changed.emit()

    def _ended(self, error: Exception | None) -> None:
        self.told.emit(error or f"Wrote {self._target}")
        self.changed.emit()
