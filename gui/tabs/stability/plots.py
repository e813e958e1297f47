"""The plots that read the replicates: the fan of axes, angles, intervals, and which axes mix."""

from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.core.arrays import Floats
from engine.methods.result import Result
from gui.model.follow import Same
from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots.bars import Bars, BarsView
from gui.plots.camera import Lens
from gui.plots.chart import ChartView
from gui.plots.frame import draw_frame, inner_rect
from gui.plots.heat_map import Cells, HeatMap
from gui.plots.overlays import draw_arrow
from gui.plots.paint import pen, tint, use_fill
from gui.plots.points import Points, plain_points
from gui.plots.stage import Stage
from gui.plots.text import MIDDLE, draw_caption, draw_text, use_text
from gui.plots.whiskers import Whiskers, WhiskersView
from gui.tabs.stability.state import Probe, StabilityLook, probing, read_probe, sweeping

MAX_POINTS = 700
MAX_LINES = 80
MAX_RIMS = 12
SHORTEST_AXIS = 0.45
_TURN = np.linspace(0, 2 * np.pi, 49)
WIDTHS = (3.6, 2.4, 1.8)
SWEEP_FLOOR_DEG = 1e-9
SMALLEST_ANGLE_DEG = 1e-10
MAX_AXES = 24


class AxisFan(Stage):
    title, camera_id = "Perturbed axes", "stability.camera"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.probe: Probe | None = None
        self._scene: tuple[object, Points, float, Floats] | None = None
        self.follow(self._gather, lambda: (probing(session).value, probing(session).problem))

    def _gather(self) -> None:
        self.probe = probing(self.session).value
        if self.probe:
            result = self.probe.result
            if self._scene is None or self._scene[0] != (result, self.theme):
                self._scene = ((result, self.theme), *self._sample(result))
            self.set_three_d(result.n_components > 2)
            self.camera = replace(self.camera, lift=float(result.n_components > 2))
        self.repaint_soon()

    def _sample(self, result: Result) -> tuple[Points, float, Floats]:
        """Some of the rows, the value of one scene unit, and each axis's length (3,)."""
        scores = result.scores[:: -(-len(result.rows) // MAX_POINTS), :3].T
        unit = float(np.abs(scores).max()) or 1.0
        places, lengths = np.zeros((3, scores.shape[1]), np.float32), np.zeros(3)
        places[: len(scores)] = scores / unit
        deviations = np.sqrt(result.variances[: len(scores)])
        lengths[: len(scores)] = np.maximum(deviations / deviations[0], SHORTEST_AXIS)
        return plain_points(places, self.theme.text_px / 5, self.theme), unit, lengths

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not (self.probe and self._scene):
            self.draw_message(painter, rect, probing(self.session).problem)
            return
        result, stability, theme = self.probe.result, self.probe.stability, self.theme
        _, points, unit, lengths = self._scene
        count = min(3, stability.n_axes)
        fan = np.zeros((min(stability.n_replicates, MAX_LINES), count, 3))
        fan[..., :count] = stability.fan[:MAX_LINES, :count, :count]
        # A pair that mixes only within itself spans the plane that stays put.
        plane = [1, 2] if (1, 2) in stability.groups else [0, 1]
        names = [result.component_name(each) for each in range(count)]
        caption = (
            f"Thin lines: the axes of {len(fan)} replicates, seen in the first {count} components."
        )
        if count > 1:
            pair = " and ".join(names[each] for each in plane)
            caption += f" Disc: the plane of {pair}, with its perturbed rims."
        rect = draw_caption(painter, rect, caption, theme)
        inner = inner_rect(rect, unit, self.camera.ease, theme)
        reach = np.maximum(np.abs(points.places).max(axis=1), lengths) + 0.05
        lens = self.lens = Lens(self.camera, np.array([-reach, reach]), inner)
        titles = [result.component_label(each) for each in range(count)]

        def draw_cloud(onto: QPainter) -> None:
            draw_frame(onto, lens, np.full(3, unit), titles, theme)
            onto.setClipRect(inner)
            points.draw(onto, lens, self.pixel_ratio, bool(self.print_ratio))

        # The frame and the cloud stay as they are while replicates stream in.
        self.draw_backdrop(painter, rect, (points, self.camera), draw_cloud)
        painter.setClipRect(inner)
        if count > 1:
            self._draw_plane(painter, lens, np.eye(3)[plane], fan[:MAX_RIMS, plane], lengths)
        origin = QPointF(*lens.offset[:2])
        for axis in range(count):
            tips = lens.project(fan[:, axis].T * lengths[axis])
            painter.setPen(pen(tint(theme.group(axis), 0.3)))
            ends = (QPointF(x, y) for x, y, _ in tips.T)
            painter.drawLines([QLineF(origin * 2 - end, end) for end in ends])
        for axis in range(count):
            tip = lens.project(np.eye(3)[:, [axis]] * lengths[axis])[:2, 0]
            line = QLineF(origin, QPointF(*tip))
            draw_arrow(painter, line, theme.group(axis), theme.text_px / 4.5)
            line.setLength(line.length() + 1.3 * theme.text_px)
            use_text(painter, theme.font(bold=True), theme.text)
            draw_text(painter, line.x2(), line.y2(), names[axis], MIDDLE)

    def _draw_plane(
        self, painter: QPainter, lens: Lens, own: Floats, perturbed: Floats, lengths: Floats
    ) -> None:
        """`own` (2, 3) spans the plane, and `perturbed` (n, 2, 3) its replicates."""
        circle = np.array([np.cos(_TURN), np.sin(_TURN)])
        # The same stretch for all, so that planes that agree have the same rim.
        stretch = np.where(own.any(axis=0), lengths, (own @ lengths).mean())[:, None]
        for order, pair in enumerate([own, *perturbed]):
            x, y, _ = lens.project(stretch * (pair.T @ circle))
            rim = pen(tint(self.theme.accent, 0.3 if order else 0.9))
            use_fill(painter, None if order else tint(self.theme.accent, 0.09), rim)
            painter.drawPath(pg.arrayToQPath(x, y))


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
        self.follow(self._mark, lambda: session.looks[StabilityLook].perturbation)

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
            angles = (sweep.axis_angles_deg[:, axis], sweep.predicted_axis_deg[:, axis])
            # Tied axes turn alike, so each line is thinner than the one that it may cover.
            self._add(sweep.sizes, *angles, theme.group(axis), width=WIDTHS[axis])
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
        perturbation = self.session.looks[StabilityLook].perturbation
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
        axis = self.session.looks[StabilityLook].probed_axis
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
