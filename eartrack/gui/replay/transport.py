"""Play, step, scrub, speed and loop."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QFontDatabase, QMouseEvent
from PySide6.QtWidgets import QComboBox, QLabel, QSlider, QStyle, QToolBar

from eartrack.gui.replay.player import Player
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import clock_text, make_action, set_glyph

_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4, 8)


class Transport(QToolBar):
    def __init__(self, state: ReplayState, player: Player) -> None:
        super().__init__()
        self._state, self._player = state, player
        self.play = make_action(self, "&Play", "Play or pause", player.toggle, "Space", "play")
        self.back = make_action(
            self, "Previous frame", "One frame back", lambda: player.step(-1), "Left", "back"
        )
        self.forward = make_action(
            self, "Next frame", "One frame on", lambda: player.step(1), "Right", "forward"
        )
        self.loop = make_action(
            self, "&Loop", "Start again at the end", None, "L", "loop", checkable=True
        )
        self.loop.toggled.connect(lambda on: setattr(player, "loops", on))
        self.speed = QComboBox()
        self.speed.setToolTip("Playback speed")
        self.speed.addItems([f"{speed:g}×" for speed in _SPEEDS])
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.speed.currentIndexChanged.connect(lambda choice: player.set_speed(_SPEEDS[choice]))
        self.scrubber = _Scrubber(Qt.Orientation.Horizontal)
        self.scrubber.valueChanged.connect(state.move_playhead)
        self.readout = QLabel(margin=6)
        self.readout.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.commands = [
            *(self.play, self.back, self.forward),
            make_action(self, "Back 5 seconds", "", lambda: player.skip(-5), "Shift+Left"),
            make_action(self, "On 5 seconds", "", lambda: player.skip(5), "Shift+Right"),
            make_action(self, "Go to start", "", lambda: state.move_playhead(0), "Home"),
            make_action(self, "Go to end", "", self._go_to_end, "End"),
            make_action(self, "Slower", "", lambda: self._shift_speed(-1), "["),
            make_action(self, "Faster", "", lambda: self._shift_speed(1), "]"),
            self.loop,
        ]
        self.range_commands = [
            make_action(self, "Start range here", "", state.start_range_here, "I"),
            make_action(self, "End range here", "", state.end_range_here, "O"),
            make_action(self, "Clear range", "", lambda: state.mark_range(None, None), "X"),
        ]

        self.addActions([self.back, self.play, self.forward])
        for widget in (self.scrubber, self.readout, self.speed):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.addWidget(widget)
        self.addAction(self.loop)
        for changed in (state.playhead_moved, state.results_changed, player.playing_changed):
            changed.connect(self._refresh)

    def _go_to_end(self) -> None:
        self._state.move_playhead(self.scrubber.maximum())

    def _refresh(self) -> None:
        review, position = self._state.review, self._state.playhead
        for action in (*self.commands, *self.range_commands):
            action.setEnabled(bool(review))
        if not review:
            return
        last = review.frame_count - 1
        with QSignalBlocker(self.scrubber):
            self.scrubber.setRange(0, last)
            self.scrubber.setValue(position)
        now, end = (clock_text(review.time_of(min(frame, last))) for frame in (position, last))
        self.readout.setText(f"{now:>{len(end)}} / {end}  frame {position:<{len(str(last))}}")
        name = "pause" if self._player.playing else "play"
        if self.play.property("glyph") != name:
            self.play.setText(f"&{name.title()}")
            set_glyph(self.play, name)

    def _shift_speed(self, steps: int) -> None:
        self.speed.setCurrentIndex(max(min(self.speed.currentIndex() + steps, len(_SPEEDS) - 1), 0))


class _Scrubber(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Jump to the click, as in a video player, rather than by a page."""
        grip = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        along = round(event.position().x() - grip / 2)
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), along, self.width() - grip))
        super().mousePressEvent(event)
