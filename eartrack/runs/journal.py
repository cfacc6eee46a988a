"""The results so far of a long file, kept so that an interrupted run can go on."""

import glob
import hashlib
import logging
import math
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec

from eartrack.analysis import stretches
from eartrack.analysis.joins import Milestone
from eartrack.analysis.models import Models
from eartrack.core.errors import SourceError
from eartrack.core.outputs import CSV, OutputKind, Outputs
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.formats.record import SourceFacts, facts_of
from eartrack.formats.safe_files import PARTIAL, naming_faults, unfinished_mark
from eartrack.runs.facts import analysed_with
from eartrack.runs.packing import packed, unpacked
from eartrack.sources.base import Source, Span
from eartrack.sources.opening import open_file

_log = logging.getLogger(__name__)
_LEAST_STRETCHES = 3
"""With fewer there is nothing to gain, since going on repeats one."""
_KEY_DIGITS = 16
_SUFFIX = f".resume{PARTIAL}"
_HEADER = struct.Struct("<II")
"""Each chapter's size and checksum."""


class Chapter(msgspec.Struct):
    """One finished stretch. It holds what the outputs do, and no picture or look."""

    results: list[FrameResult]
    milestone: Milestone
    is_intact: bool
    """No damage had been noticed by then."""


class Journal:
    """Chapters, one after another. Only a run that has claimed the outputs may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def begin(self) -> None:
        """Even with no chapter, it shows the next run whose unfinished outputs these are."""
        with naming_faults(self.path):
            self.path.touch()

    def discard_if_empty(self) -> None:
        with suppress(OSError):
            if not self.path.stat().st_size:
                self.path.unlink()

    def read(self) -> Iterator[Chapter]:
        """The whole ones. What a kill or a power cut has left after them is cut off."""
        if not self.path.exists():
            return
        with naming_faults(self.path), self.path.open("r+b") as file:
            whole, total = 0, self.path.stat().st_size
            with suppress(struct.error, msgspec.DecodeError):
                while True:
                    size, checksum = _HEADER.unpack(file.read(_HEADER.size))
                    if zlib.crc32(content := file.read(min(size, total))) != checksum:
                        break
                    yield unpacked(content, Chapter)
                    whole = file.tell()
            file.truncate(whole)

    def add(self, chapter: Chapter) -> None:
        content = packed(chapter)
        with naming_faults(self.path), self.path.open("ab") as file:
            file.write(_HEADER.pack(len(content), zlib.crc32(content)) + content)


class Journals:
    """Those of one set of outputs: a file beside them for each long source.

    A journal's name is a hash of all that its results depend on, so no other run can take it up.
    """

    def __init__(self, outputs: Outputs) -> None:
        self._paths = outputs.paths
        self._beside = self._paths.get(CSV) or min(self._paths.values(), default=None)

    def of(self, source: Source, facts: SourceFacts, models: Models) -> Journal | None:
        """None if the source is short, or can't be read again."""
        if not (self._beside and source.path) or expected_stretches(source) < _LEAST_STRETCHES:
            return None
        # The fingerprint only samples a file. Its times tell of a change anywhere.
        stats = [file.stat() for file in source.files if file.exists()]
        depends_on = (
            (version("eartrack"), stretches.STRETCH_S, stretches.LEAD_S, models.device, facts),
            [(each.st_mtime_ns, each.st_ctime_ns) for each in stats],
            sorted((kind.name, ascii(path.absolute())) for kind, path in self._paths.items()),
        )
        key = hashlib.sha256(msgspec.json.encode(depends_on)).hexdigest()[:_KEY_DIGITS]
        beside = self._beside.absolute()
        return Journal(beside.with_name(f"{beside.name}.{key}{_SUFFIX}"))

    def left_unfinished(
        self, files: Iterable[Path], span: Span, models: Models, settings: Settings
    ) -> list[OutputKind]:
        """The outputs that this very run began before. They will come out the same again."""
        existing = self._existing()
        for file in files if existing else ():
            with suppress(SourceError), open_file(file, span) as source:
                journal = self.of(source, analysed_with(facts_of(source), settings, models), models)
                if journal and journal.path in existing:
                    return [kind for kind, path in self._paths.items() if _is_unfinished(path)]
        return []

    def clear(self) -> None:
        """Once the outputs are finished. Those of other settings describe nothing by then."""
        for path in self._existing():
            with naming_faults(path):
                path.unlink()

    def _existing(self) -> list[Path]:
        if not self._beside:
            return []
        beside = self._beside.absolute()
        pattern = f"{glob.escape(beside.name)}.{'[0-9a-f]' * _KEY_DIGITS}{_SUFFIX}"
        return [path for path in beside.parent.glob(pattern) if not path.is_symlink()]


def expected_stretches(source: Source) -> float:
    """Infinite if it states no duration."""
    end_s = min(filter(None, (source.span.end_s, source.duration_s)), default=math.inf)
    return (end_s - source.span.start_s) / stretches.STRETCH_S


def _is_unfinished(path: Path) -> bool:
    return not path.exists() or unfinished_mark(path).exists()
