"""Position and score over time."""

from functools import partial

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGraphicsItem, QVBoxLayout, QWidget

from eartrack.core.results import Side
from eartrack.gui.replay.state import ReplayState
from eartrack.gui.widgets.theme import ear_colour

_MOST_TRACKS = 8


class TrackPlot(QWidget):
    """Of the selected tracks; with none selected, of the longest."""

    def __init__(self, state: ReplayState) -> None:
        super().__init__()
        self._state = state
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
        for plot in self.plots.values():
            plot.getViewBox().sigRangeChangedManually.connect(partial(self._zoom, plot))
        state.results_changed.connect(self._draw)
        state.selection_changed.connect(self._draw)
        state.playhead_moved.connect(self._move_playheads)
        state.viewport_changed.connect(self._follow_viewport)

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()

    def _zoom(self, plot: pyqtgraph.PlotItem, *_: object) -> None:
        start_s, end_s = plot.viewRange()[0]
        self._state.look_at(start_s, end_s - start_s)

    def _follow_viewport(self) -> None:
        start_s, length_s = self._state.viewport
        for plot in self.plots.values() if self.isVisible() else ():
            plot.setLimits(xMin=0, xMax=self._state.duration_s)
            plot.setXRange(start_s, start_s + length_s, padding=0)

    def _move_playheads(self) -> None:
        for playhead in self._playheads:
            playhead.setValue(self._state.time_of(self._state.playhead))

    def _draw(self) -> None:
        if not self.isVisible():
            return
        palette, review = self.palette(), self._state.review
        self._canvas.setBackground(palette.base().color())
        for plot, playhead in zip(self.plots.values(), self._playheads, strict=True):
            plot.clearPlots()
            playhead.setPen(palette.text().color())
            for axis in map(plot.getAxis, ("left", "bottom")):
                axis.setPen(palette.placeholderText().color())
                axis.setTextPen(palette.placeholderText().color())
        if not review:
            return
        self._follow_viewport()
        tracks, times = review.results.tracks, review.all_times()
        longest = sorted(tracks, key=lambda number: len(tracks[number].rows), reverse=True)
        for track in (
            tracks[number] for number in (self._state.selection or longest)[:_MOST_TRACKS]
        ):
            # A value for every frame, NaN in the gaps, so that lines break where the ear was lost.
            values = np.full((3, len(track.extent)), np.nan)
            x, y, width, height = track.rows["box"].T
            values[:, track.frames - track.extent.start] = (
                x + width / 2,
                y + height / 2,
                track.rows["score"],
            )
            # Both of a person's ears have one colour, so the right one's line is darker.
            colour = ear_colour(track.person_id, track.side)
            if track.person_id and track.side is Side.RIGHT:
                colour = colour.darker(150)
            for plot, series in zip(self.plots.values(), values, strict=True):
                its_times = times[track.extent.start : track.extent.stop]
                curve = plot.plot(its_times, series, pen=colour, connect="finite")
                curve.setDownsampling(auto=True, method="subsample")
                curve.setClipToView(True)
                curve.curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        for plot in (self.plots["x"], self.plots["y"]):
            if curves := [curve.yData for curve in plot.listDataItems()]:
                _span(plot, int(min(map(np.nanmin, curves))), int(max(map(np.nanmax, curves))) + 1)

    def _jump(self, place: object) -> None:
        self._state.move_playhead_to(self.plots["score"].getViewBox().mapSceneToView(place).x())


def _span(plot: pyqtgraph.PlotItem, low: int, high: int) -> None:
    """The plots are too low for more than two labels."""
    plot.setYRange(low, high, padding=0.25)
    plot.getAxis("left").setTicks([[(end, str(end)) for end in (low, high)]])
