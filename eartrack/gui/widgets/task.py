"""Work done off the window's thread."""

import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Signal

from eartrack.core.errors import EartrackError

_BATCH_S = 0.1


@dataclass
class _Batch:
    run: threading.Event
    items: list[Any]
    last: bool = False
    error: Exception | None = None


class Task(QObject):
    """Runs one iterable at a time, and hands what it yields to the window's thread in batches."""

    yielded = Signal(object)
    failed = Signal(object)
    ended = Signal(object)
    """With the error, or None. A cancelled run sends nothing more."""
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._cancelled: threading.Event | None = None
        self._threads: list[threading.Thread] = []
        self._posted.connect(self._deliver)

    @property
    def running(self) -> bool:
        return self._cancelled is not None

    def start(self, work: Callable[[], Iterable[Any]]) -> None:
        self.cancel()
        self._cancelled = threading.Event()
        thread = threading.Thread(target=self._run, args=(work, self._cancelled), daemon=True)
        self._threads = [other for other in self._threads if other.is_alive()] + [thread]
        thread.start()

    def cancel(self) -> None:
        if self._cancelled:
            self._cancelled.set()
        self._cancelled = None

    def wait(self, timeout_s: float | None) -> None:
        for thread in self._threads:
            thread.join(timeout_s)

    def _run(self, work: Callable[[], Iterable[Any]], cancelled: threading.Event) -> None:
        batch, posted_at, failure = [], 0.0, None
        try:
            items = work()
            for item in items:
                if cancelled.is_set():
                    if isinstance(items, Generator):
                        items.close()
                    return
                batch.append(item)
                if time.monotonic() - posted_at > _BATCH_S:
                    self._posted.emit(_Batch(cancelled, batch))
                    batch, posted_at = [], time.monotonic()
        except Exception as error:
            if not isinstance(error, EartrackError):
                traceback.print_exc()
            failure = error
        if not cancelled.is_set():
            self._posted.emit(_Batch(cancelled, batch, True, failure))

    def _deliver(self, batch: _Batch) -> None:
        if batch.run is self._cancelled and batch.items:
            self.yielded.emit(batch.items)
        if batch.run is self._cancelled and batch.last:
            self._cancelled = None
            self.ended.emit(batch.error)
            if batch.error:
                self.failed.emit(batch.error)
