"""Choosing a camera, or typing a stream's address."""

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from eartrack.core.urls import is_url
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.task import Task
from eartrack.sources.camera import CameraMode, list_cameras

_SIZES = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
_RATES = (15, 25, 30, 60)


class CameraDialog(QDialog):
    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        super().__init__(parent)
        self.setWindowTitle("Camera or stream")
        self._preferences = preferences
        self.camera = QComboBox(placeholderText="Looking for cameras…")
        self.resolution, self.rate = QComboBox(), QComboBox()
        for choice in (self.resolution, self.rate):
            choice.setToolTip("The camera gives the nearest that it has; the status bar says which")
        self.resolution.addItems([f"{width} × {height}" for width, height in _SIZES])
        self.rate.addItems([f"{rate} frames/s" for rate in _RATES])
        self.url = QLineEdit(placeholderText="rtsp://… or http://…", clearButtonEnabled=True)
        self.url.setToolTip("The address is not remembered, and its password is never stored")
        self.url.setMinimumWidth(320)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        again: QPushButton = buttons.addButton("Look again", QDialogButtonBox.ButtonRole.ResetRole)

        form = QFormLayout(self)
        form.addRow("Camera", self.camera)
        form.addRow("Resolution", self.resolution)
        form.addRow("Rate", self.rate)
        form.addRow("Or a stream", self.url)
        form.addRow(buttons)
        self.start.setDefault(True)

        self.search = Task(self)
        self.search.yielded.connect(self._list)
        again.clicked.connect(self._look)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.url.textChanged.connect(self._refresh)

    def ask(self) -> None:
        remembered = self._preferences.remembered
        width, height = remembered.camera_size
        self.resolution.setCurrentText(f"{width} × {height}")
        self.rate.setCurrentText(f"{remembered.camera_rate:g} frames/s")
        self._refresh()
        self._look()
        self.open()

    def choice(self) -> CameraMode | str:
        if url := self.url.text().strip():
            return url
        size, rate = _SIZES[self.resolution.currentIndex()], _RATES[self.rate.currentIndex()]
        self._preferences.change(
            camera=self.camera.currentData(), camera_size=size, camera_rate=rate
        )
        return CameraMode(self.camera.currentData(), size, rate)

    def _look(self) -> None:
        self.search.start(lambda: [list_cameras()])

    def _list(self, found: list[dict[int, str]]) -> None:
        self.camera.clear()
        self.camera.setPlaceholderText("No camera is connected")
        for number, name in found[0].items():
            self.camera.addItem(f"{name} ({number})", number)
        self.camera.setCurrentIndex(
            max(self.camera.findData(self._preferences.remembered.camera), 0)
        )
        self._refresh()

    def _refresh(self) -> None:
        url, has_camera = self.url.text().strip(), self.camera.count() > 0
        for choice in (self.camera, self.resolution, self.rate):
            choice.setEnabled(has_camera and not url)
        self.start.setEnabled(is_url(url) if url else has_camera)
