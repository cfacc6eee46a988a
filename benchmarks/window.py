"""The window's latency, seeking and timeline. Run it on an idle machine, with a display."""

import itertools
import multiprocessing
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, QSettings
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from benchmarks.cameras import CLIPS, SETTLING_S, Looping, encode_loop
from benchmarks.clip_camera import ClipCamera
from benchmarks.common import clips_in, images_of, parser_for, print_table
from eartrack.cli.gui import share_cores_with_window
from eartrack.cli.startup import prepare_process
from eartrack.core.results import Box, Ear, FrameResult, Side
from eartrack.export.osc import Listener, OscSender
from eartrack.gui.app import make_window
from eartrack.gui.window import MainWindow
from eartrack.review import corrections
from eartrack.review.review import Review
from eartrack.sources.camera import CameraMode
from tests.servers import OscListener, serving

_HOUR = 30 * 3600


def wait_until(done: Callable[[], object]) -> None:
    while not done():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def milliseconds(seconds: list[float]) -> list[str]:
    return [f"{1000 * value:.0f}" for value in np.percentile(seconds, (50, 95))]


def latency(window: MainWindow, options: Namespace) -> None:
    camera = ClipCamera(list(images_of(options.material / "video/ears/father_daughter.mp4")), 30)
    ages: list[float] = []

    def rows() -> Iterator[list[object]]:
        for minute in range(1, options.minutes + 1):
            ages.clear()
            delivered, end = camera.delivered, time.monotonic() + 60
            wait_until(lambda end=end: time.monotonic() > end)
            memory = round(psutil.Process().memory_info().rss / 1e6)
            yield [
                minute,
                *milliseconds(ages),
                f"{len(ages)} of {camera.delivered - delivered}",
                memory,
            ]

    with mock.patch("eartrack.sources.camera._open_device", camera.open):
        window.open(CameraMode(0))
        window.live.desk.selected.latency_measured.connect(ages.append)
        print_table(
            ("Minute of 720p at 30 frames/s", "Median ms", "p95 ms", "Frames painted", "MB"), rows()
        )
        window.close_source()


def serve(clips: list[Path], pipe: Connection) -> None:
    """In another process, as cameras are, so that serving doesn't hold the window's interpreter."""
    with ExitStack() as held:
        servers = [held.enter_context(serving(Looping, encode_loop(clip))) for clip in clips]
        for server in servers:
            server.sent_at = []
        pipe.send([server.url for server in servers])
        pipe.recv()


def desk(window: MainWindow, options: Namespace) -> None:
    """Two 720p streams at 30 frames/s, as H.264 over RTSP. A frame is captured once decoded."""
    painted: list[float] = []
    sent: list[float] = []
    live, send = window.live, OscSender.send

    def timed_send(sender: OscSender, camera: int, source: object, result: FrameResult) -> None:
        send(sender, camera, source, result)
        sent.append((datetime.now(UTC) - result.wall_time).total_seconds())

    def wait(seconds: float) -> None:
        end = time.monotonic() + seconds
        wait_until(lambda: time.monotonic() > end)

    def captured() -> int:
        return sum(tile.view.shown.frame.index for tile in live.desk.tiles)

    def measured(name: str, switch: QAction | None) -> list[object]:
        if switch:
            switch.trigger()
        wait(SETTLING_S)
        painted.clear()
        sent.clear()
        first, whole_s, painting_s = captured(), time.process_time(), time.thread_time()
        wait(options.seconds)
        row = [
            name,
            *milliseconds(painted),
            *milliseconds(sent),
            f"{len(painted)} of {captured() - first}",
            f"{1000 * (time.thread_time() - painting_s) / len(painted):.1f}",
            f"{(time.process_time() - whole_s) / options.seconds:.2f}",
        ]
        if switch is live.recording.action:
            switch.trigger()
        return row

    ours, theirs = multiprocessing.Pipe()
    clips = [options.material / "video/ears" / name for name in (CLIPS[0], CLIPS[-1])]
    context = multiprocessing.get_context("spawn")
    context.Process(target=serve, args=(clips, theirs), daemon=True).start()
    theirs.close()
    with OscListener() as listener, mock.patch.object(OscSender, "send", timed_send):
        for url in ours.recv():
            window.open(url)
            live.desk.selected.latency_measured.connect(painted.append)
        live.sending.start(Listener.parse(listener.address))
        wait_until(live.recording.action.isEnabled)
        wait_until(lambda: all(tile.view.shown for tile in live.desk.tiles))
        header = (
            f"Two streams in a window of {window.width()}×{window.height()}",
            *("Capture to paint, median ms", "p95", "Capture to OSC, median ms", "p95"),
            *("Frames painted", "Window's CPU ms a frame", "Cores used"),
        )
        uses = {
            "Showing": None,
            "Recording": live.recording.action,
            "Guided capture": live.guided.action,
        }
        print_table(header, itertools.starmap(measured, uses.items()))
        live.guided.stop()
        while live.desk.tiles:
            window.close_source()
    ours.send("end")


def seeking(window: MainWindow, options: Namespace) -> None:
    replay, random, everything, painted = window.replay, Random(0), [], []
    replay.view.painted.connect(lambda: painted.append(replay.view.shown.frame.index))

    def rows() -> Iterator[list[object]]:
        for clip in clips_in(options.material / "video/ears") + clips_in(
            options.material / "video/empty"
        ):
            start, seconds = time.perf_counter(), []
            window.close_source()
            window.open(clip)
            wait_until(lambda: replay.review and not replay.analysis.running)
            rate = replay.review.frame_count / (time.perf_counter() - start)
            for frame in random.sample(range(1, replay.review.frame_count), 40):
                start = time.perf_counter()
                replay.state.move_playhead(frame)
                wait_until(lambda frame=frame: painted[-1:] == [frame])
                seconds.append(time.perf_counter() - start)
            everything.extend(seconds)
            yield [clip.stem, *milliseconds(seconds), round(rate)]
        yield ["All", *milliseconds(everything), ""]

    print_table(("Random seek, until painted", "Median ms", "p95 ms", "Analysis, frames/s"), rows())


def timeline(window: MainWindow, options: Namespace) -> None:
    """An hour of made-up results: two ears that stay, and one that changes every four seconds."""
    review, random = Review(options.material / "video/ears/webcam_moves.mp4"), Random(0)

    def ears(frame: int) -> tuple[Ear, ...]:
        box = Box(200 + 80 * np.sin(frame / 300), 100 + random.random(), 20, 40)
        numbers = (1, 2, 3 + frame // 120) if frame % 500 > 20 else ()
        return tuple(
            Ear(box, list(Side)[n % 2], random.uniform(0.8, 1), n, raw_box=box) for n in numbers
        )

    review.results.extend(FrameResult(frame, frame / 30, ears(frame)) for frame in range(_HOUR))
    window.opener.opened.emit(review)
    replay = window.replay
    # Only the charts are timed, since the video has no such frames.
    replay.player.shut_down()
    steps = {
        "Move the playhead": lambda: replay.state.move_playhead(random.randrange(_HOUR)),
        "Select a track": lambda: replay.state.select([random.choice((1, 2, 500))]),
        "Scroll the lanes": lambda: replay.timeline.verticalScrollBar().setValue(
            random.randrange(900)
        ),
        "Swap the side of an hour-long track": lambda: (
            review.correct(corrections.swap_side(review.results.tracks, [1])),
            replay.state.note_results(),
        ),
    }

    def timed(step: Callable[[], object], tab: int) -> str:
        replay.charts.setCurrentIndex(tab)
        QApplication.processEvents()
        seconds = []
        for _ in range(40):
            start = time.perf_counter()
            step()
            QApplication.processEvents()
            QApplication.processEvents()
            seconds.append(time.perf_counter() - start)
        return milliseconds(seconds)[1]

    title = f"An hour with {len(review.results.tracks)} tracks, p95 ms"
    print_table(
        (title, "Timeline", "Plot"),
        ([name, timed(step, 0), timed(step, 1)] for name, step in steps.items()),
    )
    review.discard_draft()
    replay.open(None)


PARTS = {part.__name__: part for part in (seeking, timeline, desk, latency)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--minutes", type=int, default=10, help="of live video")
    parser.add_argument("--seconds", type=float, default=15, help="of each row of the desk")
    options = parser.parse_args()
    prepare_process()
    share_cores_with_window()
    app = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        window = make_window(QSettings(str(Path(folder) / "settings"), QSettings.Format.IniFormat))
        window.preferences.change(recordings=folder)
        for part in options.only:
            PARTS[part](window, options)
        window.close()
