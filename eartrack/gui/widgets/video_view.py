"""A frame with its overlay."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from eartrack.core.results import Box, Ear, FrameResult, Person
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.theme import draw_picture
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.overlay import View, draw_overlay
from eartrack.sources.base import Frame

_BACKDROP = QColor("#101317")


class Shown(NamedTuple):
    """A picture and its own ears, which only ever travel together."""

    frame: Frame
    ears: Sequence[Ear] = ()
    people: Sequence[Person] = ()
    past: Sequence[FrameResult] = ()
    badge: str = ""
    is_analysed: bool = True


class VideoView(QWidget):
    changed = Signal()
    painted = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.shown: Shown | None = None
        self.message = ""
        self._preferences = preferences
        self.setMinimumSize(320, 180)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        preferences.changed.connect(self.update)

    def present(self, content: Shown | str) -> None:
        """Show a frame; or a message in place of any."""
        self.shown, self.message = (None, content) if isinstance(content, str) else (content, "")
        self.changed.emit()
        self.update()

    def to_widget(self, box: Box) -> QRectF:
        area, view = self._layout()
        return QRectF(*view.place(box, area.width())).translated(area.topLeft())

    def to_source(self, rectangle: QRectF) -> Box:
        area, view = self._layout()
        inside = rectangle.normalized().intersected(area).translated(-area.topLeft())
        shown = Box(inside.x(), inside.y(), inside.width(), inside.height())
        unmirrored = View(1, view.mirror).place(shown, area.width())
        return Box(*(term / view.scale for term in unmirrored))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), _BACKDROP)
            painter.setPen(QColor("#e6e9ed"))
            if not self.shown:
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(40, 0, -40, 0), centred, self.message)
                return
            self._paint_frame(painter, self.shown)
            self.paint_over(painter)
        self.painted.emit()

    def paint_over(self, painter: QPainter) -> None:
        """For a subclass's own marks."""

    def _paint_frame(self, painter: QPainter, shown: Shown) -> None:
        area, view = self._layout()
        ratio = self.devicePixelRatioF()
        # Drawn at the screen's own resolution, so that lines and text are sharp at any size.
        size = max(round(area.height() * ratio), 1), max(round(area.width() * ratio), 1)
        image = np.empty((*size, 3), np.uint8)
        Octaves(shown.frame.image).resize_into(image)
        if view.mirror:
            cv2.flip(image, 1, image)
        remembered = self._preferences.remembered
        trails = shown.past if remembered.trails else ()
        sharp = View(view.scale * ratio, view.mirror, 11 * ratio)
        draw_overlay(image, shown.ears, shown.people, sharp, trails, landmarks=remembered.landmarks)
        draw_picture(painter, area.topLeft().toPoint(), image, ratio)
        if shown.badge:
            plate = QRectF(painter.fontMetrics().boundingRect(shown.badge).adjusted(-9, -4, 9, 4))
            plate.moveTopLeft(area.topLeft() + QPointF(10, 10))
            painter.fillRect(plate, QColor(16, 19, 23, 210))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, shown.badge)

    def _layout(self) -> tuple[QRectF, View]:
        assert self.shown
        height, width = self.shown.frame.image.shape[:2]
        scale = min(self.width() / width, self.height() / height)
        area = QRectF(0, 0, width * scale, height * scale)
        area.moveTo((self.width() - area.width()) // 2, (self.height() - area.height()) // 2)
        return area, View(scale, self._preferences.remembered.mirror_preview)
