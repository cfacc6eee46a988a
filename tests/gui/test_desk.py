"""Several live sources in the window at once."""

import json
from datetime import datetime

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from eartrack.core.results import Box, Ear, Side
from eartrack.gui.app import make_window
from eartrack.gui.live.named_source import NamedSource, address_problem, usual_name
from eartrack.gui.live.tile_header import State
from eartrack.gui.widgets.ear_places import KEPT_S, EarPlaces
from eartrack.sources.camera import CameraMode
from eartrack.sources.video import Video
from tests.gui.driving import answer, clicking, press, until
from tests.media import rows
from tests.servers import Http, OscListener, serving


def state(tile):
    return tile.header.content.state


def shows_ears(tile):
    return tile.view.shown and len(tile.view.shown.ears) == 2


def typing(text):
    return lambda dialog: (dialog.setTextValue(text), dialog.accept())


@pytest.fixture
def rig(qtbot, window, second_camera):
    window.open(CameraMode(0), "Left")
    window.open(CameraMode(2), "Right / höger")
    tiles = window.live.desk.tiles
    until(qtbot, lambda: all(map(shows_ears, tiles)) and window.live.recording.action.isEnabled())
    return tiles


def test_two_cameras_record_on_one_clock_while_one_drops_out_and_a_third_joins(
    qtbot, window, rig, second_camera, tmp_path
):
    left, right = rig
    toolbar = window.menus.toolbar
    buttons = [toolbar.actionGeometry(action) for action in toolbar.actions()]
    press(window, "Ctrl+R")
    steady = left.session.recorder
    until(qtbot, lambda: right.session.recorder.seconds > 0.2 and state(right) is State.RECORDING)
    assert [toolbar.actionGeometry(action) for action in toolbar.actions()] == buttons

    second_camera.plugged_in = False
    until(qtbot, lambda: state(right) is State.LOST)
    lost_s = steady.seconds
    until(qtbot, lambda: steady.seconds > lost_s + 0.3 and state(left) is State.RECORDING)
    assert "unplugged" in right.view.message
    second_camera.plugged_in = True
    until(qtbot, lambda: shows_ears(right))
    window.open(CameraMode(1), "Door")
    door = window.live.desk.selected
    until(qtbot, lambda: door.session.recorder and door.session.recorder.seconds)
    answer(clicking(QMessageBox.StandardButton.Yes))
    door.header.buttons["close"].click()
    assert window.live.desk.tiles == [left, right] and left.session.recorder is steady
    press(window, "Ctrl+R")
    until(qtbot, lambda: "Recorded" in window.notice.label.text())

    times, origins = {}, []
    for name in ("Left", "Right-höger", "Door"):
        (file,) = (tmp_path / "recordings").glob(f"recording-*-{name}.mp4")
        found = rows(file.with_suffix(".csv"))
        with Video(file) as video:
            times[name] = [frame.time_s for frame in video.frames()]
        assert times[name] == list(dict.fromkeys(float(row["time_s"]) for row in found))
        last = datetime.fromisoformat(found[-1]["wall_time"])
        origins.append(last.timestamp() - times[name][-1])
    assert max(origins) - min(origins) < 0.2
    during_loss = {
        name: [t for t in own if lost_s < t < lost_s + 0.3] for name, own in times.items()
    }
    assert not during_loss["Right-höger"] and times["Right-höger"][-1] > lost_s + 0.3
    assert times["Door"][0] == 0 and times["Door"][1] > lost_s


def test_a_camera_that_never_came_and_a_folder_that_cannot_be_written_are_told(
    qtbot, window, rig, second_camera, tmp_path
):
    second_camera.plugged_in = False
    until(qtbot, lambda: state(rig[1]) is State.LOST)
    press(window, "Ctrl+R")
    until(qtbot, lambda: rig[0].session.recorder.seconds)
    press(window, "Ctrl+R")
    until(qtbot, lambda: "Right / höger gave no picture" in window.notice.label.text())
    assert "Recorded" in window.notice.label.text()

    (tmp_path / "file").touch()
    window.preferences.change(recordings=str(tmp_path / "file"))
    press(window, "Ctrl+R")
    assert "can't write" in window.notice.label.text() and not window.live.recording.is_recording


def test_each_source_has_its_own_mirroring_and_snapshots(qtbot, window, rig, pictures, tmp_path):
    def leftmost(tile):
        return shows_ears(tile) and min(tile.view.shown.ears, key=lambda ear: ear.box.x).side

    qtbot.mouseClick(rig[0].view, Qt.MouseButton.LeftButton)
    window.settings_panel.mirrored.click()
    until(qtbot, lambda: [leftmost(tile) for tile in rig] == [Side.LEFT, Side.RIGHT])
    press(window, "F6")
    assert not window.settings_panel.mirrored.isChecked() and rig[0].source.mirrored

    press(window, "Ctrl+Shift+P")
    until(qtbot, lambda: "Saved" in window.notice.label.text())
    for name in ("Left", "Right-höger"):
        (file,) = (tmp_path / "recordings").glob(f"snapshot-*-{name}.png")
        assert any((cv2.imread(str(file)) == picture).all() for picture in pictures)


def test_sources_come_back_at_the_next_start_less_their_secrets(
    qtbot, window, camera, store, pictures, tmp_path
):
    with serving(Http, pictures * 60) as server:
        for address in (CameraMode(2), CameraMode(0, (640, 480), 15), server.url):
            window.open(address)
        desk = window.live.desk
        desk.tiles[0].header.buttons["close"].click()
        answer(typing("Porch"))
        press(window, "F2")
        until(qtbot, lambda: server.plays)
        window.close()
        assert "hunter2" not in (tmp_path / "settings.ini").read_text()

        again = make_window(store)
        qtbot.addWidget(again)
        again.restore_desk()
        first, porch = again.live.desk.tiles
        assert first.source == NamedSource(2, "Camera 0", CameraMode(0, (640, 480), 15))
        assert (porch.source.name, state(porch), porch.session) == ("Porch", State.LOCKED, None)
        porch.remedy.click()
        dialog = again.camera_dialog
        assert "not stored" in dialog.problem.text() and not dialog.start.isEnabled()
        dialog.url.setText(server.url)
        dialog.start.click()
        until(qtbot, lambda: all(map(shows_ears, again.live.desk.tiles)))
        assert again.windowTitle().startswith("Camera 0, Porch")
        again.close()
    assert "hunter2" not in (tmp_path / "settings.ini").read_text()


def test_a_replay_or_a_source_named_for_one_run_does_not_cost_the_desk(qtbot, window, camera, clip):
    window.open(CameraMode(0), "Left")
    window.settings_panel.mirrored.click()
    window.open(clip)
    until(qtbot, lambda: window.replay.review and not camera.is_open)
    assert not window.preferences.settings.mirrored
    window.open(CameraMode(1), remember=False)
    assert [source.name for source in window.live.desk.sources] == ["Camera 1"]
    press(window, "Ctrl+W")
    press(window, "Ctrl+B")
    kept = [NamedSource(1, "Left", CameraMode(0), mirrored=True)]
    assert window.live.desk.sources == list(window.preferences.remembered.sources) == kept


def test_a_fifth_source_is_refused(window, camera):
    camera.plugged_in = False
    for number in range(90, 95):
        window.open(CameraMode(number))
    assert len(window.live.desk.tiles) == 4 and not window.menus.camera.isEnabled()
    assert "close one first" in window.notice.label.text()


def test_osc_goes_out_for_each_camera_only_while_it_is_asked_for(
    qtbot, window, rig, second_camera, store
):
    sending = window.live.sending
    with OscListener() as listener:
        assert not sending.indicator.isVisible() and not rig[0].session.osc
        press(window, "Ctrl+L")
        sending.dialog.address.setText("127.0.0.1")
        assert "HOST:PORT" in sending.dialog.problem.text() and not sending.dialog.send.isEnabled()
        sending.dialog.address.setText(listener.address)
        sending.dialog.send.click()
        until(qtbot, lambda: all("Sending OSC" in tile.view.shown.badge for tile in rig))
        assert sending.indicator.isVisible() and listener.address in sending.indicator.text()
        heard = set()

        def has_heard(*addresses):
            heard.update(address for address, *_ in listener.messages())
            return heard >= set(addresses)

        until(qtbot, lambda: has_heard("/eartrack/1/ear", "/eartrack/2/ear"))
        second_camera.plugged_in = False
        until(qtbot, lambda: has_heard("/eartrack/2/lost"))
        assert "/eartrack/1/lost" not in heard
        window.menus.button(sending.action).click()
        assert has_heard("/eartrack/1/lost")
        qtbot.wait(200)
        assert not listener.messages()
        assert not (sending.indicator.isVisible() or sending.action.isChecked())
        assert not any(tile.session.osc for tile in rig)
    assert json.loads(store.value("remembered"))["osc_listener"] == listener.address


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("192.168.1.20/live", "starts with its protocol"),
        ("htp://cam.local", "Unknown protocol"),
        ("file:///a.mp4", "is a file"),
        ("rtsp://", "host name"),
        ("rtsp://cam.local:99999", "65535"),
        ("rtsp://ann:hunter2/x@cam.local", "%2F"),
        ("http://cam.local/a b", "space"),
        ("udp://cam.local", "Give a port"),
        ("udp://@:5000", None),
        ("rtsp://ann:p@ss@[::1]:554/live", None),
    ],
)
def test_a_url_that_cannot_be_used_says_why(url, reason):
    problem = address_problem(url, [])
    assert reason in problem and "hunter2" not in problem if reason else problem is None


@given(st.text("ab:/@?#[]. 1", max_size=12), st.sampled_from(["rtsp", "http", "udp"]))
def test_no_password_is_stored_or_made_a_name(tail, scheme):
    url = f"{scheme}://ann:hunter2@cam.local{tail}"
    stored = NamedSource(1, usual_name(url, []), url).less_secrets()
    assert stored.lacks_secret and "hunter2" not in f"{stored}{address_problem(url, [])}"


def test_zoomed_views_keep_their_places():
    def ear(person_id, side):
        return Ear(
            Box(0, 0, 9, 9), side, 1.0, 2 * person_id + (side is Side.LEFT), person_id=person_id
        )

    places = EarPlaces()

    def shown(time_s, *ears):
        return [place.ear for place in places.update(ears, (), time_s)]

    first, second, third = ear(1, Side.LEFT), ear(2, Side.RIGHT), ear(3, Side.RIGHT)
    assert shown(0, second, first) == [None, first, second, None]
    assert shown(1, second) == [None, None, second, None]
    assert shown(KEPT_S + 0.5, second) == [None, None, second, None]
    assert shown(KEPT_S + 1, second, third) == [third, None, second, None]
    assert shown(99) == []


def test_zoomed_views_fill_their_panel(rig):
    panel = rig[0].ears
    (first, _), (second, _) = panel.cells()
    whole = first.united(second)
    assert (whole.width(), whole.bottom()) == (panel.width(), panel.rect().bottom())
    assert whole.top() < 30 and not first.intersects(second)
