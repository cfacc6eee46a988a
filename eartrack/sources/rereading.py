"""A file's pictures, read a second time for results that come later."""

from pathlib import Path

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.sources.base import Span
from eartrack.sources.opening import open_file


class Rereader:
    """Decoding twice takes far less memory than holding all that the tracker looks ahead over."""

    def __init__(self, path: Path, start_s: float) -> None:
        # A second early, in case a spreadsheet has rounded the time.
        self.source = open_file(path, Span(max(start_s - 1, 0)))
        self._frames = self.source.frames()

    def picture(self, index: int) -> Image:
        """Ask for frames in rising order."""
        for frame in self._frames:
            if frame.index == index:
                return frame.image
        raise SourceError(f"{self.source.name}: has no frame {index}; it may have changed")

    def close(self) -> None:
        self.source.close()
