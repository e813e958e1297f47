"""A row as a curve along the columns, the same rebuilt, and beneath them the difference."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF

from engine.arrays import Floats
from engine.data.spectra import spectral_axis
from gui.plot.chart import ChartView, make_plot
from gui.rebuilding import describe_column, rebuilt_of, series_colours
from gui.session import Session

MOST_SMOOTH_POINTS = 1000


class RebuiltCurves(ChartView):
    title = "Rebuilt curve"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.lower = make_plot()
        self.lower.setXLink(self.plot)
        both = pg.GraphicsLayout()
        self.setCentralItem(both)
        both.setContentsMargins(0, 0, 10, 0)
        both.setSpacing(0)
        for order, (plot, share) in enumerate([(self.plot, 3), (self.lower, 2)]):
            both.addItem(plot, order, 0)
            both.layout.setRowStretchFactor(order, share)
            plot.getAxis("left").setWidth(5.5 * self.theme.text_px)
            plot.setDownsampling(auto=True, mode="peak")
        self.plot.hideAxis("bottom")
        self.noisy, self.original, self.rebuilt = (self.plot.plot() for _ in range(3))
        self.noise, self.difference = self.lower.plot(), self.lower.plot()
        self._places: Floats = np.zeros(0)
        self.follow(
            self._dress, lambda: (found := rebuilt_of(session)) and found.trial.result.columns
        )
        self.follow(self._draw, lambda: rebuilt_of(session))

    def _dress(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            return
        columns, theme = rebuilt.trial.result.columns, self.theme
        counted = (np.arange(1.0, len(columns) + 1), "Column, in the file's order")
        self._places, unit = spectral_axis(columns) or counted
        self.plot.getAxis("left").dress(theme, "Value")
        self.lower.getAxis("left").dress(theme, "Difference")
        self.lower.getAxis("bottom").dress(theme, unit or "Column name")
        low, high = self._places.min() - 0.5, self._places.max() + 0.5
        self.lower.setLimits(xMin=low, xMax=high)
        self.span_x(low, high)

    def _draw(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            for curve in (*self.plot.listDataItems(), *self.lower.listDataItems()):
                curve.clear()
            return
        trial, colours = rebuilt.trial, series_colours(self.theme)
        smooth = len(self._places) <= MOST_SMOOTH_POINTS
        rising = slice(None, None, 1 if self._places[0] <= self._places[-1] else -1)
        for curve, values, colour in (
            (self.noisy, trial.noisy, colours.noisy),
            (self.original, trial.original, colours.original),
            (self.rebuilt, rebuilt.values, colours.rebuilt),
            (self.noise, trial.noisy - trial.original, colours.noisy),
            (self.difference, rebuilt.difference, colours.difference),
        ):
            line = self.line(colour)
            curve.setData(self._places[rising], values[rising], pen=line, antialias=smooth)
        for curve in (self.noisy, self.noise):
            curve.setVisible(trial.noisy_error > 0)
        self.set_key(
            [
                (f"Row {trial.row + 1:,}", colours.original),
                *([("Noisy", colours.noisy)] if trial.noisy_error else []),
                (f"Rebuilt, K = {rebuilt.k:,}", colours.rebuilt),
                ("Rebuilt − original", colours.difference),
            ]
        )

    def describe(self, position: QPointF) -> str:
        if not (rebuilt := rebuilt_of(self.session)):
            return ""
        place = self.plot.vb.mapSceneToView(position).x()
        return describe_column(rebuilt, int(np.abs(self._places - place).argmin()))
