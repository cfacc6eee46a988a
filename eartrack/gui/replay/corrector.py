"""The commands that correct results."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QToolBar

from eartrack.core.errors import ResultsError
from eartrack.core.results import Box, Ear, Side
from eartrack.gui.replay.box_editor import BoxEditor
from eartrack.gui.replay.track_table import TrackTable
from eartrack.gui.widgets.actions import make_action
from eartrack.review import corrections
from eartrack.review.review import Review
from eartrack.review.tracks import Tracks

_Key = QKeySequence.StandardKey


class Corrector(QToolBar):
    corrected = Signal()
    told = Signal(object)

    def __init__(self, view: BoxEditor, table: TrackTable) -> None:
        super().__init__()
        self._view, self._table = view, table
        self._review: Review | None = None

        def command(text: str, tip: str, keys: str, change: Callable[[Tracks], Tracks]) -> QAction:
            return make_action(self, text, tip, lambda: self._apply(change), keys)

        self.undo = make_action(
            self, "&Undo", "Undo a correction", lambda: self._go(Review.undo), _Key.Undo
        )
        self.redo = make_action(
            self, "&Redo", "Redo a correction", lambda: self._go(Review.redo), _Key.Redo
        )
        self.delete = command(
            "&Delete",
            "Delete the selected tracks",
            "Del",
            lambda t: corrections.delete(t, table.selected),
        )
        self.swap = command(
            "S&wap side",
            "Swap the selected tracks' sides",
            "W",
            lambda t: corrections.swap_side(t, table.selected),
        )
        self.merge = command(
            "&Merge",
            "Make the selected tracks one",
            "M",
            lambda t: corrections.merge(t, table.selected),
        )
        self.split = command(
            "&Split",
            "Start a new track at this frame",
            "S",
            lambda t: corrections.split(t, table.selected[0], self._frame()),
        )
        self.draw = {
            side: make_action(
                self,
                f"Draw {side}",
                f"Drag a box round a missed {side} ear. It joins the selected track, if that fits",
                keys=keys,
                checkable=True,
            )
            for side, keys in ((Side.LEFT, "Shift+L"), (Side.RIGHT, "Shift+R"))
        }
        self._pens = QActionGroup(
            self, exclusionPolicy=QActionGroup.ExclusionPolicy.ExclusiveOptional
        )
        for action in self.draw.values():
            self._pens.addAction(action)
            action.toggled.connect(self._take_pen)
        for group in (
            [self.undo, self.redo],
            [self.delete, self.swap, self.merge, self.split],
            [*self.draw.values()],
        ):
            if self.actions():
                self.addSeparator()
            self.addActions(group)
        view.placed.connect(self._place)
        self.present(None)

    def present(self, review: Review | None) -> None:
        """With None, nothing can be corrected for now."""
        self._review = review
        count = len(self._table.selected) if review else 0
        self._view.editable = bool(review)
        self.undo.setEnabled(bool(review and review.can_undo))
        self.redo.setEnabled(bool(review and review.can_redo))
        self.delete.setEnabled(count > 0)
        self.swap.setEnabled(count > 0)
        self.merge.setEnabled(count > 1)
        self.split.setEnabled(count == 1)
        self._pens.setEnabled(bool(review))
        if not review:
            self.drop_pen()

    def drop_pen(self) -> None:
        for action in self.draw.values():
            action.setChecked(False)

    def _take_pen(self) -> None:
        self._view.drawing = any(action.isChecked() for action in self.draw.values())

    def _frame(self) -> int:
        return self._view.shown.frame.index if self._view.shown else -1

    def _go(self, step: Callable[[Review], None]) -> None:
        assert self._review
        step(self._review)
        self.corrected.emit()

    def _apply(self, change: Callable[[Tracks], Tracks]) -> None:
        try:
            self._go(lambda review: review.correct(change(review.results.tracks)))
        except ResultsError as error:
            self.told.emit(error)

    def _place(self, ear: Ear | None, box: Box) -> None:
        if not self._review:
            return
        frame, tracks = self._frame(), self._review.results.tracks
        if frame not in self._review.results.frames:
            self.told.emit(ResultsError("this frame has not been analysed"))
            return
        side = ear.side if ear else next(side for side, pen in self.draw.items() if pen.isChecked())
        fitting = (
            n
            for n in self._table.selected
            if tracks[n].side is side and tracks[n].position(frame) is None
        )
        number = (ear and ear.track_id) or next(fitting, corrections.next_number(tracks))
        self._apply(lambda tracks: corrections.set_box(tracks, number, side, frame, box))
        self._table.select([number])
