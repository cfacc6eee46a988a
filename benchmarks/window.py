"""The window's latency, seeking and timeline. Run it on an idle machine, with a display."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, QSettings
from PySide6.QtWidgets import QApplication

from benchmarks.clip_camera import ClipCamera
from benchmarks.common import clips_in, images_of, parser_for, print_table
from eartrack.core.results import Box, Ear, FrameResult, Side
from eartrack.gui.app import make_window
from eartrack.gui.window import MainWindow
from eartrack.review import corrections
from eartrack.review.review import Review
from eartrack.sources.camera import CameraMode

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


PARTS = {part.__name__: part for part in (seeking, timeline, latency)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--minutes", type=int, default=10, help="of live video")
    options = parser.parse_args()
    app = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        window = make_window(QSettings(str(Path(folder) / "settings"), QSettings.Format.IniFormat))
        for part in options.only:
            PARTS[part](window, options)
        window.close()
