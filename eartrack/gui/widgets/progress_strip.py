"""A task's progress, with a button that cancels it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QProgressBar, QToolButton, QWidget

from eartrack.gui.widgets.task import Task


class ProgressStrip(QWidget):
    """Shows only while its task runs."""

    cancelled = Signal()

    def __init__(self, task: Task, title: str) -> None:
        super().__init__()
        self._task = task
        self._bar = QProgressBar(maximum=1000)
        self._bar.setFixedSize(150, 16)
        self.cancel = QToolButton()
        self.cancel.setText("Cancel")
        self.cancel.clicked.connect(self._cancel)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (QLabel(title), self._bar, self.cancel):
            row.addWidget(widget)
        task.ended.connect(self.hide)
        self.hide()

    def set_share(self, share: float) -> None:
        self._bar.setValue(round(1000 * min(share, 1)))
        self.setVisible(self._task.running)

    def _cancel(self) -> None:
        self._task.cancel()
        self.hide()
        self.cancelled.emit()
