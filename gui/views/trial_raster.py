"""One trial's spikes, a line for each unit; or its channels as shades, if it has no spikes."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.data.dataset import Dataset, Role
from engine.neural.conversion import raster
from gui.plot.curves import draw_curve
from gui.plot.paint import END, MIDDLE, START, draw_text, shaded_image, shorten, tint, use_text
from gui.plot.paths import Paths
from gui.plot.timeline import Timeline
from gui.trajectories import inspected_trial

MOST_SPIKES = 30_000
MOST_SHADED_BINS = 2000


class TrialRaster(Timeline):
    title = "Raster"

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        theme, area, dataset = self.theme, self.area, paths.latents.dataset
        assert dataset.trials
        trial = min(inspected_trial(self.session), len(dataset.trials) - 1)
        units = [column for column in dataset.columns if column.role is Role.MEASUREMENT]
        spikes = raster(dataset, trial)
        painter.fillRect(area, tint(theme.raised, 0.45))
        painter.save()
        painter.setClipRect(area)
        ticked = spikes is not None and len(spikes[0]) <= MOST_SPIKES
        if spikes is not None and ticked:
            pitch = area.height() / len(units)
            tops = area.top() + spikes[1] * pitch
            ends = np.column_stack(
                [tops, tops + max(0.85 * pitch, 1.2), np.full(len(tops), np.nan)]
            ).ravel()
            draw_curve(
                painter,
                np.repeat(self.x_at(spikes[0]), 3),
                ends,
                theme.text,
                0.6,
                bool(self.print_ratio),
            )
        else:
            self._shade(painter, dataset, trial, [column.slot or 0 for column in units])
        painter.restore()
        self.draw_events(
            painter, np.array([dataset.trials.events[name][trial] for name in paths.event_names])
        )
        font = use_text(painter, theme.font(step=-3), theme.muted)
        for unit, y, down in ((units[0], area.top(), START), (units[-1], area.bottom(), END)):
            draw_text(
                painter, area.left() - 4, y, shorten(font, unit.name, area.left() - 6), END, down
            )
        use_text(painter, theme.font(step=-1), theme.muted)
        title = "Spikes" if ticked else "z-scores"
        draw_text(
            painter, area.left() - theme.text_px, area.center().y(), title, MIDDLE, MIDDLE, -90
        )

    def _shade(self, painter: QPainter, dataset: Dataset, trial: int, slots: list[int]) -> None:
        assert dataset.trials
        rows = dataset.trials.rows_of(trial)
        cells = dataset.values[rows][:: -(-(rows.stop - rows.start) // MOST_SHADED_BINS)][:, slots]
        levels = (cells - cells.mean(axis=0)) / np.maximum(6 * cells.std(axis=0), 1e-30) + 0.5
        half_s = dataset.trials.bin_s / 2
        left, right = self.x_at(
            dataset.trials.times_s[[rows.start, rows.stop - 1]] + [-half_s, half_s]
        )
        place = QRectF(left, self.area.top(), right - left, self.area.height())
        painter.drawImage(place, shaded_image(levels.T, self.theme.poles))
