"""Using the window as a person would."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

PATIENCE_MS = 60_000


def until(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


def press(window, keys):
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    QTest.keySequence(window, QKeySequence(keys))


def answer(*replies):
    """Give each of the next dialogs, when it opens, to one of these functions."""

    def look():
        if dialog := QApplication.activeModalWidget():
            answer(*replies[1:])
            replies[0](dialog)
        else:
            QTimer.singleShot(10, look)

    if replies:
        QTimer.singleShot(10, look)


def choosing(path):
    def choose(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    return choose


def clicking(button):
    return lambda box: box.button(button).click()
