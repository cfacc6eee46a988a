"""The controls for detection and tracking."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QLabel,
    QPushButton,
    QSlider,
    QSpinBox,
    QWidget,
)

from eartrack.core.settings import SMALLEST_MIN_EAR, Settings
from eartrack.gui.preferences import Preferences

_AUTOMATIC = SMALLEST_MIN_EAR - 1


class SettingsPanel(QWidget):
    def __init__(self, preferences: Preferences, model_threshold: float) -> None:
        super().__init__()
        self._preferences = preferences
        self._model_threshold = model_threshold
        change = preferences.change

        self.threshold = QSlider(Qt.Orientation.Horizontal)
        self.threshold.setRange(1, 99)
        self.threshold.setToolTip("Raise it for fewer false ears; lower it for fewer missed ones")
        self.threshold.valueChanged.connect(lambda value: change(threshold=value / 100))
        self.smoothing = QSlider(Qt.Orientation.Horizontal)
        self.smoothing.setRange(0, 100)
        self.smoothing.setToolTip("Raise it for steadier boxes; lower it to follow quick moves")
        self.smoothing.valueChanged.connect(lambda value: change(smoothing=value / 100))
        self.min_ear = _EarSize(minimum=_AUTOMATIC, maximum=10_000, suffix=" px")
        self.min_ear.setSpecialValueText("Automatic")
        self.min_ear.setKeyboardTracking(False)
        self.min_ear.setToolTip(
            "Smaller takes longer. Automatic is 24 px, or 3% of the shorter side"
        )
        self.min_ear.valueChanged.connect(
            lambda px: change(min_ear=px if px > _AUTOMATIC else None)
        )
        self.masks = QCheckBox("Outline ears")
        self.masks.setToolTip("Find each ear's pixels, its area and its tilt")
        self.masks.toggled.connect(lambda on: change(masks=on))
        self.mirrored = QCheckBox("Source is mirrored")
        self.mirrored.setToolTip("The video itself is a mirror image, so swap the reported sides")
        self.mirrored.toggled.connect(lambda on: change(mirrored=on))
        self.reset = QPushButton("Defaults")
        self.reset.setToolTip("Go back to the default settings")
        self.reset.clicked.connect(self._reset)
        self._readings = {self.threshold: QLabel(), self.smoothing: QLabel()}

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for row, (name, slider) in enumerate(
            (("Threshold", self.threshold), ("Smoothing", self.smoothing))
        ):
            grid.addWidget(QLabel(name), row, 0)
            grid.addWidget(slider, row, 1)
            grid.addWidget(self._readings[slider], row, 2)
        grid.addWidget(QLabel("Smallest ear"), 2, 0)
        grid.addWidget(self.min_ear, 2, 1, 1, 2)
        grid.addWidget(self.mirrored, 3, 0, 1, 3)
        grid.addWidget(self.masks, 4, 0, 1, 2)
        grid.addWidget(self.reset, 4, 1, 1, 2, Qt.AlignmentFlag.AlignRight)
        preferences.changed.connect(self._refresh)
        self._refresh()

    def name_source(self, number: int | None) -> None:
        """Say which source's box "Source is mirrored" is, where there are several."""
        self.mirrored.setText(f"Source {number} is mirrored" if number else "Source is mirrored")

    def _reset(self) -> None:
        names = ("threshold", "min_ear", "smoothing", "masks", "mirrored")
        self._preferences.change(**{name: getattr(Settings(), name) for name in names})

    def _refresh(self) -> None:
        settings = self._preferences.settings
        threshold = self._model_threshold if settings.threshold is None else settings.threshold
        for slider, value in ((self.threshold, threshold), (self.smoothing, settings.smoothing)):
            with QSignalBlocker(slider):
                slider.setValue(round(100 * value))
            self._readings[slider].setText(f"{value:.2f}")
        with QSignalBlocker(self.min_ear):
            self.min_ear.setValue(round(settings.min_ear or _AUTOMATIC))
        for box, checked in ((self.masks, settings.masks), (self.mirrored, settings.mirrored)):
            with QSignalBlocker(box):
                box.setChecked(checked)


class _EarSize(QSpinBox):
    def stepBy(self, steps: int) -> None:
        """The first step up from Automatic goes to the usual size, not to the slowest."""
        if self.value() == _AUTOMATIC and steps > 0:
            self.setValue(24)
        else:
            super().stepBy(steps)
