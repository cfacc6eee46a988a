"""The strip above a live picture, with its source's number, name and state."""

from enum import Enum
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QToolButton, QWidget

from eartrack.gui.live.named_source import NamedSource
from eartrack.gui.widgets.actions import make_action

_MARGIN = 10
_DOT = 4


class State(Enum):
    """Its words and its colour."""

    CONNECTING = "Connecting", "#8b949e"
    LIVE = "Live", "#2da44e"
    RECORDING = "Recording", "#d9363e"
    LOST = "No picture", "#e69f00"
    ENDED = "Stopped", "#e69f00"
    LOCKED = "Needs its address", "#e69f00"


class _Content(NamedTuple):
    title: str = ""
    state: State = State.CONNECTING
    detail: str = ""
    is_selected: bool = False


class TileHeader(QWidget):
    rename_wanted = Signal()
    change_wanted = Signal()
    removal_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.content = _Content()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 1, 2, 3)
        row.setSpacing(0)
        row.addStretch()
        self.guiding = QCheckBox("Use")
        self.guiding.setChecked(True)
        self.guiding.setToolTip("Take ears from this source. Untick one that sees other people")
        self.guiding.hide()
        row.addWidget(self.guiding)
        self.buttons = {}
        for icon, text, signal in (
            ("rename", "Rename this source", self.rename_wanted),
            ("camera", "Change its camera or address", self.change_wanted),
            ("close", "Close this source", self.removal_wanted),
        ):
            button = self.buttons[icon] = QToolButton(autoRaise=True)
            button.setDefaultAction(make_action(self, text, text, signal.emit, icon=icon))
            row.addWidget(button)

    def present(self, source: NamedSource, state: State, detail: str, *, is_selected: bool) -> None:
        content = _Content(f"{source.number}   {source.name}", state, detail, is_selected)
        if content != self.content:
            self.content = content
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.rename_wanted.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        title, state, detail, is_selected = self.content
        (words, colour), palette = state.value, self.palette()
        middle = Qt.AlignmentFlag.AlignVCenter
        first = self.guiding if self.guiding.isVisible() else self.buttons["rename"]
        room = QRect(_MARGIN, 0, first.x() - 2 * _MARGIN, self.height() - 2)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.base())
            if is_selected:
                painter.fillRect(0, self.height() - 3, self.width(), 3, palette.accent())
            plain, bold = self.font(), self.font()
            bold.setBold(True)
            spare = room.width() - self.fontMetrics().horizontalAdvance(words) - 3 * _MARGIN
            painter.setFont(bold)
            title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, spare)
            painter.drawText(room, middle, title)
            room.setLeft(room.left() + painter.fontMetrics().horizontalAdvance(title) + 3 * _MARGIN)

            painter.setFont(plain)
            painter.setPen(palette.placeholderText().color())
            both = f"{words}  ·  {detail}"
            fits = detail and self.fontMetrics().horizontalAdvance(both) <= room.width()
            painter.drawText(room, middle, both if fits else words)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawEllipse(QPointF(room.left() - _MARGIN, room.height() / 2), _DOT, _DOT)
