"""Loadings as curves along the columns, for spectra."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF

from engine.arrays import Floats
from engine.data.spectra import spectral_axis
from gui.descriptions import describe_loadings
from gui.plot.chart import ChartView
from gui.session import Session

MOST_SMOOTH_POINTS = 1500


class LoadingCurves(ChartView):
    title = "Loading curves"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self._places: Floats = np.zeros(0)
        self.follow(self._draw, lambda: (session.linear, session.shown_components))

    def _draw(self) -> None:
        result, theme = self.session.linear, self.theme
        self.plot.clear()
        if not result:
            return
        counted = (np.arange(1.0, len(result.columns) + 1), "Column, in the file's order")
        self._places, unit = spectral_axis(result.columns) or counted
        self.plot.addItem(pg.InfiniteLine(0, angle=0, pen=self.line(theme.border)))
        smooth = len(self._places) <= MOST_SMOOTH_POINTS
        key = []
        for order, component in enumerate(self.session.shown_components):
            line = self.line(theme.group(order), 1.4 if smooth else 1)
            curve = pg.PlotDataItem(
                self._places, result.loadings_on([component])[:, 0], pen=line, antialias=smooth
            )
            curve.curve.setSegmentedLineMode("on")  # a jagged path is slow to paint whole
            self.plot.addItem(curve)
            key.append((result.component_name(component), theme.group(order)))
        self.set_key(key)
        self.plot.getAxis("bottom").dress(theme, unit or "Column name")
        self.plot.getAxis("left").dress(theme, "Loading")
        self.span_x(self._places.min() - 0.5, self._places.max() + 0.5)

    def describe(self, position: QPointF) -> str:
        result = self.session.linear
        if not (result and self.plot.vb.sceneBoundingRect().contains(position)):
            return ""
        column = int(np.abs(self._places - self.plot.vb.mapSceneToView(position).x()).argmin())
        return describe_loadings(result, column, self.session.shown_components)
