"""Undo and redo."""

from collections import deque

from eartrack.review.tracks import Tracks

_DEPTH = 100
"""A step can hold a copy of an hour-long track."""


class History:
    def __init__(self) -> None:
        self.undoable = deque[Tracks](maxlen=_DEPTH)
        self.redoable: list[Tracks] = []

    def note(self, before: Tracks) -> None:
        self.undoable.append(before)
        self.redoable.clear()

    def undo(self, current: Tracks) -> Tracks:
        self.redoable.append(current)
        return self.undoable.pop()

    def redo(self, current: Tracks) -> Tracks:
        self.undoable.append(current)
        return self.redoable.pop()
