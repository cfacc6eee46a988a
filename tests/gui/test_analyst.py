import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsView, QMessageBox

from eartrack.core.columns import saved_box
from eartrack.core.results import Box, Side
from eartrack.gui.app import make_window
from eartrack.gui.replay.timeline import LANE, RULER
from eartrack.review.drafts import left_over_drafts
from eartrack.sources.video import Video
from tests.gui.driving import answer, choosing, clicking, press, until
from tests.media import encode, rows, start
from tests.platforms import needs_signals

LEFT = Qt.MouseButton.LeftButton
Button = QMessageBox.StandardButton


def analysed(qtbot, window):
    until(qtbot, lambda: window.replay.view.shown and not window.replay.analysis.running)
    return window.replay


def arrive(qtbot, replay, frame):
    until(qtbot, lambda: replay.view.shown.frame.index == frame)
    return replay.view.shown


def save(qtbot, window, path):
    answer(choosing(path))
    press(window, "Ctrl+S")
    until(qtbot, lambda: f"Wrote {path}" in window.notice.label.text())
    return rows(path)


def drag(qtbot, view, start, end):
    qtbot.mousePress(view, LEFT, pos=start.toPoint())
    qtbot.mouseMove(view, end.toPoint())
    qtbot.mouseRelease(view, LEFT, pos=end.toPoint())


@pytest.fixture
def replay(qtbot, window, clip):
    answer(choosing(clip))
    press(window, "Ctrl+O")
    return analysed(qtbot, window)


def test_the_screen_the_export_and_the_command_agree(qtbot, window, replay, clip, cli, tmp_path):
    cli("track", clip, "--csv", "command.csv")
    found = save(qtbot, window, tmp_path / "window.csv")
    assert (tmp_path / "window.csv").read_bytes() == (tmp_path / "command.csv").read_bytes()
    with Video(clip) as video:
        pictures = [frame.image for frame in video.frames()]
    for keys, frame in (("End", 59), ("Left", 58), ("Left", 57), ("Home", 0), ("Right", 1)):
        press(window, keys)
        shown = arrive(qtbot, replay, frame)
        assert np.array_equal(shown.frame.image, pictures[frame])
        on_screen = [(ear.track_id, saved_box(ear).x) for ear in shown.ears]
        assert on_screen == [
            (int(r["track_id"]), float(r["x"])) for r in found if r["frame"] == str(frame)
        ]


def test_play_speed_and_loop(qtbot, window, replay):
    for keys in ("]", "Space"):
        press(window, keys)
    until(qtbot, lambda: not replay.player.playing)
    assert replay.transport.speed.currentText() == "2×" and replay.state.playhead == 59
    seen = []
    replay.player.arrived.connect(lambda: seen.append(replay.player.frame.index))
    for keys in ("L", "Space"):
        press(window, keys)
    until(qtbot, lambda: seen.count(0) >= 2)
    press(window, "Space")
    assert not replay.player.playing


def test_the_scrubber_timeline_table_and_plot_all_lead_to_frames(qtbot, replay):
    scrubber, timeline = replay.transport.scrubber, replay.timeline
    qtbot.mouseClick(scrubber, LEFT, pos=scrubber.rect().center())
    assert replay.state.playhead in (29, 30)
    qtbot.mouseClick(
        timeline.viewport(), LEFT, pos=QPoint(round(timeline.x_of(1.51)), RULER + LANE + 5)
    )
    arrive(qtbot, replay, 45)
    assert replay.state.selection == [2]
    model = replay.table.model()
    assert [model.index(1, column).data() for column in (0, 1, 3, 4, 5)] == [
        2,
        "P1",
        "0:00.00",
        "0:01.97",
        "100%",
    ]
    replay.charts.setCurrentWidget(replay.plot)
    (curve,) = replay.plot.plots["x"].listDataItems()
    assert curve.yData[45] == pytest.approx(replay.view.shown.ears[1].box.centre[0])
    cell = replay.table.visualRect(model.index(0, 1)).center()
    qtbot.mouseClick(replay.table.viewport(), LEFT, pos=cell)
    qtbot.mouseDClick(replay.table.viewport(), LEFT, pos=cell)
    arrive(qtbot, replay, 0)


def test_every_correction_is_marked_in_the_export_and_can_be_undone(
    qtbot, window, replay, tmp_path
):
    view, original = replay.view, replay.review.results.tracks
    replay.state.move_playhead(20)
    ear = arrive(qtbot, replay, 20).ears[0]
    middle = view.to_widget(ear.box).center()
    drag(qtbot, view, middle, middle + QPointF(20, 0))
    moved = view.shown.ears[0]
    assert moved.box.x > ear.box.x + 5 and moved.box.width == pytest.approx(ear.box.width)
    corner = view.to_widget(moved.box).bottomRight()
    drag(qtbot, view, corner, corner + QPointF(15, 15))
    assert view.shown.ears[0].box.width > ear.box.width + 4

    replay.state.move_playhead(40)
    arrive(qtbot, replay, 40)
    press(window, "S")
    assert [ear.track_id for ear in view.shown.ears] == [2, 3]
    replay.state.select([1, 3])
    press(window, "M")
    replay.state.select([2])
    press(window, "W")
    assert view.shown.ears[0].side is view.shown.ears[1].side
    press(window, "Del")
    press(window, "Shift+R")
    drawn = view.to_widget(Box(20, 30, 25, 50))
    drag(qtbot, view, drawn.topLeft(), drawn.bottomRight())
    assert view.shown.ears[1].side is Side.RIGHT
    assert view.shown.ears[1].box == pytest.approx((20, 30, 25, 50), abs=1)
    assert "*" in window.windowTitle()

    found = save(qtbot, window, tmp_path / "out.csv")
    assert len(found) == 61 and "*" not in window.windowTitle()
    assert [int(r["frame"]) for r in found if r["corrected"] == "1"] == [20, 40, *range(40, 60)]
    for _ in range(7):
        press(window, "Ctrl+Z")
    assert replay.review.results.tracks is original
    replay.corrector.redo.trigger()
    assert replay.review.results.tracks is not original


def test_closing_with_unsaved_corrections_asks_first(qtbot, window, replay, tmp_path):
    replay.state.select([1])
    press(window, "Del")
    answer(clicking(Button.Cancel))
    assert not window.close()
    answer(clicking(Button.Save), lambda dialog: dialog.reject())
    assert not window.close()
    answer(clicking(Button.Save), choosing(tmp_path / "kept.csv"))
    assert window.close() and len(rows(tmp_path / "kept.csv")) == 60


@pytest.mark.parametrize("name", ["a.csv", "a.mp4"])
def test_corrections_that_are_saved_on_reopening_are_shown(name, qtbot, window, clip, cli):
    cli("track", shutil.copy(clip, "a.mp4"), "--csv", "a.csv")
    window.open(Path(name))
    before = analysed(qtbot, window).review
    before.correct({1: before.results.tracks[1]})
    answer(clicking(Button.Save))
    window.open(Path(name))
    until(qtbot, lambda: window.replay.review not in (None, before))
    assert list(window.replay.review.results.tracks) == [1] and window.replay.review.own_csv


def test_exports_the_best_pictures(qtbot, window, replay, tmp_path):
    def fill_in(dialog):
        dialog.choice.setCurrentIndex(dialog.choice.findData("crops"))
        dialog.crops.setCurrentIndex(2)
        dialog.count.setValue(1)
        dialog.accept()

    answer(fill_in, choosing(tmp_path / "best"))
    press(window, "Ctrl+E")
    until(qtbot, lambda: "Wrote" in window.notice.label.text())
    assert [row["side"] for row in rows(tmp_path / "best/best.csv")] == ["left", "right"]


def test_exports_a_range_as_annotated_video(qtbot, window, replay, tmp_path):
    def fill_in(dialog):
        dialog.choice.setCurrentIndex(dialog.choice.findData("video"))
        dialog.first.setValue(10)
        dialog.last.setValue(29)
        qtbot.keyClick(dialog, Qt.Key.Key_Return)

    answer(fill_in, choosing(tmp_path / "part"))
    press(window, "Ctrl+E")
    until(qtbot, lambda: "Wrote" in window.notice.label.text())
    with Video(tmp_path / "part.mp4") as video:
        assert len(list(video.frames())) == 20 and video.container.streams.audio


def test_a_dropped_csv_opens_without_analysis_and_a_wrong_video_is_refused(
    qtbot, window, clip, cli, pictures, tmp_path
):
    def drop(*paths):
        mime = QMimeData()
        mime.setUrls([QUrl.fromLocalFile(path) for path in paths])
        window.dropEvent(
            QDropEvent(
                QPointF(), Qt.DropAction.CopyAction, mime, LEFT, Qt.KeyboardModifier.NoModifier
            )
        )

    cli("track", clip, "--csv", "saved.csv", "--mirrored")
    drop(tmp_path / "saved.csv")
    replay = analysed(qtbot, window)
    review = replay.review
    assert min(replay.view.shown.ears, key=lambda ear: ear.box.x).side is Side.LEFT
    assert "other settings" in window.status.text()
    drop(tmp_path / "saved.csv", encode(tmp_path / "other.mp4", pictures[::-1]))
    until(qtbot, lambda: "don't belong together" in window.notice.label.text())
    assert replay.review is review
    press(window, "F5")
    assert (
        min(analysed(qtbot, window).view.shown.ears, key=lambda ear: ear.box.x).side is Side.RIGHT
    )


def test_analysis_can_be_cancelled_and_keeps_what_it_has(qtbot, window, pictures, tmp_path):
    video = encode(tmp_path / "long.h264", pictures)
    video.write_bytes(video.read_bytes() * 100)
    window.open(video)
    replay = window.replay
    until(qtbot, lambda: replay.review and replay.review.results.tracks)
    assert replay.progress.isVisible() and not replay.exporter.save.isEnabled()
    replay.progress.cancel.click()
    assert "of 6000 frames analysed" in window.status.text() and replay.exporter.save.isEnabled()
    press(window, "End")
    assert arrive(qtbot, replay, 5999).badge == "Not analysed"


def test_the_remaining_controls(qtbot, window, replay, tmp_path):
    def choose(text):
        next(action for action in window.actions() if text in action.text()).trigger()

    timeline, before = replay.timeline, replay.timeline.x_of(1.5)
    at, zoom = QPointF(100, 40), Qt.KeyboardModifier.ControlModifier
    timeline.wheelEvent(
        QWheelEvent(
            at,
            at,
            QPoint(),
            QPoint(0, 240),
            Qt.MouseButton.NoButton,
            zoom,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
    )
    assert timeline.x_of(1.5) > 1.5 * before
    header = replay.table.horizontalHeader()
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(20, 8))
    assert replay.table.model().index(0, 0).data() == 2
    replay.charts.setCurrentWidget(replay.plot)
    canvas = replay.plot.findChild(QGraphicsView).viewport()
    qtbot.wait(50)
    qtbot.mouseClick(canvas, LEFT, pos=canvas.rect().center())
    start_s, length_s = replay.state.viewport
    assert length_s < 1 and replay.plot.plots["x"].viewRange()[0][0] == pytest.approx(start_s)
    assert replay.state.playhead / 30 == pytest.approx(start_s + length_s / 2, abs=0.15)
    for keys, frame in (("Shift+Right", 59), ("Shift+Left", 0)):
        press(window, keys)
        arrive(qtbot, replay, frame)
    press(window, "Ctrl+T")
    press(window, "End")
    assert len(arrive(qtbot, replay, 59).past) > 25

    answer(choosing(tmp_path))
    choose("Folder for recordings")
    assert window.preferences.folder == tmp_path
    texts = []
    answer(lambda box: (texts.append(box.text()), box.accept()))
    choose("About")
    assert "identifies nobody" in texts[0]
    choose("Light theme")
    assert window.palette().window().color().lightness() > 200


def test_an_unreadable_file_is_reported(qtbot, window, tmp_path):
    (tmp_path / "bad.mp4").write_text("no")
    window.open(tmp_path / "bad.mp4")
    until(qtbot, lambda: "not a video" in window.notice.label.text())


CORRECT = """
from eartrack.gui.replay.page import ReplayPage
ended = ReplayPage._analysis_ended
def correct(page, error):
    ended(page, error)
    page.state.select([1])
    page.corrector.delete.trigger()
    print("corrected", flush=True)
ReplayPage._analysis_ended = correct
"""


def at_home(folder):
    return {**os.environ, "HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}


@needs_signals
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_program_cleanly_and_rescues_corrections(ending, clip, tmp_path):
    process = start("gui", clip, prelude=CORRECT, env=at_home(tmp_path), stdout=subprocess.PIPE)
    assert process.stdout.readline() == "corrected\n"
    process.send_signal(signal.Signals[ending])
    err = process.communicate(timeout=30)[1]
    (rescued,) = tmp_path.rglob("unsaved-corrections-*.csv")
    assert process.returncode == 0 and str(rescued) in err and len(rows(rescued)) == 60


def test_ctrl_s_simply_saves_and_a_range_gets_a_name_of_its_own(qtbot, window, clip, tmp_path):
    window.open(Path(shutil.copy(clip, tmp_path)))
    replay = analysed(qtbot, window)
    save(qtbot, window, csv := tmp_path / "work.csv")
    replay.state.select([1])
    for keys in ("Del", "Ctrl+S"):
        press(window, keys)
    until(qtbot, lambda: "*" not in window.windowTitle())
    assert len(rows(csv)) == 60

    for frame, key in ((10, "I"), (19, "O")):
        replay.state.move_playhead(frame)
        press(window, key)
    answer(lambda dialog: dialog.accept(), lambda dialog: dialog.accept())
    press(window, "Ctrl+E")
    until(qtbot, lambda: "frames-10-19" in window.notice.label.text())
    assert (len(rows(csv)), len(rows(tmp_path / "work.frames-10-19.csv"))) == (60, 10)

    press(window, "F5")
    analysed(qtbot, window)
    answer(lambda dialog: dialog.accept())
    press(window, "Ctrl+S")
    until(qtbot, lambda: replay.review.csv)
    assert replay.review.csv != csv and len(rows(csv)) == 60


def test_corrections_survive_kill_9_and_are_offered(qtbot, store, clip, tmp_path):
    process = start("gui", clip, prelude=CORRECT, env=at_home(tmp_path), stdout=subprocess.PIPE)
    assert process.stdout.readline() == "corrected\n"
    process.kill()
    process.communicate()
    qtbot.addWidget(window := make_window(store))
    assert str(clip) in window.notice.label.text()
    for reply, tracks in ((Button.Cancel, [1, 2]), (Button.Yes, [2])):
        before = window.replay.review
        answer(clicking(reply))
        window.open(clip)
        until(qtbot, lambda before=before: window.replay.review is not before)
        assert sorted(analysed(qtbot, window).review.results.tracks) == tracks
    assert "*" in window.windowTitle()
    answer(clicking(Button.Discard))
    assert window.close() and not list(left_over_drafts())
