"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from eartrack.core.errors import DamagedVideoError, SourceError
from eartrack.core.results import Ear, FrameResult, Image
from eartrack.core.settings import MAX_PIXELS, OVER_THE_LIMIT
from eartrack.imaging.planes import Planes
from eartrack.sources.entries import NO_ENTRIES, Entries, Entry


@dataclass(frozen=True, slots=True)
class Frame:
    """An upright picture, as a player shows it."""

    index: int
    time_s: float
    pixels: Image | Planes
    wall_time: datetime | None = None
    """When a live frame was captured."""
    captured_at: float = 0.0
    """The same moment by `time.monotonic`, for measuring latency."""

    @property
    def image(self) -> Image:
        return self.pixels.whole() if isinstance(self.pixels, Planes) else self.pixels

    def result(self, ears: tuple[Ear, ...] = (), *, skipped: bool = False) -> FrameResult:
        return FrameResult(self.index, self.time_s, ears, skipped, self.wall_time)


class Span(NamedTuple):
    """A part of a source, from `start_s` up to but not including `end_s`."""

    start_s: float = 0.0
    end_s: float | None = None

    def is_over(self, time_s: float) -> bool:
        return self.end_s is not None and time_s >= self.end_s

    def holds(self, time_s: float) -> bool:
        return time_s >= self.start_s and not self.is_over(time_s)

    def within(self, other: "Span") -> "Span":
        ends = [end_s for end_s in (self.end_s, other.end_s) if end_s is not None]
        return Span(max(self.start_s, other.start_s), min(ends, default=None))


WHOLE = Span()


class Source(ABC):
    """Opens when it is made, and raises `SourceError` if it can't."""

    name: str
    """Safe to show and to store: never holds a password."""
    width: int
    height: int
    rate: float
    """Nominal frames per second."""
    path: Path | None = None
    """Where it can be read again; None for a camera, a URL or a pipe."""
    span: Span = WHOLE
    duration_s: float | None = None
    live: bool = False
    """Frames arrive in their own time, and don't wait to be read."""
    opening: int | None = None
    """For a stream that could be a file which is served slowly: a hash of how it begins."""

    @property
    def files(self) -> list[Path]:
        """Those that it reads, which no output may replace."""
        return [self.path] if self.path else []

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    def frames_from(self, start_s: float, entry: Entry | None) -> Iterator[Frame]:
        """In place of `frames`, for an analysis that must also see what lies round the span.

        From the last frame before this time, to the source's end. Reading starts at the `entry`.
        """
        return self.frames()

    def entries(self, until_s: float) -> Entries:
        """The places before this time at which reading can start."""
        return NO_ENTRIES

    def damage(self) -> DamagedVideoError | None:
        """What is known so far to be missing from the span, for one who stops before the end."""
        return None

    @abstractmethod
    def close(self) -> None:
        """Release it, from the thread that reads it."""

    def interrupt(self) -> None:  # noqa: B027
        """Ask, from any thread, that a waiting `frames` ends soon."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def from_just_before[Pixels](
    timed: Iterable[tuple[int, float, Pixels]], start_s: float
) -> Iterator[tuple[int, float, Pixels]]:
    """Of frames with their numbers and times: those from this time on, and the one before."""
    before = []
    for each in timed:
        if each[1] < start_s:
            before = [each]
            continue
        while before:
            yield before.pop()
        yield each


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(f"{name}: {width}×{height} is {OVER_THE_LIMIT}")
