"""What several cameras share when they are recorded together: a clock, and a name.

clock, videos = SharedClock(), camera_videos(Path("rig.mp4"), ["Left", "Right"])
left = Recorder(videos[0], left_facts, clock=clock)  # rig-Left.mp4 and rig-Left.csv
"""

import threading
from collections.abc import Iterable
from pathlib import Path

from eartrack.core.file_names import numbered, safe_stem
from eartrack.sources.base import Frame

_CATCHING_UP = 1.02
"""How much faster than a camera's own clock its times may run, so that it can't drift behind."""
_LONGEST_DELAY_S = 2.0
"""A frame that seems to have been longer on its way comes from a clock that stood still."""


class SharedClock:
    """Starts at the first frame that any camera gives it."""

    def __init__(self) -> None:
        self._start: float | None = None
        self._lock = threading.Lock()

    def seconds_at(self, moment: float) -> float:
        """For a moment by `time.monotonic`."""
        with self._lock:
            if self._start is None:
                self._start = moment
        return max(moment - self._start, 0.0)


class CameraTimes:
    """Puts one camera's frames on a shared clock.

    A stream's own times are even, but drift; its arrivals don't drift, but come in bursts. So
    frames keep their own spacing, and are held to the arrivals that were least delayed.
    """

    def __init__(self, clock: SharedClock) -> None:
        self._clock = clock
        self._last: tuple[float, float] | None = None
        """The last frame's own time, and its time on the clock."""

    def time_of(self, frame: Frame) -> float:
        time_s = arrival_s = self._clock.seconds_at(frame.captured_at)
        if self._last and (step_s := frame.time_s - self._last[0]) > 0:
            spaced_s = self._last[1] + _CATCHING_UP * step_s
            time_s = min(max(spaced_s, arrival_s - _LONGEST_DELAY_S), arrival_s)
        self._last = frame.time_s, time_s
        return time_s


def camera_videos(video: Path, cameras: Iterable[str]) -> list[Path]:
    """A name beside `video` for each camera. They differ, also where capitals don't count."""
    stems: dict[str, str] = {}
    for camera in cameras:
        wanted = f"{video.stem}-{safe_stem(camera) or 'camera'}"
        free = next(stem for stem in numbered(wanted) if stem.casefold() not in stems)
        stems[free.casefold()] = free
    return [video.with_name(stem + video.suffix) for stem in stems.values()]
