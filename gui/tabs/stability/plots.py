"""The small plots that read the replicates: angles, intervals, and which axes mix."""

import numpy as np
import pyqtgraph as pg

from engine.core.arrays import Floats
from gui.model.analyses import Probe, probing, read_probe, sweeping
from gui.model.follow import Same
from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots.bars import Bars, BarsView
from gui.plots.chart import ChartView
from gui.plots.heat_map import Cells, HeatMap
from gui.plots.paint import tint
from gui.plots.whiskers import Whiskers, WhiskersView

WIDTHS = (3.6, 2.4, 1.8)
SWEEP_FLOOR_DEG = 1e-9
SMALLEST_ANGLE_DEG = 1e-10
MAX_AXES = 24


class AngleSweep(ChartView):
    """Angles against the size of the noise, beside what the eigenvalue gaps predict."""

    title = "Angles against noise"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        for side in ("bottom", "left"):
            self.plot.getAxis(side).use_powers()
        self.now = pg.InfiniteLine(angle=90)
        self.message = pg.TextItem()
        self.message.setParentItem(self.plot.vb)
        self.message.setPos(12, 4)
        self.follow(self._draw, lambda: sweeping(session).state)
        self.follow(self._mark, lambda: session.display.perturbation)

    def _draw(self) -> None:
        sweep, theme, result = sweeping(self.session).ready, self.theme, self.session.principal
        self.plot.clear()
        self.message.setText("")
        self.plot.getAxis("bottom").dress(theme, "Noise, in column deviations (dashed: predicted)")
        self.plot.getAxis("left").dress(theme, "Median angle (°)")
        self.span_x(-8.3, 0.3)
        if not (sweep and result):
            self.set_key([])
            self.message.setFont(theme.font())
            self.message.setText(
                sweeping(self.session).problem or "Trying every size…", theme.muted
            )
            self.message.setTextWidth(0.6 * self.width())
            return
        key = []
        for axis in range(min(len(WIDTHS), sweep.axis_angles_deg.shape[1])):
            key.append((result.component_name(axis), theme.group(axis)))
            self._add(
                sweep.sizes,
                sweep.axis_angles_deg[:, axis],
                sweep.predicted_axis_deg[:, axis],
                key[-1][1],
                # Tied axes turn alike, so each line is thinner than the one that it may cover.
                width=WIDTHS[axis],
            )
        if sweep.k < len(result.columns):
            key.append((f"Top {sweep.k} subspace", theme.text))
            angles = (sweep.subspace_angles_deg, sweep.predicted_subspace_deg)
            self._add(sweep.sizes, *angles, theme.text, width=1.2)
        self.plot.addItem(self.now, ignoreBounds=True)
        self.set_key(key)

    def _add(
        self, sizes: Floats, measured: Floats, predicted: Floats, colour: str, width: float
    ) -> None:
        for angles, line in (
            (measured, self.line(tint(colour, 0.6), width)),
            (predicted, self.line(colour, dashed=True)),
        ):
            heights = np.log10(np.maximum(angles, SWEEP_FLOOR_DEG))
            self.plot.addItem(pg.PlotCurveItem(np.log10(sizes), heights, pen=line, antialias=True))

    def _mark(self) -> None:
        perturbation = self.session.display.perturbation
        self.now.setVisible(perturbation.kind == "noise")
        self.now.setPen(self.line(self.theme.accent))
        self.now.setValue(np.log10(perturbation.size))


def _names(probe: Probe) -> list[str]:
    count = min(probe.stability.n_axes, MAX_AXES)
    return [probe.result.component_name(each) for each in range(count)]


def _colours(count: int, theme: Theme) -> list[str]:
    """The first three match the axes in the 3D picture."""
    return [theme.group(each) if each < 3 else theme.faint for each in range(count)]


def _angles(probe: Probe, k: int) -> tuple[list[str], Floats, int]:
    """The axes' names, quantiles (3, n), and K if the last of them is the subspace's, else 0."""
    names = _names(probe)
    angles = probe.stability.axis_angles_deg[:, : len(names)]
    # The whole space cannot turn, and its zero would squash the log scale.
    if k > probe.stability.n_axes or k == len(probe.result.columns):
        k = 0
    else:
        angles = np.column_stack([angles, probe.stability.subspace_angles_deg(k)])
    return names, np.quantile(angles, [0.05, 0.5, 0.95], axis=0), k


def _loadings(probe: Probe, wanted: int) -> Bars:
    result, axis = probe.result, min(wanted, probe.stability.n_axes - 1)
    intervals = probe.stability.loading_intervals(axis)[..., None]
    titles, loadings = [result.component_name(axis)], result.loadings_on([axis])
    return Bars(result.columns, titles, loadings, "Loading and 95 % interval", intervals)


class AnglePlot(WhiskersView):
    title = "Angles"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: Same(self._latest()))

    def _latest(self) -> tuple[list[str], Floats, int] | None:
        return read_probe(self.session, "angles", _angles, self.session.kept)

    def _gather(self) -> None:
        if not (latest := self._latest()):
            self.set_whiskers(None)
            return
        names, values, k = latest
        colours = _colours(len(names), self.theme)
        caption = "Median, and the middle 90 % of replicates."
        if k:
            names, colours = [*names, f"Top {k}"], [*colours, self.theme.text]
            caption += f" Top {k}: their subspace’s largest angle."
        self.set_whiskers(
            Whiskers(names, colours, values, "Angle (°)", caption, SMALLEST_ANGLE_DEG)
        )


class EigenvalueIntervals(WhiskersView):
    title = "Eigenvalue intervals"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: probing(session).value)

    def _gather(self) -> None:
        if not (probe := probing(self.session).value):
            self.set_whiskers(None)
            return
        names = _names(probe)
        low, high = probe.stability.eigenvalue_intervals[:, : len(names)]
        values = np.array([low, probe.result.variances[: len(names)], high])
        floor = float(values[1].min()) / 10 if values[1, 0] > 100 * values[1, -1] else None
        caption = "With 95 % intervals. Axes whose eigenvalues are close tend to mix."
        colours = _colours(len(names), self.theme)
        self.set_whiskers(Whiskers(names, colours, values, "Eigenvalue", caption, floor))


class LoadingIntervals(BarsView):
    title = "Loading intervals"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(lambda: self.set_bars(self._latest()), self._latest)

    def _latest(self) -> Bars | None:
        axis = self.session.display.probed_axis
        return read_probe(self.session, "loading intervals", _loadings, axis)


class AxisMixing(HeatMap):
    title = "Axis mixing"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: probing(session).value)

    def _gather(self) -> None:
        if not (probe := probing(self.session).value):
            self.set_cells(None)
            return
        names = _names(probe)
        shares = probe.stability.mixing[: len(names), : len(names)]
        caption = "The share of each perturbed axis (row) that lies along each original one."
        self.set_cells(Cells(shares, names, names, 1.0, caption, signed=False))
