"""What the replay page is showing. Widgets observe it and change it, and never one another."""

from collections.abc import Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from eartrack.review.review import Review


class Viewport(NamedTuple):
    """The stretch of time that the charts show."""

    start_s: float
    length_s: float


class ReplayState(QObject):
    opened = Signal()
    """There is another review, or none. Every other signal follows."""
    results_changed = Signal()
    selection_changed = Signal()
    playhead_moved = Signal()
    range_changed = Signal()
    viewport_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.review: Review | None = None
        self.is_analysing = False
        self.selection: list[int] = []
        """Track numbers."""
        self.playhead = 0
        """The frame that is wanted. The picture on screen may be a little behind."""
        self._marked: tuple[int | None, int | None] = None, None
        self._zoom: Viewport | None = None

    def open(self, review: Review | None) -> None:
        self.review, self.selection, self._marked, self._zoom = review, [], (None, None), None
        self.playhead = review.results.first if review else 0
        self.opened.emit()
        self.note_results()
        self.move_playhead(self.playhead)
        self.range_changed.emit()
        self.viewport_changed.emit()

    def note_results(self) -> None:
        """Call it when the review's results have changed, or whether they are saved."""
        tracks = self.review.results.tracks if self.review else {}
        self.selection = [number for number in self.selection if number in tracks]
        self.results_changed.emit()

    def select(self, numbers: Iterable[int]) -> None:
        self.selection = list(numbers)
        self.selection_changed.emit()

    def toggle_selected(self, number: int) -> None:
        self.select(sorted({number} ^ set(self.selection)))

    def move_playhead(self, frame: int) -> None:
        """The viewport follows it."""
        if not self.review:
            return
        self.playhead = max(min(frame, self.review.frame_count - 1), 0)
        (start_s, length_s), time_s = self.viewport, self.time_of(self.playhead)
        if not start_s <= time_s <= start_s + length_s:
            self.look_at(time_s - length_s / 10, length_s)
        self.playhead_moved.emit()

    def move_playhead_to(self, time_s: float) -> None:
        if self.review:
            self.move_playhead(self.review.frame_at(time_s))

    @property
    def frame_range(self) -> range:
        """The frames to export: all that have results, unless some are marked."""
        frames = self.review.results.frames if self.review else range(0)
        first, last = self._marked
        start = frames.start if first is None else max(first, frames.start)
        stop = frames.stop if last is None else min(last + 1, frames.stop)
        return range(start, stop) or frames

    def mark_range(self, first: int | None, last: int | None) -> None:
        """None leaves that end open."""
        self._marked = first, last
        self.range_changed.emit()

    def start_range_here(self) -> None:
        _, last = self._marked
        self.mark_range(self.playhead, None if last is None or last < self.playhead else last)

    def end_range_here(self) -> None:
        first, _ = self._marked
        self.mark_range(None if first is None or first > self.playhead else first, self.playhead)

    @property
    def viewport(self) -> Viewport:
        return self._zoom or Viewport(0, self.duration_s)

    def look_at(self, start_s: float, length_s: float) -> None:
        whole_s = self.duration_s
        start_s = max(min(start_s, whole_s - length_s), 0)
        self._zoom = Viewport(start_s, length_s) if length_s < whole_s else None
        self.viewport_changed.emit()

    @property
    def duration_s(self) -> float:
        count = self.review.frame_count if self.review else 0
        last_s = self.review.time_of(count - 1) if self.review and count else 0
        return last_s * count / max(count - 1, 1) or 1.0

    def time_of(self, frame: int) -> float:
        """When a frame starts; for the one past the last, when the video ends."""
        if self.review and frame < self.review.frame_count:
            return self.review.time_of(frame)
        return self.duration_s
