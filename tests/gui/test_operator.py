import time
from datetime import datetime

import cv2
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from eartrack.analysis.analyser import Analyser
from eartrack.core.results import Side
from eartrack.gui.app import make_window
from eartrack.runs.live_session import STALE_S
from eartrack.sources.camera import CameraMode
from eartrack.sources.video import Video
from tests.gui.driving import PATIENCE_MS, answer, clicking, press, until
from tests.media import rows
from tests.servers import Http, serving


def ears(window):
    return sorted(window.shown.ears, key=lambda ear: ear.box.x) if window.shown else []


def sides(window):
    return [ear.side for ear in ears(window)]


@pytest.fixture
def watching(qtbot, window, camera):
    window.open(CameraMode(0))
    until(qtbot, lambda: len(ears(window)) == 2 and window.live.recording.action.isEnabled())
    return window


def test_picks_a_camera_by_name_and_sees_ears_and_statistics(qtbot, window, camera):
    assert window.pages.currentWidget() is window.welcome
    press(window, "Ctrl+K")
    dialog = window.camera_dialog
    until(qtbot, dialog.start.isEnabled)
    dialog.camera.setCurrentText("Door (2)")
    dialog.resolution.setCurrentText("640 × 480")
    dialog.rate.setCurrentText("15 frames/s")
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    until(
        qtbot,
        lambda: sides(window) == [Side.RIGHT, Side.LEFT] and "latency" in window.status.text(),
    )
    assert (camera.asked[cv2.CAP_PROP_FRAME_WIDTH], camera.asked[cv2.CAP_PROP_FPS]) == (640, 15)
    assert all(word in window.status.text() for word in ("320×240", "frames/s", "dropped"))
    assert window.windowTitle().startswith("Camera 2")
    press(window, "Ctrl+W")
    until(qtbot, lambda: not camera.is_open)


def test_settings_take_effect_while_it_runs(qtbot, watching):
    panel = watching.settings_panel
    panel.min_ear.setValue(200)
    until(qtbot, lambda: not ears(watching))
    panel.reset.click()
    until(qtbot, lambda: sides(watching) == [Side.RIGHT, Side.LEFT])
    panel.mirrored.click()
    until(qtbot, lambda: sides(watching) == [Side.LEFT, Side.RIGHT])
    panel.masks.click()
    until(qtbot, lambda: ears(watching) and all(ear.mask_area for ear in ears(watching)))
    panel.threshold.setValue(70)
    panel.smoothing.setValue(90)
    until(qtbot, lambda: watching.live.desk.selected.session.run.pipeline.settings.smoothing == 0.9)
    assert watching.live.desk.selected.session.run.pipeline.settings.threshold == 0.7


def test_mirroring_the_preview_moves_boxes_on_screen_and_not_in_the_results(qtbot, watching):
    press(watching, "Ctrl+M")
    right, left = ears(watching)
    assert (right.side, left.side) == (Side.RIGHT, Side.LEFT)
    view = watching.live.desk.selected.view
    assert view.to_widget(right.box).x() > view.to_widget(left.box).x()
    assert view.to_source(view.to_widget(left.box)) == pytest.approx(left.box)


def test_full_screen_and_snapshots(qtbot, watching, tmp_path):
    press(watching, "F11")
    assert watching.isFullScreen() and not watching.menuBar().isVisible()
    press(watching, "Ctrl+P")
    until(qtbot, lambda: "Saved" in watching.notice.label.text())
    (snapshot,) = (tmp_path / "recordings").iterdir()
    assert cv2.imread(str(snapshot)).shape == (240, 320, 3)
    press(watching, "Esc")
    assert not watching.isFullScreen() and watching.menuBar().isVisible()


def test_a_recording_outlives_an_unplugged_camera_and_replays(qtbot, watching, camera, tmp_path):
    press(watching, "Ctrl+R")
    recorder = watching.live.desk.selected.session.recorder
    until(qtbot, lambda: recorder.seconds > 0.7)
    camera.plugged_in, openings = False, camera.openings
    until(qtbot, lambda: "unplugged" in watching.live.desk.selected.view.message)
    assert watching.shown is None
    qtbot.wait(1200)
    assert camera.openings - openings <= 3
    camera.plugged_in = True
    until(qtbot, lambda: len(ears(watching)) == 2)
    press(watching, "Ctrl+R")
    until(qtbot, lambda: "Recorded" in watching.notice.label.text())

    found = rows(recorder.csv)
    with Video(recorder.video) as video:
        frames = [(frame.index, frame.time_s) for frame in video.frames()]
    assert frames == list(dict.fromkeys((int(row["frame"]), float(row["time_s"])) for row in found))
    first, last = (datetime.fromisoformat(row["wall_time"]) for row in (found[0], found[-1]))
    assert (last - first).total_seconds() == pytest.approx(frames[-1][1], abs=0.1)
    assert frames[-1][1] > 2

    watching.menus.recent.aboutToShow.emit()
    watching.menus.recent.actions()[0].trigger()
    until(qtbot, lambda: watching.replay.view.shown)
    assert watching.replay.review.csv == recorder.csv and not watching.replay.analysis.running


def test_closing_the_window_finishes_the_recording(qtbot, watching):
    press(watching, "Ctrl+R")
    recorder = watching.live.desk.selected.session.recorder
    until(qtbot, lambda: recorder.seconds > 0.2)
    watching.close()
    assert recorder.video.exists() and rows(recorder.csv)


def test_a_missing_camera_is_named_and_picked_up_when_it_comes(qtbot, window, camera):
    camera.plugged_in = False
    window.open(CameraMode(97))
    until(qtbot, lambda: "not connected" in window.live.desk.selected.view.message)
    assert not window.live.recording.action.isEnabled()
    camera.plugged_in = True
    until(qtbot, lambda: ears(window))


def test_a_typed_stream_plays_and_its_password_is_kept_nowhere(
    qtbot, window, store, pictures, tmp_path
):
    with serving(Http, pictures * 20) as server:
        press(window, "Ctrl+K")
        qtbot.keyClicks(window.camera_dialog.url, server.url)
        window.camera_dialog.start.click()
        until(qtbot, lambda: ears(window))
        title = window.windowTitle()
        window.close()
    assert "127.0.0.1" in title and "hunter2" not in title + (tmp_path / "settings.ini").read_text()


def test_choices_are_remembered_except_that_the_source_is_mirrored(qtbot, window, store):
    window.settings_panel.threshold.setValue(61)
    window.settings_panel.mirrored.click()
    window.menus.trails.trigger()
    window.set_theme("dark")
    until(qtbot, lambda: window.preferences.remembered.theme == "dark")
    window.close()
    again = make_window(store)
    qtbot.addWidget(again)
    assert (again.preferences.settings.threshold, again.preferences.settings.mirrored) == (
        0.61,
        False,
    )
    assert again.menus.trails.isChecked() and again.palette().window().color().lightness() < 100


def test_opening_a_file_asks_before_it_ends_a_recording(qtbot, watching, clip):
    press(watching, "Ctrl+R")
    recorder = watching.live.desk.selected.session.recorder
    until(qtbot, lambda: recorder.seconds > 0.2)
    answer(clicking(QMessageBox.StandardButton.Cancel))
    with qtbot.waitSignal(watching.opener.opened, timeout=PATIENCE_MS):
        watching.open(clip)
    assert watching.live.desk.selected.session.recorder is recorder
    answer(clicking(QMessageBox.StandardButton.Yes))
    watching.open(clip)
    until(qtbot, lambda: watching.replay.review and recorder.is_done())
    assert recorder.video.exists()


def test_a_slow_analysis_keeps_the_picture_and_its_recording_replays_truly(
    qtbot, watching, monkeypatch
):
    watching.settings_panel.mirrored.click()
    until(qtbot, lambda: sides(watching) == [Side.LEFT, Side.RIGHT])
    on_screen = {str(ear.track_id) for ear in ears(watching)}
    update, pauses = Analyser.update, iter([0, 0, 0, STALE_S + 0.5])
    press(watching, "Ctrl+R")
    recorder = watching.live.desk.selected.session.recorder
    monkeypatch.setattr(Analyser, "update", lambda *a: time.sleep(next(pauses, 0)) or update(*a))
    while recorder.seconds < STALE_S + 1:
        qtbot.wait(50)
        assert watching.shown
    press(watching, "Ctrl+R")
    until(qtbot, recorder.is_done)
    found = rows(recorder.csv)
    assert on_screen <= {row["track_id"] for row in found} and "1" not in on_screen

    watching.open(recorder.video)
    until(qtbot, lambda: watching.replay.view.shown)
    skipped = next(int(row["frame"]) for row in found if row["state"] == "skipped")
    watching.replay.state.move_playhead(skipped)
    until(qtbot, lambda: watching.shown.frame.index == skipped)
    assert watching.ears.message == "This frame was not analysed"
    press(watching, "F5")
    until(qtbot, lambda: not watching.replay.analysis.running)
    assert all(result.wall_time for result in watching.replay.review.results.between(0, 999))
