"""Choosing what to export, and which part."""

from pathlib import Path
from typing import NamedTuple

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

from eartrack.export.exports import Outputs
from eartrack.gui.widgets.actions import clock_text
from eartrack.review.review import Review


class Kind(NamedTuple):
    title: str
    field: str
    suffix: str
    sharpest: bool = False

    def outputs(self, path: Path, *, trails: bool = False) -> Outputs:
        return Outputs(**{self.field: path}, sharpest=self.sharpest, trails=trails)  # type: ignore[arg-type]


CSV = Kind("CSV, a row for each ear in each frame", "csv", ".csv")
KINDS = (
    CSV,
    Kind("Annotated video (MP4)", "video", ".annotated.mp4"),
    Kind("Summary, a row for each track", "summary", ".tracks.csv"),
    Kind("Ear crops, by track", "crops", "-crops"),
    Kind("The sharpest crop of each track", "crops", "-sharpest", sharpest=True),
    Kind("Masks, one for each frame", "masks", "-masks"),
    Kind("MOT Challenge", "mot", ".mot.txt"),
    Kind("COCO", "coco", ".coco.json"),
)


def ask_path(parent: QWidget, kind: Kind, review: Review, folder: Path) -> Path | None:
    """Where to export. If that is a file that exists, the user has agreed to replace it."""
    suggested = folder / f"{review.video.stem}{kind.suffix}"
    if (
        kind is CSV
        and review.csv
        and review.csv.suffix == ".csv"
        and review.csv not in review.inputs
    ):
        suggested = review.csv
    dialog = QFileDialog(
        parent, "Export" if suggested.suffix else "Name a new folder", str(suggested)
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    if "." in kind.suffix:
        dialog.setDefaultSuffix(suggested.suffix)
        dialog.setNameFilter(f"*{suggested.suffix}")
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, review: Review, position: int) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._kinds = [kind for kind in KINDS if kind.field != "masks" or review.results.masks]
        self.choice = QComboBox()
        self.choice.addItems([kind.title for kind in self._kinds])
        form = QFormLayout(self)
        form.addRow("Export", self.choice)
        frames = review.results.frames
        self.first, self.last = (QSpinBox(minimum=frames[0], maximum=frames[-1]) for _ in range(2))
        for name, box, start in (
            ("From frame", self.first, frames[0]),
            ("To frame", self.last, frames[-1]),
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
    def kind(self) -> Kind:
        return self._kinds[self.choice.currentIndex()]

    @property
    def frames(self) -> range:
        first, last = sorted((self.first.value(), self.last.value()))
        return range(first, last + 1)
