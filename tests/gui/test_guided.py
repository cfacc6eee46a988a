"""Guided capture in the window, with the real networks."""

import itertools

import cv2
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

import eartrack
from benchmarks.clip_camera import ClipCamera
from benchmarks.common import images_of
from eartrack.core.results import Side
from eartrack.runs.prompts import SIDE_ON_DEG, Prompt
from eartrack.sources.camera import CameraMode
from tests.gui.driving import answer, clicking, press, until
from tests.turning_head import turned_head

Button = QMessageBox.StandardButton


@pytest.fixture
def guiding(window, monkeypatch):
    """Starts guided capture on a camera that plays these pictures, or whatever replaces them."""

    def start(pictures):
        monkeypatch.setattr("eartrack.sources.camera._open_device", ClipCamera(pictures, 20).open)
        window.open(CameraMode(0))
        press(window, "Ctrl+G")
        return window.live.guided

    return start


def test_a_head_that_does_as_it_is_told_ends_with_both_ears_side_on(
    qtbot, window, guiding, monkeypatch
):
    # A drawn head's ear may never count as good.
    monkeypatch.setattr("eartrack.runs.guided_capture.PATIENCE_S", 2.0)
    yaw, camera, prompts, true_yaws = 0, [turned_head(0)], [], {}
    panel = guiding(camera)

    def obey():
        nonlocal yaw
        prompts.append(panel.banner.prompt)
        step = {Prompt.TURN_RIGHT: 10, Prompt.TURN_LEFT: -10}.get(prompts[-1], 0)
        yaw = max(min(yaw + step, 90), -90)
        camera[0] = turned_head(yaw)
        true_yaws[camera[0].tobytes()] = yaw

    window.live.desk.selected.analysed.connect(obey)
    until(qtbot, lambda: panel.banner.prompt is Prompt.DONE)
    assert prompts.index(Prompt.TURN_RIGHT) < prompts.index(Prompt.TURN_LEFT)
    assert not panel.save.isEnabled()
    qtbot.keyClicks(panel.name, "../Ann Lee")
    qtbot.keyClick(panel.name, Qt.Key.Key_Return)
    assert panel.banner.prompt is Prompt.SAVED

    for side, sign in ((Side.LEFT, 1), (Side.RIGHT, -1)):
        picture = panel.cards[side].view.picture
        # Also shows that nothing was drawn on the frame.
        assert sign * true_yaws[picture.frame.image.tobytes()] >= 45
        saved = cv2.imread(str(panel.folder / f"Ann-Lee-{side}.png"))
        assert np.array_equal(saved, picture.image)
        assert [ear.side for ear in eartrack.detect(saved)] == [side]

    press(window, "Ctrl+N")
    until(qtbot, lambda: panel.banner.prompt is Prompt.NEXT_PERSON)
    assert not (panel.guide.pictures or panel.name.text())
    panel.accept.click()
    until(qtbot, lambda: panel.guide.pictures)


def test_unsaved_pictures_are_never_lost_without_asking(qtbot, window, guiding, clip):
    panel = guiding([turned_head(90)])
    until(qtbot, lambda: panel.guide.pictures)
    panel.cards[Side.LEFT].retake.click()
    assert not panel.guide.pictures
    until(qtbot, lambda: panel.guide.pictures)

    def open_file():
        with qtbot.waitSignal(window.opener.opened, timeout=60_000):
            window.open(clip)

    asked = []
    ways_out = (
        panel.action.trigger,
        panel.next.click,
        window.close_source,
        window.close,
        open_file,
    )
    for leave in ways_out:
        answer(lambda box: (asked.append(box.text()), box.button(Button.Cancel).click()))
        leave()
        assert panel.isVisible() and panel.action.isChecked() and panel.guide.has_unsaved
    assert len(asked) == len(ways_out)

    panel.folder.parent.mkdir()
    panel.folder.touch()
    answer(clicking(Button.Save))
    assert not window.close() and "can't write" in window.notice.label.text()
    panel.folder.unlink()
    answer(clicking(Button.Save))
    assert window.close() and len(list(panel.folder.glob("unnamed-*-left.png"))) == 1


def test_with_no_time_to_ask_unsaved_pictures_are_saved(qtbot, guiding):
    panel = guiding([turned_head(-90)])
    assert panel.rescue() is None
    until(qtbot, lambda: panel.guide.pictures)
    panel.name.setText("P 07")
    assert [file.name for file in panel.rescue().iterdir()] == ["P-07-right.png"]


def test_a_source_that_is_not_in_use_gives_no_pictures(qtbot, window, guiding):
    panel = guiding([turned_head(90)])
    window.open(CameraMode(1))
    unused, used = window.live.desk.tiles
    unused.header.guiding.click()
    used.header.guiding.click()
    until(qtbot, lambda: unused.view.shown and unused.view.shown.people)
    assert panel.banner.prompt is Prompt.NO_PICTURE and not panel.guide.pictures
    used.header.guiding.click()
    until(qtbot, lambda: panel.guide.pictures)
    assert panel.guide.pictures[Side.LEFT].camera is used


def test_a_real_head_in_profile_gives_the_one_ear_that_shows(qtbot, shared, guiding):
    frames = itertools.islice(images_of(shared / "video/ears/father_daughter.mp4"), 40, 100)
    pictures = [cv2.resize(frame, (960, 540), interpolation=cv2.INTER_AREA) for frame in frames]
    panel = guiding(pictures + pictures[::-1])
    until(qtbot, lambda: panel.guide.pictures)
    qtbot.wait(1000)
    (picture,) = panel.guide.pictures.values()
    assert picture.ear.side is Side.LEFT and picture.ear.head_yaw_deg >= SIDE_ON_DEG[0]
    assert picture.ear.box.height > 55, "it is the man's, who is nearer, and not the child's"
