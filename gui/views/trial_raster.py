"""One trial's spikes, a line for each unit; or its channels as shades, if it has no spikes."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.data.dataset import Dataset, Role
from engine.neural.conversion import raster
from gui.plot.curves import draw_curve
from gui.plot.paint import (
    END,
    MIDDLE,
    START,
    draw_text,
    shaded_image,
    shorten,
    text_width,
    tint,
    use_text,
)
from gui.plot.paths import Paths
from gui.plot.timeline import Timeline
from gui.trajectories import inspected_trial

MOST_SPIKES = 30_000
MOST_SPIKES_A_UNIT = 1000  # more would run together into a bar
MOST_SHADED_BINS = 2000


class TrialRaster(Timeline):
    title = "Raster"

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        theme, area, dataset = self.theme, self.area, paths.latents.dataset
        assert dataset.trials
        trial = min(inspected_trial(self.session), len(dataset.trials) - 1)
        units = [column for column in dataset.columns if column.role is Role.MEASUREMENT]
        spikes = raster(dataset, trial)
        painter.save()
        painter.setClipRect(area)
        # Only the trial's own span is tinted, so that its end is not taken for silence.
        painter.fillRect(self._extent(dataset, trial), tint(theme.raised, 0.8))
        most = min(MOST_SPIKES, MOST_SPIKES_A_UNIT * len(units))
        ticked = spikes is not None and len(spikes[0]) <= most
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
            room = area.left() - 6
            name = (
                unit.name
                if text_width(font, unit.name) <= room
                else unit.name.removeprefix("channel ")
            )
            draw_text(painter, area.left() - 4, y, shorten(font, name, room), END, down)
        use_text(painter, theme.font(step=-1), theme.muted)
        title = "Spikes" if ticked else "z-scores"
        draw_text(
            painter, area.left() - theme.text_px, area.center().y(), title, MIDDLE, MIDDLE, -90
        )

    def _shade(self, painter: QPainter, dataset: Dataset, trial: int, slots: list[int]) -> None:
        assert dataset.trials
        rows = dataset.trials.rows_of(trial)
        n_bins = rows.stop - rows.start
        firsts = np.arange(0, n_bins, -(-n_bins // MOST_SHADED_BINS))
        sums = np.add.reduceat(dataset.values[rows], firsts)[:, slots]
        cells = sums / np.diff(firsts, append=n_bins)[:, None]
        levels = (cells - cells.mean(axis=0)) / np.maximum(6 * cells.std(axis=0), 1e-30) + 0.5
        painter.drawImage(self._extent(dataset, trial), shaded_image(levels.T, self.theme.poles))

    def _extent(self, dataset: Dataset, trial: int) -> QRectF:
        assert dataset.trials
        rows = dataset.trials.rows_of(trial)
        half_s = dataset.trials.bin_s / 2
        left, right = self.x_at(
            dataset.trials.times_s[[rows.start, rows.stop - 1]] + [-half_s, half_s]
        )
        return QRectF(left, self.area.top(), right - left, self.area.height())
