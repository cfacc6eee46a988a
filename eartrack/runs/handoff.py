"""Passing items, and errors, from one thread to the next."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator


class Handoff[Item]:
    """A bounded queue that ends: with its producer, with the producer's error, or when stopped."""

    def __init__(self, capacity: int, supersede: Callable[[Item], Item] | None = None) -> None:
        """With `supersede`, `put` never waits, but makes the waiting item give way to the new."""
        self._capacity = capacity
        self._supersede = supersede
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._ended = False
        self._error: BaseException | None = None

    def feed(self, items: Iterable[Item]) -> None:
        """Put all of these and end. Their error is raised again in the thread that reads."""
        try:
            for item in items:
                if not self.put(item):
                    break
        except BaseException as error:
            self.end(error)
        else:
            self.end()

    def put(self, item: Item) -> bool:
        """False if it has ended, and the item was not taken."""
        with self._changed:
            if self._supersede is None:
                self._changed.wait_for(lambda: self._ended or len(self._items) < self._capacity)
            if self._ended:
                return False
            if self._supersede and self._items:
                self._items[-1] = self._supersede(self._items[-1])
            self._items.append(item)
            self._changed.notify_all()
            return True

    def end(self, error: BaseException | None = None) -> None:
        """Take no more. What is already waiting can still be read."""
        with self._changed:
            if not self._ended:
                self._ended, self._error = True, error
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                # With a time-out, since on Windows an endless wait would not notice Ctrl-C.
                while not self._changed.wait_for(lambda: self._items or self._ended, 0.5):
                    pass
                if not self._items:
                    break
                item = self._items.popleft()
                self._changed.notify_all()
            yield item
        if self._error:
            raise self._error
