"""The small plots that read the replicates: angles, intervals, and which axes mix."""

import numpy as np

from gui.analyses import Probe, probing
from gui.plot.bars import Bars, BarsView
from gui.plot.heat_map import Cells, HeatMap
from gui.plot.whiskers import Whiskers, WhiskersView
from gui.session import Session
from gui.theme import Theme

SMALLEST_ANGLE_DEG = 1e-10
MOST_AXES = 24


def _names(probe: Probe) -> list[str]:
    count = min(probe.stability.n_axes, MOST_AXES)
    return [probe.result.component_name(each) for each in range(count)]


def _colours(count: int, theme: Theme) -> list[str]:
    """The first three match the axes in the 3D picture."""
    return [theme.group(each) if each < 3 else theme.muted for each in range(count)]


class AnglePlot(WhiskersView):
    title = "Angles"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (probing(session).value, session.kept))

    def _gather(self) -> None:
        probe, k = probing(self.session).value, self.session.kept
        if not probe:
            self.set_whiskers(None)
            return
        names = _names(probe)
        angles, colours = (
            probe.stability.axis_angles_deg[:, : len(names)],
            _colours(len(names), self.theme),
        )
        caption = "Median, and the middle 90 % of replicates."
        if k <= probe.stability.n_axes:
            angles = np.column_stack([angles, probe.stability.subspace_angles_deg(k)])
            names, colours = [*names, f"Top {k}"], [*colours, self.theme.text]
            caption += f" Top {k}: their subspace’s largest angle."
        values = np.quantile(angles, [0.05, 0.5, 0.95], axis=0)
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
        self.follow(self._gather, lambda: (probing(session).value, session.display.probed_axis))

    def _gather(self) -> None:
        if not (probe := probing(self.session).value):
            self.set_bars(None)
            return
        result = probe.result
        axis = min(self.session.display.probed_axis, probe.stability.n_axes - 1)
        intervals = probe.stability.loading_intervals(axis)[..., None]
        titles, loadings = [result.component_name(axis)], result.loadings_on([axis])
        self.set_bars(
            Bars(result.columns, titles, loadings, "Loading and 95 % interval", intervals)
        )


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
