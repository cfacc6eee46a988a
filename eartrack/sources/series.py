"""Numbered picture files, or the pages of one file, as a video."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.results import Image
from eartrack.core.wording import listed
from eartrack.imaging.depth import as_bgr_bytes, white_level
from eartrack.sources.base import WHOLE, Frame, Source, Span
from eartrack.sources.display import fit
from eartrack.sources.files import NUMBER_PLACE, PICTURE_SUFFIXES, is_sequence, require_content
from eartrack.sources.stills import Page, open_picture, pages_of, read_pixels

RATE = 25.0


def is_series(path: Path) -> bool:
    return is_sequence(path) or path.suffix.lower() in PICTURE_SUFFIXES


class PictureSeries(Source):
    """A picture that is missing leaves a gap in the times, and one that is damaged is passed over.

    Either is raised as damage once the rest have been read.
    """

    rate = RATE

    def __init__(self, path: Path, span: Span = WHOLE) -> None:
        self.name, self.path, self.span = str(path), path, span
        self._pages = numbered_files(path) if is_sequence(path) else _stacked_pages(path)
        if not (numbers := list(self._pages)):
            raise SourceError(f"{path}: no such files")
        # Every fifth frame of a film, say, lacks nothing.
        self._step = math.gcd(*(after - before for before, after in pairwise(numbers))) or 1
        self.times = [round((n - numbers[0]) / self._step / RATE, 6) for n in numbers]
        self.duration_s = self.times[-1] + 1 / RATE
        self._numbers = numbers
        self._stack = None if is_sequence(path) else open_picture(path)
        self._adopt_first_readable()

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(page.path for page in self._pages.values()))

    def frames(self) -> Iterator[Frame]:
        faults = []
        for index, time_s in enumerate(self.times):
            number = self._numbers[index]
            expected = self._numbers[index - 1] + self._step if index else number
            if number != expected and time_s > self.span.start_s:
                last = number - self._step
                faults.append(
                    f"number {last} is missing"
                    if last == expected
                    else f"numbers {expected} to {last} are missing"
                )
            if self.span.is_over(time_s):
                break
            if time_s >= self.span.start_s:
                try:
                    yield Frame(index, time_s, self._read(index))
                except SourceError as error:
                    faults.append(f"number {number} can't be read ({error})")
        if faults:
            raise DamagedVideoError(f"{self.name}: damaged: {listed(faults)}")

    def picture(self, index: int, time_s: float) -> Image | None:
        try:
            return self._read(index)
        except SourceError:
            return None

    def close(self) -> None:
        if self._stack:
            self._stack.close()

    def _adopt_first_readable(self) -> None:
        for page in self._pages.values():
            try:
                pixels = read_pixels(page)
            except SourceError as error:
                fault = error
            else:
                self.height, self.width = pixels.shape[:2]
                self._white = white_level(pixels)
                return
        self.close()
        raise fault

    def _read(self, index: int) -> Image:
        pixels = read_pixels(self._pages[self._numbers[index]], self._stack)
        return fit(as_bgr_bytes(pixels, self._white), self.width, self.height)


def numbered_files(pattern: Path) -> dict[int, Page]:
    before, width, after = NUMBER_PLACE.split(pattern.name, 1)
    name = re.compile(rf"{re.escape(before)}(\d+){re.escape(after)}")
    found = {
        int(match[1]): Page(file)
        for file in pattern.parent.glob("*")
        if (match := name.fullmatch(file.name)) and match[1] == f"{int(match[1]):0{width or 1}}"
    }
    return dict(sorted(found.items()))


def _stacked_pages(path: Path) -> dict[int, Page]:
    require_content(path)
    pages = pages_of(path)
    if len(pages) == 1:
        raise SourceError(f"{path}: is a still picture; use 'eartrack detect' for those")
    return dict(enumerate(pages))
