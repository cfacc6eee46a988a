import pytest
from PySide6.QtCore import QSettings

from eartrack.gui.app import make_window


@pytest.fixture
def store(tmp_path):
    return QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)


@pytest.fixture
def window(qtbot, store, tmp_path):
    window = make_window(store)
    window.preferences.change(recordings=str(tmp_path / "recordings"))
    window.activateWindow()
    qtbot.waitActive(window).__enter__()
    yield window
    window.shut_down()
    window.hide()
    window.deleteLater()
