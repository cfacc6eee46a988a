"""What the window remembers from one run to the next."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from PySide6.QtCore import QObject, QSettings, QStandardPaths, Signal

from eartrack.core.errors import SettingsError
from eartrack.core.file_names import numbered
from eartrack.core.settings import Settings
from eartrack.formats.record import printable
from eartrack.gui.live.named_source import NamedSource
from eartrack.sources.camera import DEFAULT_RATE, DEFAULT_SIZE

Theme = Literal["system", "light", "dark"]
_RECENT_FILES = 8


class Remembered(msgspec.Struct, frozen=True):
    """Only a named source remembers that it is mirrored, or the next one's sides would swap."""

    threshold: float | None = None
    min_ear: float | None = None
    smoothing: float = Settings().smoothing
    masks: bool = False
    mirror_preview: bool = False
    trails: bool = False
    landmarks: bool = True
    theme: Theme = "system"
    recent: tuple[str, ...] = ()
    recordings: str | None = None
    camera: int = 0
    camera_size: tuple[int, int] = DEFAULT_SIZE
    camera_rate: float = DEFAULT_RATE
    sources: tuple[NamedSource, ...] = ()
    """The operator's desk, with no secret in any address."""
    osc_listener: str = "127.0.0.1:9000"
    """Only what is offered: nothing is sent until it is asked for again."""


class Preferences(QObject):
    changed = Signal()

    def __init__(self, store: QSettings) -> None:
        super().__init__()
        self.store = store
        self._given: set[str] = set()
        """Names whose files another thread may be about to make."""
        try:
            self.remembered = kept = msgspec.json.decode(
                str(store.value("remembered", "{}")), type=Remembered
            )
            self.settings = Settings(
                threshold=kept.threshold,
                min_ear=kept.min_ear,
                smoothing=kept.smoothing,
                masks=kept.masks,
            )
        except (msgspec.DecodeError, SettingsError):
            self.remembered, self.settings = Remembered(), Settings()

    def change(self, **values: object) -> None:
        """Set fields of the settings, of what is remembered, or of both."""
        analysis = {name: value for name, value in values.items() if hasattr(self.settings, name)}
        kept = {name: value for name, value in values.items() if hasattr(self.remembered, name)}
        self.settings = replace(self.settings, **analysis)  # type: ignore[arg-type]
        self.remembered = msgspec.structs.replace(self.remembered, **kept)
        self.store.setValue("remembered", msgspec.json.encode(self.remembered).decode())
        self.changed.emit()

    def add_recent(self, path: Path) -> None:
        name = printable(path.absolute())
        others = (other for other in self.remembered.recent if other != name)
        self.change(recent=(name, *others)[:_RECENT_FILES])

    def new_file(self, kind: str, suffix: str) -> Path:
        """A name that nothing in the folder for recordings and snapshots has, or starts with."""
        stems = numbered(f"{kind}-{datetime.now():%Y%m%d-%H%M%S}")
        free = (s for s in stems if s not in self._given and not any(self.folder.glob(f"{s}*")))
        self._given.add(stem := next(free))
        return self.folder / f"{stem}{suffix}"

    @property
    def folder(self) -> Path:
        videos = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.MoviesLocation)
        return Path(self.remembered.recordings or Path(videos) / "eartrack")
