"""Cameras and streams that carry on after a break."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.imaging.planes import Planes
from eartrack.sources.base import Frame, Source, Span
from eartrack.sources.display import fit

_log = logging.getLogger(__name__)
PATIENCE_S = 30.0
RETRY_S = 1.0


class LiveSource(Source):
    """Numbers and times frames across reconnections, and keeps them at the first size."""

    live = True

    def __init__(self, connected: Source, connect: Callable[[], Source], span: Span) -> None:
        self.name, self.rate = connected.name, connected.rate
        self.width, self.height = connected.width, connected.height
        self.patience_s = PATIENCE_S
        """How long to keep trying before the loss is raised."""
        self.on_lost: Callable[[SourceError], object] = lambda error: None
        self._source = connected
        self._connect = connect
        self.span = span
        self._interrupted = threading.Event()

    def frames(self) -> Iterator[Frame]:
        index, time_s, captured_at = 0, 0.0, None
        while True:
            origin = None
            try:
                for frame in self._source.frames():
                    now = time.monotonic()
                    if origin is None:
                        pause = 0.0 if captured_at is None else now - captured_at
                        origin = frame.time_s - time_s - pause
                    time_s, captured_at = round(frame.time_s - origin, 6), now
                    if self.span.is_over(time_s):
                        return
                    if time_s >= self.span.start_s:
                        yield Frame(index, time_s, self._fitted(frame), datetime.now(UTC), now)
                    index += 1
                raise SourceError(f"{self.name}: the stream ended")
            except SourceError as loss:
                self._source.close()
                self.on_lost(loss)
                if not self._reconnect():
                    return

    def _fitted(self, frame: Frame) -> Image | Planes:
        """Planes stay so. They are converted only if someone wants the picture, and only once."""
        pixels = frame.pixels
        if isinstance(pixels, Planes) and pixels.size == (self.height, self.width):
            return pixels._replace(whole=cache(pixels.whole))
        return fit(frame.image, self.width, self.height)

    def _reconnect(self) -> bool:
        """False if there is no more to come."""
        deadline, opening = time.monotonic() + self.patience_s, self._source.opening
        while not self._interrupted.wait(RETRY_S):
            try:
                self._source = self._connect()
            except SourceError as error:
                _log.debug("Not back yet: %s", error)
                if time.monotonic() > deadline:
                    raise SourceError(f"{error} (gave up after {self.patience_s:g} s)") from None
            else:
                # A broadcast that is over, or a file, would only be played again from its start.
                is_repeat = opening is not None and self._source.opening == opening
                return not is_repeat and (self._source.live or self._source.opening is not None)
        return False

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._source.close()
