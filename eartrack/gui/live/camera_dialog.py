"""Choosing a camera, or typing a stream's address."""

from collections.abc import Sequence

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from eartrack.gui.live.named_source import (
    LONGEST_NAME,
    LiveAddress,
    NamedSource,
    address_problem,
    name_problem,
    usual_name,
)
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.problem_label import ProblemLabel
from eartrack.gui.widgets.task import Task
from eartrack.sources.camera import CameraMode, list_cameras

_SIZES = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
_RATES = (15, 25, 30, 60)


class CameraDialog(QDialog):
    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self._others: Sequence[NamedSource] = ()
        self._preferred = 0
        self.name = QLineEdit(maxLength=LONGEST_NAME)
        self.name.setToolTip("Shown above its picture, and put in the names of its files")
        self.problem = ProblemLabel()
        self.camera = QComboBox(placeholderText="Looking for cameras…")
        self.resolution, self.rate = QComboBox(), QComboBox()
        for choice in (self.resolution, self.rate):
            choice.setToolTip("The camera gives the nearest that it has; the status bar says which")
        self.resolution.addItems([f"{width} × {height}" for width, height in _SIZES])
        self.rate.addItems([f"{rate} frames/s" for rate in _RATES])
        self.url = QLineEdit(placeholderText="rtsp://… or http://…", clearButtonEnabled=True)
        self.url.setToolTip("A password or key in the address is never stored")
        self.url.setMinimumWidth(360)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        again: QPushButton = buttons.addButton("Look again", QDialogButtonBox.ButtonRole.ResetRole)

        form = QFormLayout(self)
        form.addRow("Camera", self.camera)
        form.addRow("Resolution", self.resolution)
        form.addRow("Rate", self.rate)
        form.addRow("Or a stream", self.url)
        form.addRow("Name", self.name)
        form.addRow(self.problem)
        form.addRow(buttons)
        self.start.setDefault(True)

        self.search = Task(self)
        self.search.yielded.connect(self._list)
        again.clicked.connect(self._look)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for edited in (
            self.url.textChanged,
            self.name.textChanged,
            self.camera.currentIndexChanged,
        ):
            edited.connect(self._refresh)

    def ask(self, others: Sequence[NamedSource], changing: NamedSource | None = None) -> None:
        """For a new source beside the `others`, or for one in place of `changing`."""
        self.setWindowTitle("Change source" if changing else "Add a camera or stream")
        remembered, address = self._preferences.remembered, changing.address if changing else None
        mode = CameraMode(remembered.camera, remembered.camera_size, remembered.camera_rate)
        mode = address if isinstance(address, CameraMode) else mode
        self._others, self._preferred = others, mode.number
        self.resolution.setCurrentText(f"{mode.size[0]} × {mode.size[1]}")
        self.rate.setCurrentText(f"{mode.rate:g} frames/s")
        self.name.setText(changing.name if changing else "")
        self.url.setText(address if isinstance(address, str) else "")
        self._choose_camera()
        self._look()
        self.url.setFocus()
        self.open()

    def choice(self) -> tuple[LiveAddress, str]:
        """With its name, which is empty if none was typed."""
        address = self._address()
        assert address
        if isinstance(address, CameraMode):
            self._preferences.change(
                camera=address.number, camera_size=address.size, camera_rate=address.rate
            )
        return address, self._name()

    def _name(self) -> str:
        return " ".join(self.name.text().split())

    def _address(self) -> LiveAddress | None:
        if url := self.url.text().strip():
            return url
        if self.camera.currentIndex() < 0:
            return None
        size, rate = _SIZES[self.resolution.currentIndex()], _RATES[self.rate.currentIndex()]
        return CameraMode(self.camera.currentData(), size, rate)

    def _look(self) -> None:
        self.search.start(lambda: [list_cameras()])

    def _list(self, found: list[dict[int, str]]) -> None:
        self.camera.clear()
        self.camera.setPlaceholderText("No camera is connected")
        for number, name in found[0].items():
            self.camera.addItem(f"{name} ({number})", number)
        self._choose_camera()

    def _choose_camera(self) -> None:
        """The preferred one, or else the first that is not open yet."""

        def drawbacks(index: int) -> tuple[bool, bool]:
            mode = CameraMode(self.camera.itemData(index))
            return any(other.is_at(mode) for other in self._others), mode.number != self._preferred

        self.camera.setCurrentIndex(min(range(self.camera.count()), key=drawbacks, default=-1))
        self._refresh()

    def _refresh(self) -> None:
        address, others = self._address(), self._others
        for choice in (self.camera, self.resolution, self.rate):
            choice.setEnabled(isinstance(address, CameraMode))
        problem = address_problem(address, others) if address else None
        is_usable = address and not problem
        self.name.setPlaceholderText(usual_name(address, others) if address and is_usable else "")
        self.problem.tell(problem or name_problem(self._name(), others))
        self.start.setEnabled(bool(address) and not self.problem.text())
