"""The operator's page: the desk of live sources, with recording, OSC and guided capture."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from eartrack.analysis.models import Models
from eartrack.gui.live.desk import Desk
from eartrack.gui.live.guide_panel import GuidePanel
from eartrack.gui.live.osc_control import OscControl
from eartrack.gui.live.record_control import RecordControl
from eartrack.gui.live.tile import Tile
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import make_action

_TICK_MS = 250


class LivePage(QWidget):
    told = Signal(object)
    status_changed = Signal(str)

    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        self._models = models
        self.desk = Desk(preferences, models)
        self.recording = RecordControl(self.desk, preferences)
        self.sending = OscControl(self.desk, preferences)
        self.guided = GuidePanel(self.desk, preferences)
        self.rename = make_action(self, "Re&name source…", "", self._rename, "F2")
        self.select_next = make_action(self, "Select ne&xt source", "", self._select_next, "F6")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.guided.banner, 0, 0)
        layout.addWidget(self.desk, 1, 0)
        layout.addWidget(self.guided, 0, 1, 2, 1)
        layout.setColumnStretch(0, 4)
        self.guided.switched.connect(
            lambda: layout.setColumnStretch(1, int(bool(self.guided.guide)))
        )

        for part in (self.desk, self.recording, self.guided):
            part.told.connect(self.told)
        self.desk.changed.connect(self._note_sources)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        self._note_sources()

    def may_stop(self) -> bool:
        """Ask first, if that would end a recording or lose pictures."""
        return self.recording.may_stop() and self.guided.may_drop_pictures()

    def stop(self) -> None:
        self._end_work()
        self.desk.put_aside()

    def remove(self, tile: Tile) -> None:
        """It asks first, as `may_stop` does."""
        if len(self.desk.tiles) > 1:
            if self.recording.may_stop(tile):
                self.desk.remove(tile)
        elif self.may_stop():
            self._end_work()
            self.desk.remove(tile)

    def shut_down(self) -> None:
        self.stop()
        self.recording.wait()
        self.desk.wait()

    def _end_work(self) -> None:
        for part in (self.recording, self.sending, self.guided):
            part.stop()

    def _rename(self) -> None:
        assert self.desk.selected
        self.desk.rename(self.desk.selected)

    def _select_next(self) -> None:
        assert self.desk.selected
        tiles = self.desk.tiles
        self.desk.select(tiles[(tiles.index(self.desk.selected) + 1) % len(tiles)])

    def _note_sources(self) -> None:
        count = len(self.desk.tiles)
        for action in (self.rename, self.sending.action, self.guided.action):
            action.setEnabled(count > 0)
        self.select_next.setEnabled(count > 1)
        self._tick()

    def _tick(self) -> None:
        self.desk.show_states()
        self.recording.check()
        self.sending.check()
        if tile := self.desk.selected:
            name = [tile.source.name] if len(self.desk.tiles) > 1 else []
            parts = [*name, *tile.status(), self._models.device.upper()]
            self.status_changed.emit("  ·  ".join(parts))
