"""A zoomed view of each tracked ear, held still by its smoothed box."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from eartrack.core.results import Ear
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.ear_places import EarPlaces, Place
from eartrack.gui.widgets.theme import draw_picture, ear_colour
from eartrack.gui.widgets.video_view import Shown
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.overlay import label
from eartrack.imaging.views import SparingOctaves

_GAP = 4
_CAPTION = 18
_CONTEXT = 1.35
_EAR_ASPECT = 0.65
_CENTRED = Qt.AlignmentFlag.AlignCenter


class EarPanel(QWidget):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self._shown: Shown | None = None
        self._keeper = EarPlaces()
        self._places: list[Place] = []
        self._title = ""
        self.setMinimumHeight(60)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setToolTip("Each tracked ear, zoomed and held still")

    def set_title(self, title: str) -> None:
        """Its source's name, where there are several."""
        self._title = title
        self.update()

    def present(self, shown: Shown | None) -> None:
        before = self._places, self.message
        self._shown, self._places = shown, []
        if not shown:
            self._keeper = EarPlaces()
        elif shown.is_analysed:
            self._places = self._keeper.update(shown.ears, shown.people, shown.frame.time_s)
        if (shown and shown.ears) or before != (self._places, self.message):
            self.update()

    @property
    def message(self) -> str:
        """What stands in place of ears, when there are none to show."""
        if not self._shown:
            return "No picture"
        return "No ears in view" if self._shown.is_analysed else "This frame was not analysed"

    def cells(self) -> list[tuple[QRect, Place]]:
        """They fill the panel, in the number of columns that shows an ear largest."""
        room, count = self._room().adjusted(0, 0, _GAP, _GAP), len(self._places)

        def ear_height(columns: int) -> float:
            height = room.height() / math.ceil(count / columns) - _CAPTION
            return min(height, room.width() / columns / _EAR_ASPECT)

        if not count:
            return []
        columns = max([1, *range(2, count + 1, 2)], key=ear_height)
        rows = math.ceil(count / columns)
        swap = self._preferences.remembered.mirror_preview and columns > 1
        cells = []
        for position, place in enumerate(self._places):
            row, column = divmod(position ^ swap, columns)
            in_row = min(columns, count - row * columns)
            left, right = (room.width() * edge // in_row for edge in (column, column + 1))
            top, bottom = (room.top() + room.height() * edge // rows for edge in (row, row + 1))
            cells.append((QRect(left, top, right - left - _GAP, bottom - top - _GAP), place))
        return cells

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().window())
            if self._title:
                elided = Qt.TextElideMode.ElideRight
                title = self.fontMetrics().elidedText(self._title, elided, self.width())
                painter.drawText(
                    QRect(0, 0, self.width(), _CAPTION), Qt.AlignmentFlag.AlignLeft, title
                )
            if not (self._shown and self._places):
                self._paint_vacancy(painter, self._room(), self.message)
                return
            picture = SparingOctaves(self._shown.frame.image)
            for cell, (side, person_id, ear) in self.cells():
                if ear:
                    self._paint_ear(painter, cell, picture, ear)
                else:
                    whose = f"P{person_id} {side[0].upper()}" if person_id else side.title()
                    self._paint_vacancy(painter, cell, f"{whose}\nnot in view")

    def _room(self) -> QRect:
        return self.rect().adjusted(0, _CAPTION if self._title else 0, 0, 0)

    def _paint_vacancy(self, painter: QPainter, cell: QRect, text: str) -> None:
        painter.fillRect(cell, self.palette().base())
        painter.setPen(self.palette().placeholderText().color())
        painter.drawText(cell, _CENTRED, text if cell.width() > 84 else text.partition("\n")[0])

    def _paint_ear(self, painter: QPainter, cell: QRect, picture: Octaves, ear: Ear) -> None:
        width, height = max(cell.width(), 4), max(cell.height() - _CAPTION, 4)
        ratio = self.devicePixelRatioF()
        across = -1 if self._preferences.remembered.mirror_preview else 1
        zoomed = np.empty((round(height * ratio), round(width * ratio), 3), np.uint8)
        step = _CONTEXT * max(ear.box.height / height, ear.box.width / width) / ratio
        picture.warp(zoomed, ear.box.centre, (across * step, 0, 0, step))
        draw_picture(painter, cell.topLeft(), zoomed, ratio)
        caption = QRect(cell.left(), cell.top() + height, width, _CAPTION)
        painter.fillRect(caption, ear_colour(ear.person_id, ear.side))
        painter.setPen(QColor("#101010"))
        painter.drawText(caption, _CENTRED, label(ear if width > 84 else replace(ear, score=None)))
