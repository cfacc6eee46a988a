"""Unsaved corrections, kept on disk as they are made, so that no ending of the program loses them.

A draft is a series of MessagePack messages, each after its length: all the results as they
stood at the first correction, and then the rows that each later one changed.
"""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from eartrack.core.columns import PERSON_TERMS
from eartrack.core.errors import OutputError, ResultsError
from eartrack.core.results import Side
from eartrack.core.user_data import data_folder
from eartrack.formats.claims import locked
from eartrack.formats.record import SourceFacts
from eartrack.formats.safe_files import naming_faults
from eartrack.formats.shape_blocks import ShapeStore
from eartrack.review.tracks import ROW, Results, Rows, TrackRows, Tracks, joined

FORMAT_VERSION = 2
_LENGTH_BYTES = 8
_FLOAT = np.dtype("<f8")


class Origin(msgspec.Struct, frozen=True):
    """What was being corrected."""

    facts: SourceFacts
    video: str
    csv: str | None
    csv_hash: str | None
    format: int = FORMAT_VERSION


class _Frames(msgspec.Struct):
    first: int
    times: list[float]
    skipped: list[int]
    wall_times: dict[int, str]
    people: bytes = b""
    shapes: list[bytes] = msgspec.field(default_factory=list)


class _Splice(msgspec.Struct):
    """These rows take the place of a track's from `start` to `stop`. A track left empty is gone."""

    number: int
    side: Side
    start: int
    stop: int
    rows: bytes


class Draft:
    """Holds its file's lock, so that another window does not offer it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held = ExitStack()
        self._held.enter_context(locked(path))
        self._tracks: Tracks = {}

    @classmethod
    def start(cls, origin: Origin, results: Results) -> "Draft":
        with naming_faults(Path("the draft of your corrections")):
            draft = cls(_folder() / f"{origin.facts.fingerprint}-{uuid.uuid4().hex}.draft")
        wall_times = {frame: time.isoformat() for frame, time in results.wall_times.items()}
        people = results.people.astype(_FLOAT).tobytes()
        shapes = results.shapes.blocks()
        frames = _Frames(results.first, results.times, results.skipped, wall_times, people, shapes)
        try:
            draft._append(origin, frames)
            draft.update(results.tracks)
        except OutputError:
            draft.discard()
            raise
        return draft

    def update(self, tracks: Tracks) -> None:
        changed = (n for n in {*self._tracks, *tracks} if self._tracks.get(n) is not tracks.get(n))
        self._append([_splice(n, self._tracks.get(n), tracks.get(n)) for n in changed])
        self._tracks = tracks

    def origin(self) -> Origin:
        with self.path.open("rb") as file:
            return msgspec.msgpack.decode(next(_messages(file), b""), type=Origin)

    def results(self) -> Results:
        try:
            with self.path.open("rb") as file:
                _, framing, whole, *changes = _messages(file)
            frames = msgspec.msgpack.decode(framing, type=_Frames)
            tracks: dict[int, TrackRows] = {}
            for change in (whole, *changes):
                for splice in msgspec.msgpack.decode(change, type=list[_Splice]):
                    _apply(splice, tracks)
            people = np.frombuffer(frames.people, _FLOAT).reshape(-1, 1 + PERSON_TERMS)
            shapes = ShapeStore(frames.shapes)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise ResultsError(f"{self.path}: this draft of corrections is damaged") from error
        wall_times = {n: datetime.fromisoformat(time) for n, time in frames.wall_times.items()}
        return Results(
            frames.first,
            frames.times,
            tracks,
            frames.skipped,
            wall_times,
            people=people,
            shapes=shapes,
        )

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self.close()

    def close(self) -> None:
        """Leave it for the next opening."""
        self._held.close()

    def _append(self, *messages: object) -> None:
        with naming_faults(self.path), self.path.open("ab") as file:
            size = file.tell()
            try:
                for content in map(msgspec.msgpack.encode, messages):
                    file.writelines([len(content).to_bytes(_LENGTH_BYTES), content])
                file.flush()
            except OSError:
                with suppress(OSError):
                    file.close()
                os.truncate(self.path, size)
                raise


def left_over_drafts(fingerprint: str | None = "*") -> Iterator[tuple[Draft, Origin]]:
    """Newest first, of one video or of all. Close or discard each."""
    with suppress(OSError):
        paths = _folder().glob(f"{fingerprint}-*.draft")
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
            with suppress(OutputError):
                draft = Draft(path)
                with suppress(OSError, msgspec.DecodeError):
                    if (origin := draft.origin()).format <= FORMAT_VERSION:
                        yield draft, origin
                        continue
                draft.close()


def _folder() -> Path:
    return data_folder() / "drafts"


def _messages(file: BinaryIO) -> Iterator[bytes]:
    """A last one that was cut off is left out."""
    left = os.fstat(file.fileno()).st_size
    while (left := left - _LENGTH_BYTES) >= 0:
        length = int.from_bytes(file.read(_LENGTH_BYTES))
        if (left := left - length) >= 0:
            yield file.read(length)


def _splice(number: int, old: TrackRows | None, new: TrackRows | None) -> _Splice:
    """Only the rows that differ, or moving one box would write an hour's track again."""
    before, after = (track.rows if track else np.empty(0, ROW) for track in (old, new))
    count = min(len(before), len(after))
    ahead = _matching(before[:count], after[:count]).argmin()
    count -= int(ahead)
    behind = _matching(before[len(before) - count :], after[len(after) - count :], -1).argmin()
    saved = io.BytesIO()
    np.save(saved, after[ahead : len(after) - behind])
    side = new.side if new else Side.LEFT
    return _Splice(number, side, int(ahead), len(before) - int(behind), saved.getvalue())


def _matching(ones: Rows, others: Rows, step: int = 1) -> NDArray[np.bool_]:
    """Whether each pair is the same, and then False. As bytes, so that NaN equals NaN."""
    plain = f"V{ROW.itemsize}"
    return np.append((ones.view(plain) == others.view(plain))[::step], False)


def _apply(splice: _Splice, tracks: dict[int, TrackRows]) -> None:
    old = tracks.pop(splice.number).rows if splice.number in tracks else np.empty(0, ROW)
    saved = np.load(io.BytesIO(splice.rows))
    # By name, so that a draft outlives the adding of a column.
    added = np.zeros(len(saved), ROW)
    for name in ROW.names or ():
        is_float = added[name].dtype.kind == "f"
        added[name] = saved[name] if name in saved.dtype.names else np.nan if is_float else 0
    if len(rows := joined(old[: splice.start], added, old[splice.stop :])):
        tracks[splice.number] = TrackRows(splice.side, rows)
