"""The one Record button, which records every source on the desk."""

from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMessageBox

from eartrack.core.errors import EartrackError, OutputError
from eartrack.gui.live.desk import Desk
from eartrack.gui.live.tile import Tile
from eartrack.gui.preferences import Preferences
from eartrack.gui.widgets.actions import make_action, set_glyph
from eartrack.runs.recorder import Recorder
from eartrack.runs.recording import SharedClock, camera_videos

_Button = QMessageBox.StandardButton


@dataclass
class _Take:
    """From one press of Record to the next."""

    video: Path
    """What its files are named after."""
    clock: SharedClock = field(default_factory=SharedClock)
    names: dict[Tile, str] = field(default_factory=dict)
    """Each source that has joined, as it was called then."""
    recorders: list[Recorder] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)


class RecordControl(QObject):
    told = Signal(object)
    recorded = Signal(object)

    def __init__(self, desk: Desk, preferences: Preferences) -> None:
        super().__init__(desk)
        self._desk, self._preferences = desk, preferences
        self._take: _Take | None = None
        self._finishing: list[_Take] = []
        tip = "Record every source as clean video, with its CSV"
        self.action = make_action(desk, "&Record", tip, self._toggle, "Ctrl+R", "record")
        self.action.setEnabled(False)
        desk.added.connect(lambda tile: tile.analysed.connect(lambda: self._join(tile)))
        desk.removing.connect(self._leave)

    @property
    def is_recording(self) -> bool:
        return self._take is not None

    def may_stop(self, tile: Tile | None = None) -> bool:
        """Ask first, if closing this source, or all of them, would end a recording."""
        if not self._take or (tile and not (tile.session and tile.session.recorder)):
            return True
        which = "of this source" if tile and len(self._desk.tiles) > 1 else "that is running"
        question = f"End the recording {which}? What it has so far is kept."
        buttons = _Button.Yes | _Button.Cancel
        answer = QMessageBox.question(self._desk, "eartrack", question, buttons, _Button.Cancel)
        return answer == _Button.Yes

    def stop(self) -> None:
        if take := self._take:
            for tile in self._desk.tiles:
                self._leave(tile)
            take.absent = [tile.source.name for tile in self._desk.tiles if tile not in take.names]
            self._finishing.append(take)
            self._take = None
            self._show("&Record", "Record", "record")

    def wait(self) -> None:
        for recorder in (recorder for take in self._finishing for recorder in take.recorders):
            recorder.is_done(None)

    def check(self) -> None:
        """Notice files that have failed, and those that are finished."""
        if self._take:
            self._drop_failed(self._take)
        for take in [take for take in self._finishing if all(r.is_done() for r in take.recorders)]:
            self._finishing.remove(take)
            self._report(take)
        has_picture = any(tile.view.shown for tile in self._desk.tiles)
        self.action.setEnabled(has_picture or self.is_recording)

    def _toggle(self) -> None:
        if self._take:
            self.stop()
            return
        self._take = _Take(self._preferences.new_file("recording", ".mp4"))
        self._show("Stop &recording", "Stop", "stop")
        for tile in self._desk.tiles:
            self._join(tile)
        self.check()

    def _join(self, tile: Tile) -> None:
        """Each source joins with its first picture, however late that comes."""
        take = self._take
        if not (take and tile not in take.names and tile.session and tile.view.shown):
            return
        take.names[tile] = tile.source.name
        video = camera_videos(take.video, take.names.values())[-1]
        try:
            take.recorders.append(tile.session.record(video, take.clock))
        except EartrackError as error:
            take.faults.append(str(error))
            self.told.emit(error)

    def _leave(self, tile: Tile) -> None:
        if tile.session:
            tile.session.stop_recording()

    def _drop_failed(self, take: _Take) -> None:
        """The others carry on, for as long as there are any."""
        running = 0
        for session in (tile.session for tile in self._desk.tiles):
            if session and (recorder := session.recorder):
                if recorder.error:
                    session.stop_recording()
                    self.told.emit(recorder.error)
                else:
                    running += 1
        if not running and (take.faults or any(each.error for each in take.recorders)):
            self.stop()

    def _report(self, take: _Take) -> None:
        videos = [recorder.video for recorder in take.recorders if not recorder.error]
        faults = take.faults + [str(each.error) for each in take.recorders if each.error]
        faults += [f"{name} gave no picture, so it has no file" for name in take.absent]
        news = [f"Recorded {videos[0]} and its CSV"] if videos else []
        if len(videos) > 1:
            names = ", ".join(video.name for video in videos)
            news = [f"Recorded {names} and their CSVs, in {take.video.parent}"]
        text = "\n".join(news + faults)
        self.told.emit(OutputError(text) if faults else text)
        for video in reversed(videos):
            self.recorded.emit(video)

    def _show(self, text: str, brief: str, icon: str) -> None:
        self.action.setText(text)
        self.action.setIconText(brief)
        set_glyph(self.action, icon)
