"""Noticing that part of a finished video is missing."""

import logging
import re
from pathlib import Path
from typing import Any
from uuid import UUID

import av
from av.container import InputContainer

from eartrack.core.wording import listed
from eartrack.sources.containers import SEGMENTED
from eartrack.sources.framing import Framing, framing_of
from eartrack.sources.holes import RESYNCHRONISING, HoleFinder, LossFinder

_log = logging.getLogger(__name__)
NO_TIMES = {"mpjpeg", "mjpeg", "jpeg_pipe", "mpegvideo", "m4v", "h264", "hevc", "image2"}
"""Formats whose frames carry no times."""
# Their length is only ever estimated, so falling short of it means nothing.
_NO_STATED_DURATION = {"mpeg", "mpegts", "dhav", *NO_TIMES}
_UNFINISHED_AVI = 2**30
"""The count that a writer puts in the header while it doesn't know the true one."""
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_CUT_OFF_FRAMES = 4
"""A recording that just stops has its last packet cut, and this many frames may refer to it."""


class DamageLog:
    """Told of every packet and frame, it can say at the end what was lost."""

    def __init__(
        self,
        container: InputContainer,
        stream: av.VideoStream,
        rate: float,
        *,
        file: Path | None,
        is_download: bool,
    ) -> None:
        self._file, self._ends_within_packet = file, False
        self._is_cut_off = bool(file and container.format.name == "asf" and _is_short_asf(file))
        self.decoding_failed = False
        """Since the last frame."""
        self.reading_failed = self.has_timed_out = False
        self._format, self._is_download = container.format.name, is_download
        # With no length stated, FFmpeg reports even the proper end of a download as an error.
        self._has_length = bool(container.size) and self._format not in SEGMENTED
        self._may_stop_unseen = is_download and not self._has_length
        self._slack_s = max(0.5, 3 / rate)
        self._start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        self._own_duration_s = _own_duration(container, stream, self._start_s)
        self.duration_s = self._own_duration_s or _whole_duration(container, self._start_s)
        self._others_end_s = self._end_s = 0.0
        self._failures: list[tuple[int, float]] = []
        self._gaps: list[tuple[float, float]] = []
        self._skips: list[tuple[float, float]] = []
        self._last = 0, 0.0
        finder = LossFinder if self._format == "mpegts" else HoleFinder
        self._hole_finder = finder(stream, rate, self._start_s)

    def note_packet(self, packet: "av.Packet[Any]") -> None:
        self._ends_within_packet = packet.is_corrupt
        if self._format in RESYNCHRONISING or self._format == "mpegts":
            self._hole_finder.note(packet)

    def note_other_stream(self, packet: "av.Packet[Any]") -> None:
        if packet.pts is not None and packet.time_base:
            end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._others_end_s = max(self._others_end_s, end_s - self._start_s)

    def note_frame(
        self, index: int, time_s: float, length_s: float, *, is_corrupt: bool, is_wanted: bool
    ) -> None:
        if is_wanted and (is_corrupt or self.decoding_failed):
            self._failures.append((index, time_s))
        # FFmpeg passes over a playlist's missing segments without a word.
        if self._format in SEGMENTED and time_s - self._end_s > min(self._slack_s, 0.3):
            self._gaps.append((self._end_s, time_s))
        if time_s - self._end_s > self._slack_s:
            self._skips.append((self._end_s, time_s))
        self.decoding_failed = False
        self._last, self._end_s = (index, time_s), time_s + length_s

    def faults_within(self, start_s: float) -> list[str]:
        """When reading stopped before the end on purpose."""
        holes = [hole for hole in self._holes() if hole[0] < self._last[1]]
        return self._describe(self._failures, [g for g in self._gaps + holes if g[1] > start_s])

    def faults_at_end(self, start_s: float) -> list[str]:
        stated_s = None if self._format in _NO_STATED_DURATION else self.duration_s
        failures = self._failures
        if stated_s is None and not self._may_stop_unseen:
            failures = [(i, s) for i, s in failures if i < self._last[0] - _CUT_OFF_FRAMES]
        elif self.decoding_failed or (self.reading_failed and not self._is_download):
            failures = [*failures, self._last]
        # A duration that is the whole file's may be that of longer sound.
        # A playlist's is its video's, and sound would hide the lack of a first or last segment.
        is_own = self._own_duration_s or self._format in SEGMENTED
        end_s = self._end_s if is_own else max(self._end_s, self._others_end_s)
        lost_s = sum(after - before for before, after in self._gaps)
        # Times may also jump where a playlist was spliced, and then it lacks nothing.
        lacks_segments = stated_s and stated_s - (self._end_s - lost_s) > lost_s / 2
        holes = [hole for hole in self._holes() if hole[1] > start_s]
        faults = self._describe(failures, (self._gaps if lacks_segments else []) + holes)
        if stated_s and stated_s - end_s > self._slack_s:
            faults.append(f"it ends at {end_s:.2f} s of a stated {stated_s:.2f} s")
        elif self._is_download and self._has_download_stopped():
            faults.append(f"the download stopped at {self._end_s:.2f} s")
        elif self._is_cut_off:
            faults.append(f"it ends at {self._end_s:.2f} s, and is shorter than its header states")
        return faults or self._faults_of_framing()

    def _holes(self) -> list[tuple[float, float]]:
        """Each until frames come again, which may be only at the next key frame."""
        return [
            (since, max([until, *(end for start, end in self._skips if start <= until)]))
            for since, until in self._hole_finder.holes
        ]

    def _has_download_stopped(self) -> bool:
        is_sure = self._has_length or self.has_timed_out
        # A playlist's segments may each count their packets anew, which also marks one as corrupt.
        is_cut = self._ends_within_packet and self._format not in SEGMENTED
        return (self.reading_failed and is_sure) or (self._may_stop_unseen and is_cut)

    def _faults_of_framing(self) -> list[str]:
        """A recording that just stops is ordinary, but so looks a file that lost its end."""
        # Where a duration is stated, that has told already. Some are only worked out from the file.
        if not self._file or (self.duration_s and self._format == "matroska,webm"):
            return []
        framing = framing_of(self._file, self._format) if self._file.is_file() else None
        if framing is Framing.BROKEN:
            return [f"part of the file is spoilt or missing; it gave {self._last[0] + 1} frames"]
        if framing is Framing.CUT or self._failures or self.decoding_failed:
            _log.warning(
                "%s: breaks off at %.2f s; its recording just stopped, or the rest is missing",
                self._file,
                self._end_s,
            )
        return []

    @staticmethod
    def _describe(failures: list[tuple[int, float]], gaps: list[tuple[float, float]]) -> list[str]:
        places = listed([f"frame {index} ({time_s:.2f} s)" for index, time_s in failures])
        stretches = listed([f"{before:.2f} to {after:.2f} s" for before, after in gaps])
        faults = (
            (places, f"decoding failed near {places}"),
            (stretches, f"frames are missing from {stretches}"),
        )
        return [fault for found, fault in faults if found]


def _is_short_asf(file: Path) -> bool:
    """FFmpeg drops the duration of a cut-off Windows Media file; its stated size still tells."""
    with file.open("rb") as opened:
        _, found, properties = opened.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    stated_size = int.from_bytes(properties[24:32], "little")
    return bool(found) and not is_broadcast and file.stat().st_size < 0.95 * stated_size


def _own_duration(
    container: InputContainer, stream: av.VideoStream, start_s: float
) -> float | None:
    """The video stream's own, in the formats that state one."""
    kind, time_base = container.format.name, float(stream.time_base or 0)
    # For a cut-off AVI, FFmpeg shortens the duration to fit; the header's count still tells.
    if kind == "avi" and 0 < stream.frames < _UNFINISHED_AVI:
        return stream.frames * time_base
    if stream.duration and kind not in ("asf", "flv", "rm", "ogg", "nut", *SEGMENTED):
        return stream.duration * time_base
    # Matroska keeps each stream's end in a tag.
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    if tag and "matroska" in kind:
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - start_s
    return None


def _whole_duration(container: InputContainer, start_s: float) -> float | None:
    if not container.duration:
        return None
    # A playlist states a length; the others state when they end.
    counts_from_zero = container.format.name not in (*SEGMENTED, *_NO_STATED_DURATION)
    return container.duration / av.time_base - start_s * counts_from_zero
