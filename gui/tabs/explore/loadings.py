"""The loadings in one of three forms, and the matrix that they come from."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF

from engine.analysis.covariance import covariance
from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.data.spectra import spectral_axis
from engine.methods.metrics import PER_COLUMN_TITLES
from engine.methods.result import Result
from gui.model.analyses import loadings_verdict
from gui.model.descriptions import describe_loadings
from gui.model.looks import Kept
from gui.model.scheduler import Derived
from gui.model.session import Session
from gui.plots.bars import Bars, BarsView
from gui.plots.chart import ChartView
from gui.plots.export import export_button
from gui.plots.heat_map import Cells, HeatMap
from gui.plots.view import PlotView
from gui.tabs.shared.panels import PlotChoice
from gui.widgets.controls import Segmented, as_tooltip, label
from gui.widgets.layout import STRETCH, Panel, row

MAX_SMOOTH_POINTS = 1500


@dataclass(frozen=True)
class LoadingsLook:
    correlation: Annotated[bool, Kept("explore.correlation")] = True


class LoadingBars(BarsView):
    """Loadings as bars: a line for each column, a panel for each component in the projection."""

    title = "Loading bars"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (session.linear, session.shown_components))

    def _gather(self) -> None:
        result, components = self.session.linear, self.session.shown_components
        if not result:
            self.set_bars(None)
            return
        titles = [result.component_name(each) for each in components]
        own = result.components.per_column
        further = {PER_COLUMN_TITLES[name]: cells for name, cells in own.items()}
        values = np.column_stack([result.loadings_on(components), *further.values()])
        self.set_bars(
            Bars(result.columns, [*titles, *further], values, "Loading", n_apart=len(further))
        )


class LoadingCurves(ChartView):
    """Loadings as curves along the columns, for spectra."""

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
        smooth = len(self._places) <= MAX_SMOOTH_POINTS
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


class LoadingMap(HeatMap):
    """The loadings of every column on the K components that are kept."""

    title = "Loading heat map"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (session.linear, session.kept))

    def _gather(self) -> None:
        result, k = self.session.linear, self.session.kept
        if not result:
            self.set_cells(None)
            return
        loadings = result.loadings_on(range(k))
        names = [result.component_name(each) for each in range(k)]
        reach = float(max(loadings.max(), -np.min(loadings)))
        caption = f"Loadings on the components kept (K = {k})."
        if len(loadings) > self.height():
            caption += " Not every column has a line of pixels; the curves show them all."
        self.set_cells(Cells(loadings, result.columns, names, reach, caption))


class CovarianceView(HeatMap):
    """The covariance or correlation matrix of the fitted columns."""

    title = "Matrix"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, self._latest)

    def _latest(self) -> Derived[Cells] | None:
        result, correlation = self.session.result, self.session.looks[LoadingsLook].correlation
        if not result:
            return None
        work = partial(_cells, result, correlation)
        key = (result.preprocessed, correlation)
        return self.session.derive("covariance", key, work, "Comparing columns")

    def _gather(self) -> None:
        if (latest := self._latest()) and not latest.pending:
            self.set_cells(latest.value, latest.problem)
        else:
            self.set_cells(None)


def _cells(result: Result, correlation: bool, progress: Progress) -> Cells:
    matrix, positions = covariance(result, correlation, progress)
    names = [result.columns[each] for each in positions]
    caption = "Pearson correlation" if correlation else "Covariance, in the columns' own units"
    if len(names) < len(result.columns):
        caption += f": {len(names):,} evenly spaced columns of {len(result.columns):,}"
    reach = 1.0 if correlation else float(np.abs(matrix).max()) or 1.0
    return Cells(matrix, names, names, reach, caption + ".", square=True)


FORMS: dict[type[PlotView], str] = {
    LoadingBars: "Bars",
    LoadingCurves: "Curves",
    LoadingMap: "Heat map",
}


class LoadingsPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.verdict = label(look="caption", wrap=True)
        super().__init__(
            session, "explore.loadings-form", "bars curves heat-map", FORMS, below=(self.verdict,)
        )
        self.follow(self._suit_the_data, lambda: session.linear and session.linear.columns)
        self.follow(
            self._judge,
            lambda: (loadings_verdict(session), session.shown_components, session.linear),
        )

    def _suit_the_data(self) -> None:
        if result := self._session.linear:
            if spectral_axis(result.columns):
                self.show_form(LoadingCurves)
            else:
                self.show_form(LoadingMap if self.form.value is LoadingMap else LoadingBars)

    def _judge(self) -> None:
        stability = loadings_verdict(self._session)
        result = self._session.linear
        meaning = result.method.loadings_are if result else ""
        self.form.setToolTip(meaning)
        verdict = stability.verdict_on(self._session.shown_components) if stability else ""
        self.verdict.setText(verdict if self._session.principal else meaning)
        basis = ("By resampling; see the Stability tab.", *stability.notes) if stability else ()
        self.verdict.setToolTip(as_tooltip("\n".join(basis)))


class CovariancePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = CovarianceView(session)
        self.kind = Segmented({True: "Correlation", False: "Covariance"})
        self.kind.chosen.connect(
            lambda correlation: session.show(LoadingsLook, correlation=correlation)
        )
        self.export = export_button(session, lambda: self.view)
        self.stack(row(self.kind, STRETCH, self.export), self.view)
        self.follow(lambda: self.kind.set_value(session.looks[LoadingsLook].correlation))
