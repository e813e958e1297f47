"""Angles against the size of the noise, beside what the eigenvalue gaps predict."""

import numpy as np
import pyqtgraph as pg

from engine.arrays import Floats
from gui.analyses import sweeping
from gui.plot.chart import ChartView
from gui.session import Session

SHOWN_AXES = 3
SMALLEST_ANGLE_DEG = 1e-9


class AngleSweep(ChartView):
    title = "Angles against noise"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        for side in ("bottom", "left"):
            self.plot.getAxis(side).use_powers()
        self.now = pg.InfiniteLine(angle=90)
        self.follow(self._draw, lambda: sweeping(session).ready)
        self.follow(self._mark, lambda: session.display.perturbation)

    def _draw(self) -> None:
        sweep, theme, result = sweeping(self.session).ready, self.theme, self.session.result
        self.plot.clear()
        self.plot.getAxis("bottom").dress(theme, "Noise, in column deviations (dashed: predicted)")
        self.plot.getAxis("left").dress(theme, "Median angle (°)")
        self.span_x(-8.3, 0.3)
        if not (sweep and result):
            self.set_key([])
            return
        key = []
        for axis in range(min(SHOWN_AXES, sweep.axis_angles_deg.shape[1])):
            key.append((result.component_name(axis), theme.group(axis)))
            self._add(
                sweep.sizes,
                sweep.axis_angles_deg[:, axis],
                sweep.predicted_axis_deg[:, axis],
                key[-1][1],
            )
        key.append((f"Top {self.session.kept} subspace", theme.text))
        self._add(sweep.sizes, sweep.subspace_angles_deg, sweep.predicted_subspace_deg, theme.text)
        self.plot.addItem(self.now, ignoreBounds=True)
        self.set_key(key)

    def _add(self, sizes: Floats, measured: Floats, predicted: Floats, colour: str) -> None:
        for angles, line in (
            (measured, self.line(colour, 1.6)),
            (predicted, self.line(colour, dashed=True)),
        ):
            heights = np.log10(np.maximum(angles, SMALLEST_ANGLE_DEG))
            self.plot.addItem(pg.PlotCurveItem(np.log10(sizes), heights, pen=line, antialias=True))

    def _mark(self) -> None:
        perturbation = self.session.display.perturbation
        self.now.setVisible(perturbation.kind == "noise")
        self.now.setPen(self.line(self.theme.accent))
        self.now.setValue(np.log10(perturbation.size))
