"""Where each source of a run is to be recorded."""

from collections.abc import Sequence
from pathlib import Path

from eartrack.core.errors import SettingsError, SourceError
from eartrack.formats.claims import check_file
from eartrack.runs.recorder import Recorder
from eartrack.runs.recording import SharedClock, camera_videos
from eartrack.runs.run import Run
from eartrack.sources.opening import Address, name_of

_LIVE_ONLY = "--record is for cameras and live streams"


class RecordingPlan:
    """One source takes the name as it is. Several add their own to it, and share a clock."""

    def __init__(self, video: Path, addresses: Sequence[Address], *, overwrite: bool) -> None:
        if any(isinstance(address, Path) for address in addresses):
            raise SettingsError(_LIVE_ONLY)
        if not video.name:
            raise SettingsError(f"{video}: is a folder; name a file")
        are_several = len(addresses) > 1
        self._videos = camera_videos(video, map(name_of, addresses)) if are_several else [video]
        self._clock = SharedClock() if are_several else None
        self._overwrite = overwrite
        self.csvs = [video.with_suffix(".csv") for video in self._videos]
        self.paths = self._videos + self.csvs
        # Now, or one camera would be refused when the others had begun.
        for path in self.paths:
            check_file(path, overwrite=overwrite)

    def start(self, number: int, run: Run) -> Recorder:
        """For the source at this place in the list, from 1."""
        if not run.source.live:
            raise SourceError(f"{run.facts.name}: is a finished file; {_LIVE_ONLY}")
        video = self._videos[number - 1]
        return Recorder(video, run.facts, overwrite=self._overwrite, clock=self._clock)
