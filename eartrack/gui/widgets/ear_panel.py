"""A zoomed view of each tracked ear, held still by its smoothed box."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.theme import as_qimage, ear_colour
from eartrack.gui.widgets.video_view import Shown
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.overlay import label

_GAP = 6
_CAPTION = 18
_CONTEXT = 1.35


class EarPanel(QWidget):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self._shown: Shown | None = None
        self.setMinimumHeight(90)
        self.setToolTip("Each tracked ear, zoomed and held still")

    def present(self, shown: Shown | None) -> None:
        self._shown = shown
        self.update()

    @property
    def message(self) -> str:
        """What stands in place of ears, when there are none to show."""
        if not self._shown:
            return "No picture"
        return "No ears in view" if self._shown.is_analysed else "This frame was not analysed"

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not (self._shown and self._shown.ears):
                painter.fillRect(self.rect(), self.palette().base())
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.message)
                return
            ears = sorted(self._shown.ears, key=lambda ear: (ear.person_id or math.inf, ear.side))
            picture = Octaves(self._shown.frame.image)
            # Room for at least a pair, so that tiles don't jump when a head turns.
            columns, width, height = self._grid(max(len(ears), 2))
            ratio = self.devicePixelRatioF()
            across = -1 if self._preferences.remembered.mirror_preview else 1
            for position, ear in enumerate(ears):
                row, column = divmod(position, columns)
                tile = QRect(
                    column * (width + _GAP), row * (height + _CAPTION + _GAP), width, height
                )
                zoomed = np.empty((round(height * ratio), round(width * ratio), 3), np.uint8)
                step = _CONTEXT * max(ear.box.height / height, ear.box.width / width) / ratio
                picture.warp(zoomed, ear.box.centre, (across * step, 0, 0, step))
                painter.drawImage(tile.topLeft(), as_qimage(zoomed, ratio))
                caption = QRect(tile.left(), tile.top() + height, width, _CAPTION)
                painter.fillRect(caption, ear_colour(ear.person_id, ear.side))
                painter.setPen(QColor("#101010"))
                text = label(ear) if width > 84 else label(replace(ear, score=None))
                painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, text)

    def _grid(self, count: int) -> tuple[int, int, int]:
        """The number of columns that gives the largest tiles, and their width and height."""

        def tile(columns: int) -> tuple[int, int]:
            width = (self.width() + _GAP) // columns - _GAP
            height = (self.height() + _GAP) // math.ceil(count / columns) - _GAP - _CAPTION
            return max(width, 4), max(min(height, round(1.3 * width)), 4)

        columns = max(range(2, count + 1), key=lambda columns: tile(columns)[1])
        return columns, *tile(columns)
