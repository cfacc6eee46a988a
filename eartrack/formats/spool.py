"""A long JSON list that belongs at the end of a file which is still being written."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from eartrack.formats.safe_files import naming_faults


class Spool:
    """Its items wait in a spare file beside the output, so that memory stays flat."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self.count = 0
        with naming_faults(output):
            self._file = tempfile.TemporaryFile(dir=output.parent)  # noqa: SIM115

    def add(self, item: object) -> None:
        self.count += 1
        with naming_faults(self._output):
            self._file.write(list_item(self.count, item))

    def chunks(self) -> Iterator[bytes]:
        """What stands between the list's brackets."""
        with naming_faults(self._output):
            self._file.seek(0)
            while chunk := self._file.read(1 << 20):
                yield chunk

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


def list_item(number: int, item: object) -> bytes:
    """On a line of its own. They are counted from 1."""
    return b"," * (number > 1) + b"\n" + msgspec.json.encode(item)
