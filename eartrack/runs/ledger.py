"""Which CSV an archived video's further outputs were made from, so that none goes stale unseen."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from eartrack.core.outputs import CROPS, CSV, OUTPUT_KINDS, VIDEO, OutputKind, Outputs
from eartrack.formats.record import file_hash, fingerprint
from eartrack.formats.safe_files import unfinished_mark, write_whole

_OPTIONS = {
    CROPS: {"switch": "sharpest", "best": "best"},
    VIDEO: {"switch": "trails", "draw_landmarks": "draw_landmarks"},
}
"""What changes each kind: the fields of `_Entry`, and those of `Outputs` that they keep."""


class _Entry(msgspec.Struct):
    csv_hash: str | None = None
    """None while it is unfinished."""
    contents: str | None = None
    switch: bool = False
    best: int | None = None
    draw_landmarks: bool = False


class Ledger:
    """Kept in `NAME.outputs.json`, for a video that has outputs besides its CSV."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem
        self._path = stem.with_name(f"{stem.name}.outputs.json")
        self.lock_file = stem.with_name(f".{stem.name}.job.lock")
        self._entries: dict[str, _Entry] = {}

    def read(self) -> None:
        # Without it, outputs count as someone else's, which loses nothing.
        with suppress(OSError, msgspec.DecodeError):
            self._entries = msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Entry])

    def due(self, asked: Outputs, csv_hash: str | None) -> Outputs:
        """Those that are not current, of the ones asked for and the ones that were made before."""
        wanted = asked
        for name, entry in self._entries.items():
            kind = OUTPUT_KINDS.get(name)
            if kind and kind not in asked.paths and self._is_untouched(kind):
                options = {it: getattr(entry, kept) for kept, it in _OPTIONS.get(kind, {}).items()}
                paths = {**wanted.paths, kind: kind.path_for(self._stem)}
                wanted = replace(wanted, paths=paths, **options)
        stale = {
            kind: path
            for kind, path in wanted.paths.items()
            if not (
                csv_hash and self._entries.get(kind.name) == self._entry(kind, wanted, csv_hash)
            )
        }
        return replace(wanted, paths=stale)

    def untouched(self, outputs: Outputs) -> list[OutputKind]:
        """Those that eartrack made and nobody has changed since, so that they may be made again."""
        return [kind for kind in outputs.paths if self._is_untouched(kind)]

    def unrenewable(self, but: Outputs) -> list[Path]:
        """Those that exist, and are not known to be as eartrack made them."""
        kinds = [kind for kind in OUTPUT_KINDS.values() if kind not in (CSV, *but.paths)]
        paths = [kind.path_for(self._stem) for kind in kinds if not self._is_untouched(kind)]
        return [path for path in paths if path.exists()]

    def note_begun(self, outputs: Outputs) -> None:
        self._note({kind: _Entry(**_options(kind, outputs)) for kind in outputs.paths})

    def note_finished(self, outputs: Outputs, csv_hash: str) -> None:
        self._note({kind: self._entry(kind, outputs, csv_hash) for kind in outputs.paths})

    def _note(self, entries: dict[OutputKind, _Entry]) -> None:
        if entries:
            self._entries |= {kind.name: entry for kind, entry in entries.items()}
            write_whole(self._path, msgspec.json.format(msgspec.json.encode(self._entries)) + b"\n")

    def _is_untouched(self, kind: OutputKind) -> bool:
        entry = self._entries.get(kind.name)
        return bool(entry and (not entry.csv_hash or entry.contents == self._contents(kind)))

    def _entry(self, kind: OutputKind, outputs: Outputs, csv_hash: str) -> _Entry:
        return _Entry(csv_hash, self._contents(kind), **_options(kind, outputs))

    def _contents(self, kind: OutputKind) -> str | None:
        path = kind.path_for(self._stem)
        if path.is_file():
            return fingerprint(path) if kind == VIDEO else file_hash(path)
        if not path.is_dir() or unfinished_mark(path).exists():
            return None
        listing = sorted((f.relative_to(path).parts, f.stat().st_size) for f in path.rglob("*.png"))
        return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _options(kind: OutputKind, outputs: Outputs) -> dict[str, Any]:
    return {kept: getattr(outputs, name) for kept, name in _OPTIONS.get(kind, {}).items()}
