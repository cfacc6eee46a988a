"""Position and score over time."""

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGraphicsItem, QVBoxLayout, QWidget

from eartrack.gui.widgets.theme import side_colour
from eartrack.review.review import Review
from eartrack.review.tracks import BOX, SCORE

_MOST_TRACKS = 8


class TrackPlot(QWidget):
    """Of the selected tracks; with none selected, of the longest."""

    sought = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._review: Review | None = None
        self._selected: list[int] = []
        self._canvas = pyqtgraph.GraphicsLayoutWidget()
        self._canvas.ci.setContentsMargins(2, 4, 8, 0)
        self._canvas.ci.setSpacing(6)
        self._canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._canvas.scene().sigMouseClicked.connect(lambda click: self._jump(click.scenePos()))
        self.plots = {
            name: self._canvas.addPlot(row=row, col=0, enableMenu=False)
            for row, name in enumerate(("x", "y", "score"))
        }
        self._playheads = [plot.addLine(x=0) for plot in self.plots.values()]
        for name, plot in self.plots.items():
            plot.setLabel("left", name)
            plot.getAxis("left").setWidth(56)
            plot.getAxis("left").enableAutoSIPrefix(False)
            plot.getAxis("left").setStyle(hideOverlappingLabels=False)
            plot.setMouseEnabled(y=False)
            plot.showAxis("bottom", name == "score")
            if name != "score":
                plot.setXLink(self.plots["score"])
        self.plots["y"].invertY()
        _span(self.plots["score"], 0, 1)
        self.plots["score"].getAxis("bottom").setHeight(20)
        self._canvas.ci.layout.setRowPreferredHeight(2, 70)
        self.setToolTip(
            "Centre in pixels, and score, against seconds. Click to jump; wheel to zoom"
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._canvas)

    def present(self, review: Review | None, selected: list[int]) -> None:
        if review and review is not self._review:
            end_s = review.time_of(review.frame_count - 1) or 1
            for plot in self.plots.values():
                plot.setLimits(xMin=0, xMax=end_s)
                plot.setXRange(0, end_s, padding=0)
        self._review, self._selected = review, selected
        if self.isVisible():
            self._draw()

    def move_playhead(self, frame: int) -> None:
        for playhead in self._playheads if self._review else ():
            assert self._review
            playhead.setValue(self._review.time_of(frame))

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()

    def _draw(self) -> None:
        palette = self.palette()
        self._canvas.setBackground(palette.base().color())
        for plot, playhead in zip(self.plots.values(), self._playheads, strict=True):
            plot.clearPlots()
            playhead.setPen(palette.text().color())
            for axis in map(plot.getAxis, ("left", "bottom")):
                axis.setPen(palette.placeholderText().color())
                axis.setTextPen(palette.placeholderText().color())
        if not self._review:
            return
        tracks, times = self._review.results.tracks, self._review.all_times()
        longest = sorted(tracks, key=lambda number: len(tracks[number].rows), reverse=True)
        for track in (tracks[number] for number in (self._selected or longest)[:_MOST_TRACKS]):
            # A value for every frame, NaN in the gaps, so that lines break where the ear was lost.
            values = np.full((3, len(track.extent)), np.nan)
            x, y, width, height = track.rows[:, BOX].T
            values[:, track.frames - track.extent.start] = (
                x + width / 2,
                y + height / 2,
                track.rows[:, SCORE],
            )
            for plot, series in zip(self.plots.values(), values, strict=True):
                its_times = times[track.extent.start : track.extent.stop]
                curve = plot.plot(its_times, series, pen=side_colour(track.side), connect="finite")
                curve.setDownsampling(auto=True, method="subsample")
                curve.setClipToView(True)
                curve.curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        for plot in (self.plots["x"], self.plots["y"]):
            if curves := [curve.yData for curve in plot.listDataItems()]:
                _span(plot, int(min(map(np.nanmin, curves))), int(max(map(np.nanmax, curves))) + 1)

    def _jump(self, place: object) -> None:
        if self._review:
            time_s = self.plots["score"].getViewBox().mapSceneToView(place).x()
            self.sought.emit(self._review.frame_at(time_s))


def _span(plot: pyqtgraph.PlotItem, low: int, high: int) -> None:
    """The plots are too low for more than two labels."""
    plot.setYRange(low, high, padding=0.25)
    plot.getAxis("left").setTicks([[(end, str(end)) for end in (low, high)]])
