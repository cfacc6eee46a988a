"""Playing and seeking a file. Decoding has a thread of its own, and serves the newest request."""

import threading
import time
from contextlib import closing

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from eartrack.core.errors import EartrackError
from eartrack.gui.replay.state import ReplayState
from eartrack.review.review import Review
from eartrack.runs.handoff import Handoff
from eartrack.sources.base import Frame
from eartrack.sources.seeking import open_seeker


class Player(QObject):
    playing_changed = Signal()
    arrived = Signal()
    """`frame` has changed."""
    failed = Signal(object)
    _decoded = Signal(object, object)

    def __init__(self, state: ReplayState) -> None:
        super().__init__(state)
        self._state = state
        self.frame: Frame | None = None
        self.loops = False
        self._speed = 1.0
        self._anchor = (0.0, 0.0)
        """A moment by the clock, and the time in the video that was due at it."""
        self._requests = Handoff[int | None](1)
        self._thread: threading.Thread | None = None
        self._timer = QTimer(self, interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self._is_advancing = False
        self._decoded.connect(self._receive)
        state.opened.connect(lambda: self._open(state.review))
        state.playhead_moved.connect(self._request)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def shut_down(self) -> None:
        self._open(None)
        if self._thread:
            self._thread.join(2)

    def step(self, frames: int) -> None:
        self.pause()
        self._state.move_playhead(self._state.playhead + frames)

    def skip(self, seconds: float) -> None:
        self._state.move_playhead_to(self._state.time_of(self._state.playhead) + seconds)

    def toggle(self) -> None:
        state = self._state
        if self.playing:
            self.pause()
        elif state.review:
            self._timer.start()
            is_at_end = state.playhead >= state.review.frame_count - 1
            state.move_playhead(0 if is_at_end else state.playhead)
            self.playing_changed.emit()

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self._state.move_playhead(self.frame.index if self.frame else self._state.playhead)
            self.playing_changed.emit()

    def set_speed(self, speed: float) -> None:
        self._speed = speed
        self._request()

    def _open(self, review: Review | None) -> None:
        self._timer.stop()
        self._requests.end()
        self.frame = None
        if review:
            self._requests = Handoff(1, supersede=lambda _: None)
            self._thread = threading.Thread(
                target=self._serve, args=(review, self._requests), daemon=True
            )
            self._thread.start()

    def _request(self) -> None:
        self._requests.put(self._state.playhead)
        if not self._is_advancing:
            self._anchor = time.monotonic(), self._state.time_of(self._state.playhead)

    def _advance(self) -> None:
        state, (moment, time_s) = self._state, self._anchor
        assert state.review
        due = state.review.frame_at(time_s + (time.monotonic() - moment) * self._speed)
        if self.frame and self.frame.index >= state.review.frame_count - 1 == state.playhead:
            if self.loops:
                state.move_playhead(0)
            else:
                self.pause()
        elif due != state.playhead:
            # Keeping the anchor, or each frame's rounding would slow the playing down.
            self._is_advancing = True
            state.move_playhead(due)
            self._is_advancing = False

    def _serve(self, review: Review, requests: Handoff[int | None]) -> None:
        try:
            with closing(open_seeker(review.video, review.index)) as seeker:
                for index in requests:
                    if index is not None and index < review.frame_count:
                        time_s = review.time_of(index)
                        if (image := seeker.picture(index, time_s)) is not None:
                            self._decoded.emit(review, Frame(index, time_s, image))
        except EartrackError as error:
            self.failed.emit(error)

    def _receive(self, review: Review, frame: Frame) -> None:
        if review is self._state.review:
            self.frame = frame
            self.arrived.emit()
