"""The error of rebuilding against K: over all rows, and for the row on show."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent

from engine.analysis.reconstruction import predicted_errors
from gui.plot.chart import ChartView
from gui.rebuilding import error_text, error_unit, rebuilt_of, series_colours
from gui.session import Session


class RebuildErrors(ChartView):
    """A click or a drag sets K."""

    title = "Rebuilding error"
    whole_x = True

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.noise, self.overall, self.own = (self.plot.plot(antialias=True) for _ in range(3))
        self.mark = pg.InfiniteLine()
        self.plot.addItem(self.mark, ignoreBounds=True)
        self.plot.layout.setContentsMargins(4, 0, 10, 0)
        self.follow(self._draw_fit, lambda: session.principal and session.principal.components)
        self.follow(self._draw_row, lambda: (found := rebuilt_of(session)) and found.trial)
        self.follow(self._draw_mark, lambda: session.k)

    def _draw_fit(self) -> None:
        if not (result := self.session.principal):
            return
        errors, unit = predicted_errors(result), error_unit(result)
        self.overall.setData(errors, pen=self.line(self.theme.group(2), 1.5))
        self.plot.getAxis("bottom").dress(self.theme, "K, the components kept")
        self.plot.getAxis("left").dress(self.theme, f"RMS error ({unit})" if unit else "RMS error")
        self.span_x(0, (len(errors) - 1) * 1.005)

    def _draw_row(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            return
        trial, colours = rebuilt.trial, series_colours(self.theme)
        self.own.setData(trial.errors, pen=self.line(colours.rebuilt, 1.5))
        level = [trial.noisy_error] * 2
        self.noise.setData([0, len(trial.errors) - 1], level, pen=self.line(colours.noisy, 1.5))
        self.noise.setVisible(trial.noisy_error > 0)
        self.set_key(
            [
                ("All rows, from the discarded eigenvalues", self.theme.group(2)),
                (f"Row {trial.row + 1:,} rebuilt", colours.rebuilt),
                *([("Noisy", colours.noisy)] if trial.noisy_error else []),
            ]
        )

    def _draw_mark(self) -> None:
        self.mark.setPen(self.line(self.theme.text, dashed=True))
        self.mark.setValue(self.session.k)

    def _k_at(self, position: QPointF) -> int:
        most = self.session.principal.most_components if self.session.principal else 1
        return int(np.clip(round(self.plot.vb.mapSceneToView(position).x()), 1, most))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.session.set_k(self._k_at(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if not event.buttons():
            super().mouseMoveEvent(event)

    def describe(self, position: QPointF) -> str:
        rebuilt = rebuilt_of(self.session)
        if not (rebuilt and self.plot.vb.sceneBoundingRect().contains(position)):
            return ""
        trial, result = rebuilt.trial, rebuilt.trial.result
        k = min(self._k_at(position), len(trial.errors) - 1)
        return (
            f"K = {k:,}\nAll rows: {error_text(result, predicted_errors(result)[k])}\n"
            f"Row {trial.row + 1:,}: {error_text(result, trial.errors[k])}"
        )
