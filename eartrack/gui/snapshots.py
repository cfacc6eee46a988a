"""Saving the frames that are on screen, with their overlay or clean."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from eartrack.export.picture_folder import write_png
from eartrack.gui.preferences import Preferences, Remembered
from eartrack.gui.widgets.task import Task
from eartrack.gui.widgets.video_view import Shown
from eartrack.imaging.overlay import draw_overlay
from eartrack.runs.recording import camera_videos


class Snapshots(QObject):
    told = Signal(object)

    def __init__(self, parent: QObject, preferences: Preferences) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.task = Task(self)
        self.task.yielded.connect(lambda news: self.told.emit(news[-1]))
        self.task.failed.connect(self.told)

    def take(self, frames: Sequence[Shown], cameras: Sequence[str], *, clean: bool) -> None:
        """`cameras` names each frame's source, and is empty for a frame of a file."""
        if frames and not self.task.running:
            path = self._preferences.new_file("snapshot", ".png")
            paths = camera_videos(path, cameras) or [path]
            marks = None if clean else self._preferences.remembered
            self.task.start(lambda: _save(frames, paths, marks))


def _save(frames: Sequence[Shown], paths: list[Path], marks: Remembered | None) -> Iterator[str]:
    for shown, path in zip(frames, paths, strict=True):
        image = shown.frame.image.copy()
        if marks:
            trails = shown.past if marks.trails else ()
            draw_overlay(image, shown.ears, shown.people, trails=trails, landmarks=marks.landmarks)
        write_png(path, image)
    yield f"Saved {', '.join(path.name for path in paths)} in {paths[0].parent}"
