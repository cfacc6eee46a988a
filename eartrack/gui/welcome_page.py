"""The empty window, which says what to do."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QPalette
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from eartrack.gui.widgets.theme import app_icon


class WelcomePage(QWidget):
    def __init__(self, choices: Sequence[QAction]) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(app_icon().pixmap(96, 96))
        title = QLabel("<h1>Find and follow ears</h1>")
        advice = QLabel("Watch a camera live, or open a recording. You can also drop a video here.")
        promise = QLabel("eartrack identifies nobody, and sends nothing unless you ask.")
        promise.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        buttons = QHBoxLayout()
        buttons.addStretch()
        for action in choices:
            button = QPushButton(action.text().replace("&", ""))
            button.setToolTip(action.toolTip())
            button.setMinimumSize(170, 40)
            button.clicked.connect(action.trigger)
            action.enabledChanged.connect(button.setVisible)
            buttons.addWidget(button)
        buttons.addStretch()

        column = QVBoxLayout(self)
        column.setSpacing(16)
        column.addStretch(2)
        for line in (icon, title, advice):
            column.addWidget(line, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addLayout(buttons)
        column.addStretch(3)
        column.addWidget(promise, alignment=Qt.AlignmentFlag.AlignHCenter)
