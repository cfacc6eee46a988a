"""Playing and seeking a file. Decoding has a thread of its own, and serves the newest request."""

import threading
import time
from contextlib import closing

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from eartrack.core.errors import EartrackError
from eartrack.review.review import Review
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import Frame
from eartrack.sources.seeking import Seeker


class Player(QObject):
    moved = Signal()
    """The wanted position, or whether it plays, has changed."""
    arrived = Signal()
    """`frame` has changed."""
    failed = Signal(object)
    _decoded = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.review: Review | None = None
        self.frame: Frame | None = None
        self.position = 0
        self.loops = False
        self._speed = 1.0
        self._anchor = (0.0, 0.0)
        """A moment by the clock, and the time in the video that was due at it."""
        self._requests = Handoff[int | None](1)
        self._thread: threading.Thread | None = None
        self._timer = QTimer(self, interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self._decoded.connect(self._receive)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def open(self, review: Review | None) -> None:
        self._timer.stop()
        self._requests.end()
        self.review, self.frame, self.position = review, None, 0
        if review:
            self._requests = Handoff(1, supersede=lambda _: None)
            self._thread = threading.Thread(
                target=self._serve, args=(review, self._requests), daemon=True
            )
            self._thread.start()
            self.seek(review.results.first)

    def shut_down(self) -> None:
        self.open(None)
        if self._thread:
            self._thread.join(2)

    def seek(self, frame: int) -> None:
        if self.review:
            self._go(max(min(frame, self.review.frame_count - 1), 0))
            self._anchor = time.monotonic(), self.review.time_of(self.position)

    def step(self, frames: int) -> None:
        self.pause()
        self.seek(self.position + frames)

    def skip(self, seconds: float) -> None:
        if self.review:
            self.seek(self.review.frame_at(self.review.time_of(self.position) + seconds))

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        elif self.review:
            self._timer.start()
            self.seek(0 if self.position >= self.review.frame_count - 1 else self.position)

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self.seek(self.frame.index if self.frame else self.position)

    def set_speed(self, speed: float) -> None:
        self._speed = speed
        self.seek(self.position)

    def _go(self, frame: int) -> None:
        self.position = frame
        self._requests.put(frame)
        self.moved.emit()

    def _advance(self) -> None:
        assert self.review
        moment, time_s = self._anchor
        due = self.review.frame_at(time_s + (time.monotonic() - moment) * self._speed)
        if self.frame and self.frame.index >= self.review.frame_count - 1 == self.position:
            if self.loops:
                self.seek(0)
            else:
                self.pause()
        elif due != self.position:
            self._go(due)

    def _serve(self, review: Review, requests: Handoff[int | None]) -> None:
        try:
            with closing(Seeker(review.video, review.index.key_times)) as seeker:
                for index in requests:
                    if index is not None and index < review.frame_count:
                        time_s = review.time_of(index)
                        if (image := seeker.picture(index, time_s)) is not None:
                            self._decoded.emit(review, Frame(index, time_s, image))
        except EartrackError as error:
            self.failed.emit(error)

    def _receive(self, review: Review, frame: Frame) -> None:
        if review is self.review:
            self.frame = frame
            self.arrived.emit()
