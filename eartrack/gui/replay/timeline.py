"""A lane for each person's left and right ear, along the video's time."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import clock_text
from eartrack.gui.widgets.theme import ear_colour
from eartrack.imaging.overlay import name_of
from eartrack.review.lanes import Lane, lanes_of
from eartrack.review.review import Review

LANE = 20
RULER = 22
GUTTER = 58
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)


class Timeline(QAbstractScrollArea):
    def __init__(self, state: ReplayState) -> None:
        super().__init__()
        self._state = state
        self._selected: list[int] = []
        self.lanes: list[Lane] = []
        self._drawn: QPixmap | None = None
        """All but the playhead, which moves far more often."""
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Click to jump. Ctrl+wheel zooms, and Shift+wheel pans")
        state.results_changed.connect(self._list_tracks)
        state.selection_changed.connect(self._follow_selection)
        state.playhead_moved.connect(self.viewport().update)
        state.range_changed.connect(self._redraw)
        state.viewport_changed.connect(self._redraw)

    def _list_tracks(self) -> None:
        review = self._state.review
        self.lanes = lanes_of(review.results) if review else []
        self._follow_selection()

    def _follow_selection(self) -> None:
        newly = [number for number in self._state.selection if number not in self._selected]
        self._selected = self._state.selection
        self._redraw()
        if newly:
            bar = self.verticalScrollBar()
            lane = next(at for at, lane in enumerate(self.lanes) if newly[0] in lane.tracks)
            bar.setValue(min(max(bar.value(), lane + 1 - bar.pageStep()), lane))

    def x_of(self, time_s: float) -> float:
        start_s, length_s = self._state.viewport
        return GUTTER + (time_s - start_s) / length_s * self._width()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        lane = int(event.position().y() - RULER) // LANE + self.verticalScrollBar().value()
        self.mouseMoveEvent(event)
        review = self._state.review
        if review and event.position().y() >= RULER and lane < len(self.lanes):
            numbers = self.lanes[lane].track_near(self._state.playhead, review.results.tracks)
            if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self._state.select(numbers)
            elif numbers:
                self._state.toggle_selected(numbers[0])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.position().x() >= GUTTER:
            self._state.move_playhead_to(self._time_at(event.position().x()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        start_s, length_s = self._state.viewport
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            pivot_s, zoomed_s = (
                self._time_at(event.position().x()),
                max(length_s * 0.7**notches, 0.5),
            )
            self._state.look_at(pivot_s - (pivot_s - start_s) * zoomed_s / length_s, zoomed_s)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier or event.angleDelta().x():
            self._state.look_at(start_s - notches * length_s / 8, length_s)
        else:
            super().wheelEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._drawn is None:
            self._drawn = self._draw_lanes()
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._drawn)
            if (x := self.x_of(self._state.time_of(self._state.playhead))) >= GUTTER:
                painter.fillRect(QRectF(x - 1, 0, 2, self.height()), self.palette().text())

    def _redraw(self) -> None:
        bar, fitting = self.verticalScrollBar(), max((self.viewport().height() - RULER) // LANE, 1)
        bar.setRange(0, max(len(self.lanes) - fitting, 0))
        bar.setPageStep(fitting)
        self._drawn = None
        self.viewport().update()

    def _draw_lanes(self) -> QPixmap:
        ratio, palette = self.devicePixelRatioF(), self.palette()
        pixmap = QPixmap(self.viewport().size() * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(palette.base().color())
        if not (review := self._state.review):
            return pixmap
        start_s, length_s = self._state.viewport
        edges_s = np.linspace(start_s, start_s + length_s, self._width() + 1)
        # The frame that shows at each edge between pixels.
        edges = (review.all_times().searchsorted(edges_s, "right") - 1).clip(min=0)
        first = self.verticalScrollBar().value()
        with QPainter(pixmap) as painter:
            painter.setFont(self.font())
            for position, lane in enumerate(self.lanes[first : first + self.height() // LANE]):
                row = QRect(0, RULER + position * LANE, self.viewport().width(), LANE)
                painter.fillRect(row, palette.base() if position % 2 else palette.alternateBase())
                self._draw_lane(painter, row, lane, review, edges)
            self._draw_ruler(painter, review)
        return pixmap

    def _draw_lane(
        self, painter: QPainter, row: QRect, lane: Lane, review: Review, edges: NDArray[np.intp]
    ) -> None:
        """A bar where the ear shows, on a thin line where its person is in view."""
        palette, colour = self.palette(), ear_colour(lane.person_id, lane.side)
        if chosen := set(lane.tracks) & set(self._selected):
            painter.fillRect(QRect(0, row.top(), GUTTER - 4, LANE), palette.highlight())
        painter.setPen((palette.highlightedText() if chosen else palette.text()).color())
        name = name_of(lane.person_id, lane.side, min(lane.tracks, default=None))
        painter.drawText(row.adjusted(8, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)
        line = QRect(GUTTER, row.center().y(), self._width(), 2)
        painter.drawImage(line, _strip(lane.in_view, edges, colour))
        bar = QRect(GUTTER, row.top() + 4, self._width(), LANE - 8)
        for position, number in enumerate(lane.tracks):
            # The parts of a split track take turns in shade, or the split would not show.
            shade = colour.darker(100 + 35 * (position % 2))
            painter.drawImage(bar, _strip(review.results.tracks[number].frames, edges, shade))

    def _draw_ruler(self, painter: QPainter, review: Review) -> None:
        palette = self.palette()
        start_s, length_s = self._state.viewport
        painter.fillRect(QRect(0, 0, self.width(), RULER), palette.window())
        painter.setClipRect(QRect(GUTTER, 0, self._width(), self.height()))
        if analysed := review.results.frames:
            left, right = (
                self.x_of(self._state.time_of(frame)) for frame in (analysed.start, analysed.stop)
            )
            painter.fillRect(QRectF(left, RULER - 3, right - left, 2), palette.placeholderText())
        if (marked := self._state.frame_range) != analysed:
            left, right = (self.x_of(self._state.time_of(n)) for n in (marked.start, marked.stop))
            shade = palette.highlight().color()
            shade.setAlpha(70)
            painter.fillRect(QRectF(left, 0, max(right - left, 1), self.height()), shade)
        step_s = next((s for s in _TICKS_S if s / length_s * self._width() > 80), length_s)
        painter.setPen(palette.placeholderText().color())
        for tick in range(int(start_s // step_s), int((start_s + length_s) // step_s) + 1):
            x, text = self.x_of(tick * step_s), clock_text(tick * step_s)
            painter.drawLine(QPointF(x, 5), QPointF(x, RULER - 3))
            if x < self.viewport().width() - 50:
                painter.drawText(QPointF(x + 4, RULER - 7), text[:-1] if step_s < 1 else text[:-3])

    def _time_at(self, x: float) -> float:
        start_s, length_s = self._state.viewport
        return start_s + (x - GUTTER) / self._width() * length_s

    def _width(self) -> int:
        return max(self.viewport().width() - GUTTER - 6, 1)


def _strip(frames: NDArray[np.int64], edges: NDArray[np.intp], colour: QColor) -> QImage:
    """One pixel for each column: solid where these are all its frames, and fainter for gaps."""
    starts, stops = edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)
    share = (frames.searchsorted(stops) - frames.searchsorted(starts)) / (stops - starts)
    opacity = np.select([share == 1, share > 0], [255, 70 + 110 * share]).astype(np.uint32)
    pixels = opacity << 24 | np.uint32(colour.rgb() & 0xFFFFFF)
    return QImage(pixels.tobytes(), len(pixels), 1, QImage.Format.Format_ARGB32).copy()
