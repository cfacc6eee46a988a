"""Choosing what to export, and which part."""

from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSpinBox,
    QWidget,
)

from eartrack.core.outputs import CROPS, OUTPUT_KINDS, OutputKind
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import clock_text

_EVERY = "Every frame's"
_SHARPEST = "Each track's best one"
_BEST = "The best of each person's ears, upright"


def ask_path(parent: QWidget, title: str, kind: OutputKind, suggested: Path) -> Path | None:
    """If that is a file that exists, the user has agreed to replace it."""
    dialog = QFileDialog(parent, "Name a new folder" if kind.is_folder else title, str(suggested))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    if not kind.is_folder:
        dialog.setDefaultSuffix(suggested.suffix)
        dialog.setNameFilter(f"*{suggested.suffix}")
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, state: ReplayState) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        review, position = state.review, state.playhead
        assert review
        self.choice = QComboBox()
        for kind in OUTPUT_KINDS.values():
            self.choice.addItem(f"{kind.title}: {kind.contents}", kind.name)
        self.crops = QComboBox()
        self.crops.addItems([_EVERY, _SHARPEST, _BEST])
        self.count = QSpinBox(minimum=1, maximum=999, value=3, suffix=" of each")
        for choice in (self.choice, self.crops):
            choice.currentIndexChanged.connect(self._enable)
        self._enable()
        which = QHBoxLayout()
        which.addWidget(self.crops, 1)
        which.addWidget(self.count)
        form = QFormLayout(self)
        form.addRow("Export", self.choice)
        form.addRow("Crops", which)
        frames, marked = review.results.frames, state.frame_range
        self.first, self.last = (QSpinBox(minimum=frames[0], maximum=frames[-1]) for _ in range(2))
        for name, box, start in (
            ("From frame", self.first, marked[0]),
            ("To frame", self.last, marked[-1]),
        ):
            time, here = QLabel(clock_text(review.time_of(box.value()))), QPushButton("This frame")
            here.setToolTip("Use the frame that is showing")
            here.setAutoDefault(False)
            here.clicked.connect(lambda _=None, box=box: box.setValue(position))
            box.valueChanged.connect(
                lambda frame, time=time: time.setText(clock_text(review.time_of(frame)))
            )
            box.setValue(start)
            row = QHBoxLayout()
            for widget in (box, time, here):
                row.addWidget(widget, 1)
            form.addRow(name, row)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        form.addRow(buttons)
        buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

    @property
    def kind(self) -> OutputKind:
        return OUTPUT_KINDS[self.choice.currentData()]

    @property
    def sharpest(self) -> bool:
        return self.kind == CROPS and self.crops.currentText() == _SHARPEST

    @property
    def best(self) -> int | None:
        is_chosen = self.kind == CROPS and self.crops.currentText() == _BEST
        return self.count.value() if is_chosen else None

    @property
    def frames(self) -> range:
        first, last = sorted((self.first.value(), self.last.value()))
        return range(first, last + 1)

    def _enable(self) -> None:
        self.crops.setEnabled(self.kind == CROPS)
        self.count.setEnabled(bool(self.best))
