"""A place in a form that says why what was typed can't be used."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel


class ProblemLabel(QLabel):
    def __init__(self) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        # Its room is kept while it is empty, so that the form doesn't jump as someone types.
        self.setFixedHeight(3 * self.fontMetrics().lineSpacing())

    def tell(self, problem: str | None) -> None:
        is_dark = self.palette().window().color().lightness() < 128
        self.setStyleSheet(f"color: {'#ff9a9a' if is_dark else '#a3262c'}")
        self.setText(problem or "")
