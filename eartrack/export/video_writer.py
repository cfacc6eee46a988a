"""H.264 in MP4, as browsers play it."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2

from eartrack.core.results import Image
from eartrack.formats.safe_files import finish_partial, naming_faults, start_partial

TICKS_PER_S = 90_000
_LEAST_TICKS = 10
_SMPTE170M = 6
_LIVE = {"crf": "20", "preset": "ultrafast", "threads": "1"}
_FILE = {"crf": "22", "preset": "superfast"}


class VideoWriter:
    def __init__(
        self, path: Path, width: int, height: int, rate: float, *, live: bool = False
    ) -> None:
        """A live one is quick to encode, and plays even if the program is killed."""
        self.path = path
        fragments = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
        with naming_faults(path):
            self.container = av.open(
                str(start_partial(path).absolute()),
                "w",
                "mp4",
                container_options=fragments if live else {"movflags": "+faststart"},
            )
        # Looking ahead and B-frames would make smaller files, in twice the time and memory.
        common = {"tune": "zerolatency", "g": str(max(round(rate), 1))}
        options = common | (_LIVE if live else _FILE)
        nominal = Fraction(rate).limit_denominator(1001)
        self._stream = self.container.add_stream("libx264", nominal, {**options})
        # 4:2:0 needs even sides. Padding, unlike scaling, leaves every coordinate true.
        self._padding = (height % 2, width % 2)
        codec = self._stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.colorspace, codec.thread_type = _SMPTE170M, "SLICE"
        self._stream.time_base = codec.time_base = Fraction(1, TICKS_PER_S)
        self._frame_ticks = round(TICKS_PER_S / rate)
        self._ticks = -_LEAST_TICKS

    def write(self, image: Image, time_s: float) -> float:
        """Add a frame, and return its time as a reader of the file will find it."""
        below, beside = self._padding
        padded = (
            cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            if below or beside
            else image
        )
        planes = cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")  # type: ignore[arg-type]
        self._ticks = max(round(time_s * TICKS_PER_S), self._ticks + _LEAST_TICKS)
        frame.pts, frame.time_base = self._ticks, Fraction(1, TICKS_PER_S)
        self._encode(frame)
        return round(self._ticks * (1 / TICKS_PER_S), 6)

    def finish(self) -> None:
        self._encode(None)
        with naming_faults(self.path):
            self.container.close()
            finish_partial(self.path)

    def close(self) -> None:
        with suppress(av.FFmpegError):
            self.container.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with naming_faults(self.path):
            for packet in self._stream.encode(frame):
                # Without a length, the last frame falls outside the file's duration and is lost.
                packet.duration = self._frame_ticks
                self.container.mux(packet)
