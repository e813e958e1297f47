"""Angles against the size of the noise, beside what the eigenvalue gaps predict."""

import numpy as np
import pyqtgraph as pg

from engine.arrays import Floats
from gui.analyses import sweeping
from gui.plot.chart import ChartView
from gui.plot.paint import tint
from gui.session import Session

WIDTHS = (3.6, 2.4, 1.8)
SMALLEST_ANGLE_DEG = 1e-9


class AngleSweep(ChartView):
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
            heights = np.log10(np.maximum(angles, SMALLEST_ANGLE_DEG))
            self.plot.addItem(pg.PlotCurveItem(np.log10(sizes), heights, pen=line, antialias=True))

    def _mark(self) -> None:
        perturbation = self.session.display.perturbation
        self.now.setVisible(perturbation.kind == "noise")
        self.now.setPen(self.line(self.theme.accent))
        self.now.setValue(np.log10(perturbation.size))
