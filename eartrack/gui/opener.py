"""Opening videos, saved CSVs and the demo, off the window's thread."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from eartrack.formats.csv_reader import SavedCsv, load_csv
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.task import Task
from eartrack.review.pairing import find_video
from eartrack.review.review import Review
from eartrack.runs.demo import demo_clip
from eartrack.sources.files import VIDEO_SUFFIXES

_VIDEOS = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in VIDEO_SUFFIXES)


class Opener(QObject):
    started = Signal(str)
    opened = Signal(object)

    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._preferences = window, preferences
        self._temporary = ExitStack()
        self._demo: Path | None = None
        self.task = Task(self)
        self.task.yielded.connect(self._receive)

    def choose(self) -> None:
        if path := self._ask("Open", f"Videos and saved CSVs ({_VIDEOS} *.csv *.partial)"):
            self.open([path])

    def open(self, paths: list[Path]) -> None:
        """A video, a saved CSV, or one of each."""
        csv = next((p for p in paths if p.name.lower().endswith((".csv", ".csv.partial"))), None)
        video = next((path for path in paths if path != csv), None)
        self.started.emit(f"Opening {paths[0].name}…")
        self.task.start(lambda: [_load(video, load_csv(csv) if csv else None)])

    def open_demo(self) -> None:
        self.started.emit("Making the demo…")
        self.task.start(self._load_demo)

    def shut_down(self) -> None:
        self.task.cancel()
        self.task.wait(5)
        self._temporary.close()

    def _load_demo(self) -> Iterator[Review]:
        self._demo = self._demo or self._temporary.enter_context(demo_clip())
        review = Review(self._demo)
        review.facts, review.is_temporary = msgspec.structs.replace(review.facts, name="demo"), True
        yield review

    def _receive(self, loaded: list[Review | SavedCsv]) -> None:
        (found,) = loaded
        if isinstance(found, Review):
            if not found.is_temporary:
                self._preferences.add_recent(found.csv or found.video)
            self.opened.emit(found)
        elif video := self._ask(f"Which video is {found.path.name} of?", f"Videos ({_VIDEOS})"):
            self.task.start(lambda: [Review(video, found)])
        else:
            self.started.emit("")

    def _ask(self, title: str, kinds: str) -> Path | None:
        recent = self._preferences.remembered.recent
        start = str(Path(recent[0]).parent) if recent else ""
        brief = QFileDialog.Option.HideNameFilterDetails
        name, _ = QFileDialog.getOpenFileName(
            self._window, title, start, f"{kinds};;All files (*)", options=brief
        )
        return Path(name) if name else None


def _load(video: Path | None, saved: SavedCsv | None) -> Review | SavedCsv:
    """The CSV itself comes back if its video can't be found."""
    video = video or (find_video(saved) if saved else None)
    if video:
        return Review(video, saved)
    assert saved
    return saved
