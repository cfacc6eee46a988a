"""The video view, with boxes that the mouse can pick, adjust and draw."""

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from eartrack.core.results import Ear
from eartrack.gui.preferences import Preferences
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.video_view import VideoView

_GRIP = 5
_LEAST_DRAG = 3
Edges = tuple[bool, bool, bool, bool]
"""Which of left, top, right and bottom follow the mouse."""
_CURSORS = {
    (True, True, True, True): Qt.CursorShape.SizeAllCursor,
    (True, True, False, False): Qt.CursorShape.SizeFDiagCursor,
    (False, False, True, True): Qt.CursorShape.SizeFDiagCursor,
    (False, True, True, False): Qt.CursorShape.SizeBDiagCursor,
    (True, False, False, True): Qt.CursorShape.SizeBDiagCursor,
    (True, False, False, False): Qt.CursorShape.SizeHorCursor,
    (False, False, True, False): Qt.CursorShape.SizeHorCursor,
}


class BoxEditor(VideoView):
    grabbed = Signal()
    """The mouse has taken hold, so the frame should stay."""
    placed = Signal(object, object)
    """With the ear that was dragged, or None for a new one, and its box."""

    def __init__(self, state: ReplayState, preferences: Preferences) -> None:
        super().__init__(preferences)
        self._state = state
        state.selection_changed.connect(self.update)
        self.editable = False
        self.drawing = False
        self._grip: tuple[Ear | None, Edges, QPointF, QRectF] | None = None
        self._dragged: QRectF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.shown or event.button() != Qt.MouseButton.LeftButton:
            return
        at = event.position()
        if self.drawing:
            self._grip = None, (False, False, True, True), at, QRectF(at, at)
        else:
            ear, edges = self._hit(at) or (None, None)
            self._state.select([ear.track_id] if ear and ear.track_id else [])
            if ear and edges and self.editable:
                self._grip = ear, edges, at, self.to_widget(ear.box)
        if self._grip:
            self.grabbed.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip:
            _, (left, top, right, bottom), start, rectangle = self._grip
            moved = event.position() - start
            if self._dragged is not None or moved.manhattanLength() >= _LEAST_DRAG:
                x, y = moved.x(), moved.y()
                self._dragged = rectangle.adjusted(x * left, y * top, x * right, y * bottom)
                self.update()
        elif self.drawing:
            self.setCursor(Qt.CursorShape.CrossCursor)
        elif self.editable and (hit := self._hit(event.position())):
            self.setCursor(_CURSORS.get(hit[1], Qt.CursorShape.SizeVerCursor))
        else:
            self.unsetCursor()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        grip, dragged, self._grip, self._dragged = self._grip, self._dragged, None, None
        if grip and dragged is not None and self.shown:
            box = self.to_source(dragged)
            if min(box.width, box.height) >= 1:
                self.placed.emit(grip[0], box)
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        assert self.shown
        if self._dragged is not None:
            painter.setPen(QPen(QColor("white"), 1.5, Qt.PenStyle.DashLine))
            painter.drawRect(self._dragged.normalized())
            return
        painter.setPen(QColor("black"))
        painter.setBrush(QColor("white"))
        selected = (ear for ear in self.shown.ears if ear.track_id in self._state.selection)
        for area in (self.to_widget(ear.box) for ear in selected):
            for corner in (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()):
                painter.drawRect(QRectF(corner, corner) + QMarginsF(3, 3, 3, 3))

    def _hit(self, at: QPointF) -> tuple[Ear, Edges] | None:
        for ear in sorted(self.shown.ears if self.shown else (), key=lambda ear: ear.box.area):
            area = self.to_widget(ear.box)
            if (area + QMarginsF(_GRIP, _GRIP, _GRIP, _GRIP)).contains(at):
                # Even a narrow box keeps a middle to move it by.
                grip = min(_GRIP, area.width() / 4, area.height() / 4)
                left, right = at.x() < area.left() + grip, at.x() > area.right() - grip
                top, bottom = at.y() < area.top() + grip, at.y() > area.bottom() - grip
                edges = left, top, right, bottom
                return ear, edges if any(edges) else (True, True, True, True)
        return None
