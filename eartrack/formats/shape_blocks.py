"""Many ears' landmarks, packed without loss into about a fifth of their size as text.

docs/formats.md describes a block. Records, drafts and the window's results all hold them so.
"""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eartrack.core.columns import POINT_SCALE, saved_box, saved_points
from eartrack.core.results import LANDMARKS, Box, Ear, Side
from eartrack.core.shapes import Shape

BLOCK_EARS = 256
_WORD = np.dtype("<i4")
_LABELS = 5
"""Before the box in each row: its place in the block, the source, frame, track and side."""
_POINTS_AT = _LABELS + len(Box._fields)
_WORDS = _POINTS_AT + 2 * LANDMARKS
_UNKNOWN, _LARGEST = -(2**31), 2**31 - 1
_BIAS = 128
"""With this added, a small difference of either sign has one byte that is not zero."""
_SIDES = tuple(Side)


class Entry(NamedTuple):
    source: int
    """Its position in the record."""
    frame: int
    track_id: int
    shape: Shape


def entry_of(ear: Ear, frame: int, source: int = 0) -> Entry:
    assert ear.landmarks is not None
    return Entry(source, frame, ear.track_id or 0, Shape(saved_box(ear), ear.side, ear.landmarks))


def pack(entries: Sequence[Entry]) -> bytes:
    """Up to `BLOCK_EARS` of them."""
    labels = np.array(
        [(place, *each[:3], _SIDES.index(each.shape.side)) for place, each in enumerate(entries)]
    )
    boxes = np.rint(np.array([each.shape.box for each in entries]) * POINT_SCALE)
    points = np.rint(np.array([each.shape.points for each in entries]) * POINT_SCALE)
    offsets = (points - boxes[:, None, :2]).reshape(len(entries), -1)
    rows = np.hstack([labels, boxes, offsets]).clip(-_LARGEST, _LARGEST)
    rows[np.isnan(rows)] = _UNKNOWN
    # An ear changes little from frame to frame, so most bytes of these differences are alike.
    by_track = rows.astype(_WORD)[np.lexsort((labels[:, 3], labels[:, 1]))]
    steps = np.diff(by_track, axis=0, prepend=np.zeros((1, _WORDS), _WORD)) + _BIAS
    planes = steps.view(np.uint8).reshape(len(entries), _WORDS, _WORD.itemsize).T
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    return deflater.compress(planes.tobytes()) + deflater.flush()


def unpack(block: bytes) -> list[Entry]:
    """Raises `ValueError` if it is damaged."""
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(block, BLOCK_EARS * _WORDS * _WORD.itemsize + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if not (inflater.eof and content):
        raise ValueError("a block has the wrong length")
    planes = np.frombuffer(content, np.uint8).reshape(_WORD.itemsize, _WORDS, -1)
    steps = np.ascontiguousarray(planes.T).view(_WORD)[..., 0] - _BIAS
    by_track = steps.cumsum(axis=0, dtype=_WORD)
    rows = by_track[by_track[:, 0].argsort()]
    boxes, offsets = rows[:, _LABELS:_POINTS_AT], rows[:, _POINTS_AT:].reshape(-1, LANDMARKS, 2)
    points = (np.where(offsets == _UNKNOWN, np.nan, offsets) + boxes[:, None, :2]) / POINT_SCALE
    return [
        Entry(source, frame, track_id, Shape(Box(*box), _SIDES[bool(side)], its_points))
        for (source, frame, track_id, side), box, its_points in zip(
            rows[:, 1:_LABELS].tolist(), (boxes / POINT_SCALE).tolist(), points, strict=True
        )
    ]


_unpacked = lru_cache(maxsize=32)(unpack)
"""Enough for a stretch of a crowd, which is read one track after another."""


class ShapeStore:
    """A list of shapes that only grows, and that takes little memory."""

    def __init__(self, blocks: Iterable[bytes] = ()) -> None:
        self._blocks = list(blocks)
        self._newest = unpack(self._blocks.pop()) if self._blocks else []

    def add(self, entry: Entry) -> int:
        """Returns its position."""
        if len(self._newest) == BLOCK_EARS:
            self._blocks.append(pack(self._newest))
            self._newest = []
        # As packing will round them, so that a shape is the same before and after.
        shape = entry.shape._replace(points=saved_points(entry.shape.points))
        self._newest.append(entry._replace(shape=shape))
        return len(self._blocks) * BLOCK_EARS + len(self._newest) - 1

    def __getitem__(self, position: int) -> Shape:
        number, place = divmod(position, BLOCK_EARS)
        if number == len(self._blocks):
            return self._newest[place].shape
        return _unpacked(self._blocks[number])[place].shape

    def blocks(self) -> list[bytes]:
        return [*self._blocks, *([pack(self._newest)] if self._newest else [])]
