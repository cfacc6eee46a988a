"""The commands that correct results."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QToolBar

from eartrack.core.errors import OutputError, ResultsError
from eartrack.core.results import Box, Ear, Side
from eartrack.gui.replay.box_editor import BoxEditor
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import make_action
from eartrack.review import corrections
from eartrack.review.review import Review
from eartrack.review.tracks import Tracks

_Key = QKeySequence.StandardKey


class Corrector(QToolBar):
    told = Signal(object)

    def __init__(self, state: ReplayState, view: BoxEditor) -> None:
        super().__init__()
        self._state, self._view = state, view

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
            lambda t: corrections.delete(t, state.selection),
        )
        self.swap = command(
            "S&wap side",
            "Swap the selected tracks' sides",
            "W",
            lambda t: corrections.swap_side(t, state.selection),
        )
        self.merge = command(
            "&Merge",
            "Make the selected tracks one",
            "M",
            lambda t: corrections.merge(t, state.selection),
        )
        self.split = command(
            "&Split",
            "Start a new track at this frame",
            "S",
            lambda t: corrections.split(t, state.selection[0], self._frame()),
        )
        self.draw = {
            side: make_action(
                self,
                f"Draw {side}",
                f"Drag round a missed {side} ear. It joins the selected track, or its person's",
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
        state.results_changed.connect(self._enable)
        state.selection_changed.connect(self._enable)

    def _enable(self) -> None:
        review = None if self._state.is_analysing else self._state.review
        count = len(self._state.selection) if review else 0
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
        assert self._state.review
        try:
            step(self._state.review)
        except OutputError as error:
            self.told.emit(OutputError(f"Save soon, as no draft of your work can be kept: {error}"))
        except ResultsError as error:
            self.told.emit(error)
        self._state.note_results()

    def _apply(self, change: Callable[[Tracks], Tracks]) -> None:
        self._go(lambda review: review.correct(change(review.results.tracks)))

    def _place(self, ear: Ear | None, box: Box) -> None:
        review, frame = self._state.review, self._frame()
        assert review
        side = ear.side if ear else next(side for side, pen in self.draw.items() if pen.isChecked())
        try:
            number = (ear and ear.track_id) or corrections.track_to_draw_in(
                review.results, frame, side, box, self._state.selection
            )
        except ResultsError as error:
            self.told.emit(error)
            return
        people = review.results.people_in(frame)
        self._apply(lambda tracks: corrections.set_box(tracks, number, side, frame, box, people))
        self._state.select([number])
