"""A strip for news and errors, which blocks nothing."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QToolButton

_NEWS_MS = 8000


class NoticeBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = QToolButton(autoRaise=True)
        dismiss.setText("Dismiss")
        dismiss.clicked.connect(self.hide)
        self._timer = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._timer.timeout.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 3, 4, 3)
        row.addWidget(self.label, 1)
        row.addWidget(dismiss)
        self.hide()

    def tell(self, news: str | Exception, *, stays: bool = False) -> None:
        """News fades by itself, unless it `stays`; an error always stays until it is dismissed."""
        failed = isinstance(news, Exception)
        self.setStyleSheet(
            f"* {{ background: {'#a3262c' if failed else '#1f5f96'}; color: white }}"
        )
        self.label.setText(str(news))
        self.show()
        if failed or stays:
            self._timer.stop()
        else:
            self._timer.start()
