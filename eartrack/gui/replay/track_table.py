"""The list of tracks."""

from collections.abc import Sequence

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    QSize,
    Qt,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from eartrack.formats.summary import TrackSummary
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.actions import clock_text
from eartrack.gui.widgets.theme import ear_colour
from eartrack.review.tracks import Results

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_COLUMNS = {
    "Track": "Double-click a row to go to its first frame",
    "Person": "Whose ear it is",
    "Side": "The person's own left or right",
    "First": "When it first shows",
    "Last": "When it last shows",
    "Coverage": "The share of frames between those in which the ear was detected or drawn",
    "Score": "The mean score of its detections",
}


def _values(number: int, track: TrackSummary) -> tuple[int, int, str, float, float, float, float]:
    times = track.first_time_s, track.last_time_s
    return (
        number,
        track.person_id or 0,
        track.side.value,
        *times,
        track.coverage,
        track.mean_score or 0,
    )


class _Model(QAbstractTableModel):
    rows: Sequence[tuple[int, TrackSummary]] = ()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        texts = {
            _Role.DisplayRole.value: list(_COLUMNS),
            _Role.ToolTipRole.value: [*_COLUMNS.values()],
        }
        return (
            texts[role][section]
            if role in texts and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: _Index, role: int = 0) -> object:
        number, track = self.rows[index.row()]
        if role == _Role.DisplayRole:
            _, person, side, first_s, last_s, coverage, score = _values(number, track)
            names = number, f"P{person}" if person else "–", side
            figures = f"{coverage:.0%}", f"{score:.2f}" if score else "–"
            return (*names, clock_text(first_s), clock_text(last_s), *figures)[index.column()]
        if role == _Role.DecorationRole and index.column() == 0:
            return ear_colour(track.person_id, track.side)
        return Qt.AlignmentFlag.AlignCenter if role == _Role.TextAlignmentRole else None


class TrackTable(QTableView):
    def __init__(self, state: ReplayState) -> None:
        super().__init__()
        self._state = state
        self._model = _Model(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setIconSize(QSize(10, 10))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        # The two times get all the spare width.
        for column in (0, 1, 2, 5, 6):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
            header.resizeSection(column, header.sectionSizeHint(column) + 6)
        header.setHighlightSections(False)
        header.setSectionsClickable(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._list_tracks)
        self.selectionModel().selectionChanged.connect(lambda: state.select(self._marked()))
        self.doubleClicked.connect(
            lambda at: state.move_playhead(self._model.rows[at.row()][1].first_frame)
        )
        state.results_changed.connect(self._list_tracks)
        state.selection_changed.connect(self._follow_selection)

    def _list_tracks(self) -> None:
        review, header = self._state.review, self.horizontalHeader()
        results = review.results if review else Results()
        column = header.sortIndicatorSection()
        self._model.beginResetModel()
        self._model.rows = sorted(
            ((number, results.summary(track)) for number, track in results.tracks.items()),
            key=lambda row: _values(*row)[column],
            reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        self._model.endResetModel()
        self._mark()

    def _follow_selection(self) -> None:
        # What was picked here is marked already, and marking it again would end a drag.
        if sorted(self._marked()) != sorted(self._state.selection):
            self._mark()
            if rows := self.selectionModel().selectedRows():
                self.scrollTo(rows[-1])

    def _mark(self) -> None:
        numbers, selection = self._state.selection, QItemSelection()
        for row, (number, _) in enumerate(self._model.rows):
            if number in numbers:
                selection.select(
                    self._model.index(row, 0), self._model.index(row, len(_COLUMNS) - 1)
                )
        with QSignalBlocker(self.selectionModel()):
            self.selectionModel().select(
                selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
        self.viewport().update()

    def _marked(self) -> list[int]:
        return [self._model.rows[at.row()][0] for at in self.selectionModel().selectedRows()]
