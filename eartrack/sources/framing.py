"""Whether a file that states no duration is whole, going by the sizes that its parts state."""

import re
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_TRANSPORT_SYNC = 0x47
_LONGEST_PROGRAM_PACKET = 70_000
_PROGRAM_PACKET = re.compile(rb"\0\0\x01[\xbb-\xff](?=(..))", re.DOTALL)
_PROGRAM_END = re.compile(rb"\0*(\x01\xb9\0*)?")
_OGG_HEADER_BYTES, _OGG_IS_LAST = 27, 4
_SEGMENT = b"\x18\x53\x80\x67"


class Framing(Enum):
    WHOLE = auto()
    """As far as can be told."""
    CUT = auto()
    """Its last part is unfinished."""
    BROKEN = auto()
    """A part before its end is spoilt or missing."""


def framing_of(path: Path, format_name: str) -> Framing:
    if not (check := _CHECKS.get(format_name.partition(",")[0])):
        return Framing.WHOLE
    with path.open("rb") as file:
        return check(file, path.stat().st_size)


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(max(start, 0))
    return file.read(count)


def _whole_if(condition: bool) -> Framing:
    return Framing.WHOLE if condition else Framing.CUT


def _transport_stream(file: BinaryIO, size: int) -> Framing:
    """The last two packets begin with the sync byte. Blu-ray's put four bytes of time before it."""
    tail = _read(file, size - 1024, 1024).rjust(1024, b"\0")
    starts = ((188 if step == 192 else step, step) for step in _TRANSPORT_PACKET_BYTES)
    return _whole_if(any(tail[-n] == tail[-n - step] == _TRANSPORT_SYNC for n, step in starts))


def _program_stream(file: BinaryIO, size: int) -> Framing:
    """Some packet ends where the file does, but for an end code and padding."""
    tail = _read(file, size - _LONGEST_PROGRAM_PACKET, _LONGEST_PROGRAM_PACKET)
    ends = (found.end() + 2 + int.from_bytes(found[1]) for found in _PROGRAM_PACKET.finditer(tail))
    return _whole_if(any(end <= len(tail) and _PROGRAM_END.fullmatch(tail, end) for end in ends))


def _ogg(file: BinaryIO, size: int) -> Framing:
    """Each stream numbers its pages, and marks its last."""
    position, awaited = 0, dict[bytes, int]()
    while size - position >= _OGG_HEADER_BYTES:
        header = _read(file, position, _OGG_HEADER_BYTES)
        if not header.startswith(b"OggS"):
            return Framing.BROKEN if awaited else Framing.WHOLE
        stream, number = header[14:18], int.from_bytes(header[18:22], "little")
        # One who joins a broadcast gets its headers, and then its current page.
        is_skipped = awaited.get(stream, number) != number
        if is_skipped and awaited[stream] > 2:
            return Framing.BROKEN
        awaited[stream] = number + 1
        if header[5] & _OGG_IS_LAST:
            del awaited[stream]
        position += _OGG_HEADER_BYTES + header[26] + sum(file.read(header[26]))
    return _whole_if(position <= size and not awaited)


def _fragmented_mp4(file: BinaryIO, size: int) -> Framing:
    """FFmpeg takes a spoilt fragment for the end. Other MP4 files may end in anything."""
    position, is_fragmented = 0, False
    while size - position >= 8:
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = {0: size - position, 1: int.from_bytes(header[8:])}.get(length, length)
        if length < 8 or not re.fullmatch(rb"[ -~]{4}", kind):
            return Framing.BROKEN if is_fragmented else Framing.WHOLE
        is_fragmented |= kind == b"moof"
        position += length
    return _whole_if(position == size or not is_fragmented)


def _matroska(file: BinaryIO, size: int) -> Framing:
    """Each element has an ID and a size, whose lengths show in their leading zeros."""
    position = 0
    # Chrome ends its recordings with the ID of a block that it never writes.
    while position < size - 1:
        header = _read(file, position, 18).ljust(18, b"\0")
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header[id_bytes].bit_length()
        if id_bytes > 4 or size_bytes > 8:
            return Framing.CUT
        unknown = (1 << 7 * size_bytes) - 1
        length = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown
        is_entered = length == unknown or header.startswith(_SEGMENT)
        position += id_bytes + size_bytes + (0 if is_entered else length)
    return _whole_if(position <= size)


def _ending_in(mark: bytes) -> Callable[[BinaryIO, int], Framing]:
    """A line break, or the boundary of an HTTP stream, may follow it."""
    return lambda file, size: _whole_if(mark in _read(file, size - 64, 64))


_CHECKS: dict[str, Callable[[BinaryIO, int], Framing]] = {
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "ogg": _ogg,
    "mov": _fragmented_mp4,
    "matroska": _matroska,
    "gif": _ending_in(b"\0;"),
    **dict.fromkeys(("mjpeg", "jpeg_pipe"), _ending_in(b"\xff\xd9")),
}
"""By FFmpeg's name for the format."""
