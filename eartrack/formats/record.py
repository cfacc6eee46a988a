"""The JSON file beside each CSV, which says what made it and from what."""

import hashlib
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec

from eartrack.core.columns import PERSON_TERMS
from eartrack.formats.shape_blocks import Entry, unpack
from eartrack.sources.base import WHOLE, Source, Span

FORMAT_VERSION = 3
_SAMPLE_BYTES = 1 << 18


class SettingsUsed(msgspec.Struct, frozen=True):
    """The settings that decide the results, with the defaults filled in."""

    threshold: float
    min_ear: float
    smoothing: float
    mirrored: bool
    exhaustive: bool
    masks: bool
    ears_alone: bool = True
    """Ears of any size were also looked for without a head, as they always were in format 1."""


class SourceFacts(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    width: int
    height: int
    rate: float | None = None
    """None for a still."""
    fingerprint: str | None = None
    span: Span = WHOLE
    model_hash: str | None = None
    head_model_hash: str | None = None
    """None where no people were looked for."""
    landmark_model_hash: str | None = None
    """None where the ears were given no landmarks and no quality."""
    mask_model_hash: str | None = None
    settings: SettingsUsed | None = None
    """None for results read from a CSV that had no record of them."""
    corrected: bool = False
    damage: str | None = None


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    program: str
    sources: list[SourceFacts]
    csv_hash: str | None = None
    """Of the CSV as eartrack wrote it."""
    last_frame: int | None = None
    """Of its last source."""
    people: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"[]"))
    """Those in each frame, for which the CSV has no rows. `stored_people` reads them."""
    landmarks: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"[]"))
    """All those of each ear, of which the CSV has three. `stored_shapes` reads them."""


def record_path(csv: Path) -> Path:
    return csv.with_name(csv.name + ".json")


def csvs_beside(video: Path) -> tuple[Path, Path]:
    """A recording's name for its CSV, and an archive's."""
    return video.with_suffix(".csv"), video.with_name(video.name + ".csv")


def described_csv(path: Path) -> Path:
    """The CSV whose record this would be; for any other name, the path itself."""
    csv = path.with_suffix("")
    return csv if path.suffix == ".json" and csv.is_file() else path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def was_edited(csv: Path, record: Record, its_hash: str | None = None) -> bool:
    return bool(record.csv_hash) and record.csv_hash != (its_hash or file_hash(csv))


def stored_people(record: Record) -> list[tuple[int, int, list[float]]]:
    """For each person in each frame: the source's position, the frame, and `person_terms`."""
    terms = Annotated[list[float], msgspec.Meta(min_length=PERSON_TERMS, max_length=PERSON_TERMS)]
    source = Annotated[int, msgspec.Meta(ge=0, lt=len(record.sources))]
    return msgspec.json.decode(record.people, type=list[tuple[source, int, terms]])


def stored_shapes(record: Record) -> Iterator[Entry]:
    blocks = msgspec.json.decode(record.landmarks, type=list[bytes])
    return chain.from_iterable(map(unpack, blocks))


def encode_record(
    sources: list[SourceFacts],
    csv_hash: str | None = None,
    last_frame: int | None = None,
    people: Iterable[bytes] = (),
    landmarks: Iterable[bytes] = (),
) -> Iterator[bytes]:
    """In pieces, since `people` and `landmarks`, the contents of those lists, may be long."""
    program = f"eartrack {version('eartrack')}"
    record = Record(
        format=FORMAT_VERSION,
        program=program,
        sources=sources,
        csv_hash=csv_hash,
        last_frame=last_frame,
    )
    start, between, end = msgspec.json.format(msgspec.json.encode(record)).rsplit(b"]", 2)
    return chain([start], people, [b"]" + between], landmarks, [b"]" + end + b"\n"])


def read_record(path: Path) -> Record | None:
    """None if there is none, or it is some other file."""
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Record)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return None


def fingerprint(path: Path) -> str:
    """Tells files apart without reading them whole, whatever they are called."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for eighth in range(9):
            file.seek(max(size - _SAMPLE_BYTES, 0) * eighth // 8)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def _fingerprint_of(files: list[Path]) -> str | None:
    if len(files) < 2:
        return fingerprint(files[0]) if files else None
    # Numbered pictures: every size, and the contents of nine.
    present = [file for file in files if file.is_file()]
    samples = [fingerprint(present[(len(present) - 1) * eighth // 8]) for eighth in range(9)]
    sizes = [file.stat().st_size for file in present]
    return hashlib.sha256(str((sizes, samples)).encode()).hexdigest()


def printable(name: object) -> str:
    """A name that can be written as UTF-8, even if the file system's bytes are not."""
    return str(name).encode(errors="backslashreplace").decode()


def facts_of(source: Source) -> SourceFacts:
    return SourceFacts(
        name=printable(source.name),
        width=source.width,
        height=source.height,
        rate=source.rate,
        fingerprint=_fingerprint_of(source.files),
        span=source.span,
    )
