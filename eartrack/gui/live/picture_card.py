"""The best picture so far of one ear, with a verdict on it."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from eartrack.core.results import Side
from eartrack.gui.widgets.theme import draw_picture
from eartrack.imaging.octaves import Octaves
from eartrack.runs.guided_capture import EarPicture
from eartrack.runs.prompts import is_good

_FAULTS = {
    "sharpness": "blurred",
    "size": "small",
    "exposure": "badly lit",
    "squareness": "at a slant",
    "uncovered": "covered",
}


class PictureCard(QWidget):
    def __init__(self, side: Side) -> None:
        super().__init__()
        self.view, self.verdict = _PictureView(), QLabel()
        self.verdict.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.retake = QPushButton("Retake")
        self.retake.setToolTip(f"Drop this picture, and take the {side} ear again")
        heading = QHBoxLayout()
        heading.addWidget(QLabel(f"<b>{side.title()} ear</b>"))
        heading.addWidget(self.verdict, 1)
        heading.addWidget(self.retake)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(heading)
        column.addWidget(self.view, 1)

    def present(self, picture: EarPicture | None, *, is_saved: bool) -> None:
        self.retake.setEnabled(bool(picture))
        self.verdict.setText(_verdict(picture, is_saved) if picture else "")
        if picture is not self.view.picture:
            self.view.picture = picture
            self.view.update()


class _PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture: EarPicture | None = None
        self.setMinimumHeight(90)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if not self.picture:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Not taken yet")
                return
            image, ratio = self.picture.image, self.devicePixelRatioF()
            scale = min(self.height() / image.shape[0], self.width() / image.shape[1])
            height, width = (round(scale * side) for side in image.shape[:2])
            fitted = np.empty((round(height * ratio), round(width * ratio), 3), np.uint8)
            Octaves(image).resize_into(fitted)
            corner = QPoint((self.width() - width) // 2, (self.height() - height) // 2)
            draw_picture(painter, corner, fitted, ratio)


def _verdict(picture: EarPicture, is_saved: bool) -> str:
    ear = picture.ear
    assert ear.quality_parts
    parts = ear.quality_parts._asdict()
    word = "good" if is_good(ear) else _FAULTS[min(parts, key=parts.__getitem__)]
    return f"{ear.quality:.2f}, {'saved' if is_saved else word}"
