"""The live sources side by side: adding, choosing, renaming and removing them."""

import math
from functools import partial

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QInputDialog, QVBoxLayout, QWidget

from eartrack.analysis.models import Models
from eartrack.core.errors import SettingsError
from eartrack.gui.live.named_source import (
    LONGEST_NAME,
    MOST_SOURCES,
    LiveAddress,
    NamedSource,
    name_problem,
    usual_name,
)
from eartrack.gui.live.tile import Tile
from eartrack.gui.preferences import Preferences
from eartrack.runs.live_session import LiveSession

_GAP = 4
_STACKED_BELOW = 1.25
"""Of the desk's width over its height."""


class Desk(QWidget):
    changed = Signal()
    """A source came, went, was renamed or was selected."""
    told = Signal(object)
    added = Signal(object)
    removing = Signal(object)
    """With a tile whose session is about to stop."""
    change_wanted = Signal(object)
    removal_wanted = Signal(object)
    _news = Signal()

    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        self.tiles: list[Tile] = []
        self.selected: Tile | None = None
        self.set_aside = preferences.remembered.sources
        """The sources that `restore` brings back. Those of this run still have their secrets."""
        self.ears = QWidget()
        """Every source's zoomed ears, for the window's side panel."""
        self._preferences, self._models = preferences, models
        self._is_remembered = True
        self._columns = 1
        self._stopped: list[LiveSession] = []
        self._grid, self._ear_column = QGridLayout(self), QVBoxLayout(self.ears)
        for layout in (self._grid, self._ear_column):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(_GAP)
        self._news.connect(self.refresh)
        preferences.changed.connect(self._apply_settings)

    @property
    def sources(self) -> list[NamedSource]:
        return [tile.source for tile in self.tiles]

    def others(self, tile: Tile | None) -> list[NamedSource]:
        return [other.source for other in self.tiles if other is not tile]

    def add(self, address: LiveAddress, name: str = "", *, remember: bool = True) -> None:
        """Unless it is to be remembered, the stored sources stay as they are for the next start."""
        if same := next((tile for tile in self.tiles if tile.source.is_at(address)), None):
            self.select(same)
            return
        free = set(range(1, MOST_SOURCES + 1)) - {source.number for source in self.sources}
        if not free:
            raise SettingsError(f"The window shows {MOST_SOURCES} sources at most; close one first")
        if not name or name_problem(name, self.sources):
            name = usual_name(address, self.sources)
        mirrored = self._preferences.settings.mirrored and not self.tiles
        self._is_remembered = remember
        self.select(self._open(NamedSource(min(free), name, address, mirrored)))
        self._remember()

    def reconnect(self, tile: Tile, address: LiveAddress, name: str) -> None:
        """Put a fresh tile in this one's place."""
        self._close(tile)
        number, mirrored = tile.source.number, tile.source.mirrored
        name = name or usual_name(address, self.sources)
        self.select(self._open(NamedSource(number, name, address, mirrored)))
        self._remember()

    def rename(self, tile: Tile) -> None:
        typed, agreed = QInputDialog.getText(self, "Rename source", "Name", text=tile.source.name)
        if not (agreed and (name := " ".join(typed.split())[:LONGEST_NAME])):
            return
        if problem := name_problem(name, self.others(tile)):
            self.told.emit(SettingsError(problem))
            return
        tile.source = msgspec.structs.replace(tile.source, name=name)
        self._is_remembered = True
        self._arrange()
        self._remember()
        self.changed.emit()

    def remove(self, tile: Tile) -> None:
        self._close(tile)
        self._remember()
        self.select(self.selected or next(iter(self.tiles), None))

    def put_aside(self) -> None:
        """Release every source, but keep them for `restore` and for the next start."""
        if not self.tiles:
            return
        if self._is_remembered:
            self.set_aside = tuple(self.sources)
        for tile in list(self.tiles):
            self._close(tile)
        self.select(None)

    def restore(self) -> None:
        if not self.tiles and self.set_aside:
            self._is_remembered = True
            for source in self.set_aside[:MOST_SOURCES]:
                self._open(source)
            self.select(self.tiles[0])

    def select(self, tile: Tile | None) -> None:
        """The settings' "Source is mirrored" is the selected source's own."""
        self.selected = tile
        self._preferences.change(mirrored=bool(tile and tile.source.mirrored))
        self.show_states()
        self.changed.emit()

    def refresh(self) -> None:
        for tile in self.tiles:
            tile.refresh()

    def show_states(self) -> None:
        self.refresh()
        for tile in self.tiles:
            tile.show_state(is_selected=tile is self.selected and len(self.tiles) > 1)

    def wait(self) -> None:
        """For the threads of closed sources to end."""
        for session in self._stopped:
            session.wait(2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._best_columns() != self._columns:
            self._arrange()

    def _open(self, source: NamedSource) -> Tile:
        tile = Tile(source, self._preferences, self._models, self._news.emit)
        tile.chosen.connect(partial(self.select, tile))
        tile.header.rename_wanted.connect(partial(self.rename, tile))
        tile.header.removal_wanted.connect(partial(self.removal_wanted.emit, tile))
        for signal in (tile.header.change_wanted, tile.address_wanted):
            signal.connect(partial(self.change_wanted.emit, tile))
        tile.retry_wanted.connect(lambda: self.reconnect(tile, source.address, tile.source.name))
        self.tiles = sorted([*self.tiles, tile], key=lambda each: each.source.number)
        self._arrange()
        self.added.emit(tile)
        return tile

    def _close(self, tile: Tile) -> None:
        self.removing.emit(tile)
        self.tiles.remove(tile)
        if tile is self.selected:
            self.selected = None
        if tile.session:
            tile.session.stop()
            self._stopped = [each for each in self._stopped if not each.has_ended] + [tile.session]
        for widget in (tile, tile.ears):
            widget.hide()
            widget.deleteLater()
        self._arrange()

    def _arrange(self) -> None:
        for layout in (self._grid, self._ear_column):
            while layout.takeAt(0):
                pass
        count = len(self.tiles)
        columns = self._columns = self._best_columns()
        for line in range(2):
            self._grid.setColumnStretch(line, int(line < columns))
            self._grid.setRowStretch(line, int(line < math.ceil(count / columns)))
        for position, tile in enumerate(self.tiles):
            self._grid.addWidget(tile, *divmod(position, columns))
            self._ear_column.addWidget(tile.ears, 1)
            tile.ears.set_title(tile.source.name if count > 1 else "")

    def _best_columns(self) -> int:
        """Two lie side by side, unless one above the other makes wide pictures clearly larger."""
        is_tall = self.width() < _STACKED_BELOW * self.height()
        return 1 if len(self.tiles) < 2 or (len(self.tiles) == 2 and is_tall) else 2

    def _apply_settings(self) -> None:
        tile, mirrored = self.selected, self._preferences.settings.mirrored
        if tile and tile.source.mirrored != mirrored:
            tile.source = msgspec.structs.replace(tile.source, mirrored=mirrored)
            self._remember()
        for tile in self.tiles:
            if tile.session:
                tile.session.apply(tile.settings)

    def _remember(self) -> None:
        if self._is_remembered:
            self.set_aside = tuple(self.sources)
            self._preferences.change(sources=tuple(s.less_secrets() for s in self.sources))
