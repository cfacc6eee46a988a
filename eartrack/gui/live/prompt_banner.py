"""What the person in front of the camera should do, large enough to read from there."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from eartrack.runs.prompts import Prompt

_ASKING, _FINISHED, _WAITING = "#1f5f96", "#1a7f37", "#49525c"
_COLOURS = {
    **dict.fromkeys((Prompt.DONE, Prompt.SAVED), _FINISHED),
    **dict.fromkeys((Prompt.NO_PICTURE, Prompt.COME_INTO_VIEW, Prompt.NEXT_PERSON), _WAITING),
    Prompt.SOMEONE_ELSE: "#8a5a00",
}
# The person faces the screen, so its right is their right, mirrored or not.
_WITH_ARROW = {Prompt.TURN_LEFT: "←  {}", Prompt.TURN_RIGHT: "{}  →"}
_WIDTH_IN_EMS = 24
"""Enough for the longest prompt."""


class PromptBanner(QLabel):
    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        self.prompt: Prompt | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        font = self.font()
        font.setPixelSize(max(self.width() // _WIDTH_IN_EMS, 12))
        self.setFont(font)
        self.setFixedHeight(round(1.8 * font.pixelSize()))

    def present(self, prompt: Prompt) -> None:
        if prompt is not self.prompt:
            self.prompt = prompt
            self.setText(_WITH_ARROW.get(prompt, "{}").format(prompt.value))
            colour = _COLOURS.get(prompt, _ASKING)
            self.setStyleSheet(f"background: {colour}; color: white")
