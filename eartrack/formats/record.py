"""The JSON file beside each CSV, which says what made it and from what."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import msgspec

from eartrack.sources.base import WHOLE, Source, Span

FORMAT_VERSION = 1
_SAMPLE_BYTES = 1 << 18


class SettingsUsed(msgspec.Struct, frozen=True):
    """The settings that decide the results, with the defaults filled in."""

    threshold: float
    min_ear: float
    smoothing: float
    mirrored: bool
    exhaustive: bool
    masks: bool


class SourceFacts(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    width: int
    height: int
    rate: float | None = None
    """None for a still."""
    fingerprint: str | None = None
    span: Span = WHOLE
    model_hash: str | None = None
    mask_model_hash: str | None = None
    settings: SettingsUsed | None = None
    """None for results read from a CSV that had no record of them."""
    corrected: bool = False
    damage: str | None = None


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    program: str
    sources: list[SourceFacts]


def sidecar_path(csv: Path) -> Path:
    return csv.with_name(csv.name + ".json")


def encode_provenance(sources: list[SourceFacts]) -> bytes:
    record = Provenance(
        format=FORMAT_VERSION, program=f"eartrack {version('eartrack')}", sources=sources
    )
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def read_provenance(sidecar: Path) -> Provenance | None:
    """None if there is none, or it is some other file."""
    try:
        return msgspec.json.decode(sidecar.read_text("utf-8-sig"), type=Provenance)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return None


def fingerprint(path: Path) -> str | None:
    """Tells files apart without reading them whole, whatever they are called."""
    if not path.is_file():
        return None
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for eighth in range(9):
            file.seek(max(size - _SAMPLE_BYTES, 0) * eighth // 8)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def printable(name: object) -> str:
    """A name that can be written as UTF-8, even if the file system's bytes are not."""
    return str(name).encode(errors="backslashreplace").decode()


def facts_of(source: Source) -> SourceFacts:
    return SourceFacts(
        name=printable(source.name),
        width=source.width,
        height=source.height,
        rate=source.rate,
        fingerprint=fingerprint(source.path) if source.path else None,
        span=source.span,
    )
