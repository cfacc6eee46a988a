"""Numbered picture files, or the pages of one file, as a video."""

import itertools
import math
import re
import statistics
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.results import Image
from eartrack.core.wording import listed
from eartrack.imaging.depth import as_bgr_bytes, white_level
from eartrack.sources.base import WHOLE, Frame, Source, Span, from_just_before
from eartrack.sources.display import fit
from eartrack.sources.entries import Entry
from eartrack.sources.files import (
    NUMBER_PLACE,
    PICTURE_SUFFIXES,
    is_sequence,
    require_content,
    require_folder,
)
from eartrack.sources.stills import (
    Page,
    naming_damage,
    open_picture,
    open_stack,
    pages_of,
    read_pixels,
)

RATE = 25.0
_SAME_TIME_S = 5e-4
_ANIMATED = (".png", ".webp", ".avif")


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
            require_folder(path)
            raise SourceError(f"{path}: no such files")
        # Every fifth frame of a film, say, lacks nothing.
        self._step = (
            math.gcd(*(after - before for before, after in itertools.pairwise(numbers))) or 1
        )
        self.times = [round((n - numbers[0]) / self._step / RATE, 6) for n in numbers]
        self.duration_s = self.times[-1] + 1 / RATE
        if not is_sequence(path) and (lengths_s := _animation_lengths_s(path, len(numbers))):
            *self.times, end_s = (round(s, 6) for s in itertools.accumulate(lengths_s, initial=0.0))
            self.duration_s, self.rate = end_s, 1 / statistics.median(lengths_s)
        self._numbers = numbers
        self._faults: list[str] = []
        self._stack = None if is_sequence(path) else open_stack(path)
        self._adopt_first_readable()

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(page.path for page in self._pages.values()))

    def frames(self) -> Iterator[Frame]:
        return (Frame(*each) for each in self._timed(self.span) if self.span.holds(each[1]))

    def frames_from(self, start_s: float, entry: Entry | None) -> Iterator[Frame]:
        return itertools.starmap(Frame, from_just_before(self._timed(WHOLE), start_s))

    def damage(self) -> DamagedVideoError | None:
        faults = listed(self._faults)
        return DamagedVideoError(f"{self.name}: damaged: {faults}") if faults else None

    def _timed(self, until: Span) -> Iterator[tuple[int, float, Image]]:
        """From the first, since only reading them all gives the later ones' numbers."""
        indices, span, self._faults = itertools.count(), self.span, []
        for position, time_s in enumerate(self.times):
            if time_s > span.start_s and not span.is_over(self.times[position - 1]):
                self._faults += self._missing_before(position)
            if until.is_over(time_s):
                break
            try:
                image = self._read(position)
            except SourceError as error:
                self._faults += [str(error)] * span.holds(time_s)
                continue
            yield next(indices), time_s, image
        if damage := self.damage():
            raise damage

    def picture(self, index: int, time_s: float) -> Image | None:
        """By its time, since damaged pictures have no index."""
        try:
            return self._read(max(bisect_right(self.times, time_s + _SAME_TIME_S) - 1, 0))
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

    def _missing_before(self, position: int) -> list[str]:
        first = self._numbers[max(position - 1, 0)] + self._step
        last = self._numbers[position] - self._step
        if first == last:
            return [f"number {first} is missing"]
        return [f"numbers {first} to {last} are missing"] * (first < last)

    def _read(self, position: int) -> Image:
        pixels = read_pixels(self._pages[self._numbers[position]], self._stack)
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


def _animation_lengths_s(path: Path, count: int) -> list[float]:
    """How long each page shows. A stack states nothing of that, nor do damaged pages."""
    if path.suffix.lower() not in _ANIMATED:
        return []
    lengths_s = [1 / RATE] * count
    with suppress(SourceError), naming_damage(path), open_picture(path) as animation:
        for number in range(count):
            animation.seek(number)
            animation.load()
            lengths_s[number] = animation.info.get("duration", 0) / 1000 or 1 / RATE
    return lengths_s
