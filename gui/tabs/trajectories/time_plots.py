"""Latents and spikes against trial time, under the shared playhead."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from engine.core.arrays import Floats
from engine.core.wording import number
from engine.data.dataset import Dataset, Role
from engine.trials.conversion import raster
from gui.model.follow import Same
from gui.model.session import Session
from gui.plots.paint import draw_curve, draw_line, tint
from gui.plots.points import draw_marker
from gui.plots.scales import round_step, shaded_image, tick_text, ticks
from gui.plots.text import END, MIDDLE, START, draw_text, shorten, text_width, use_text
from gui.plots.view import PaintedView
from gui.tabs.trajectories.paths import Paths, draw_halo
from gui.tabs.trajectories.state import (
    TrajectoryLook,
    inspected_trial,
    laid_out,
    scrub,
    selected_trials,
)

LEAST_HEIGHT_EM = 3.4
MAX_SPIKES = 30_000
MAX_SPIKES_A_UNIT = 1000  # more would run together into a bar
MAX_SHADED_BINS = 2000


class Timeline(PaintedView):
    """Subclasses paint into `area` in `draw_content`, which is called only when that changes."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.paths: Paths | None = None
        self.area = QRectF(0, 0, 1, 1)
        session.playhead.moved.connect(self.repaint_if_seen)
        self.follow(
            self._gather,
            lambda: (laid_out(session), session.looks[TrajectoryLook], Same(session.selected)),
        )

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        """Paint what lies above the time axis."""

    def x_at(self, seconds: Floats | float) -> Floats:
        start_s, stop_s = self.paths.span_s if self.paths else (0, 1)
        return np.asarray(
            self.area.left() + (seconds - start_s) / (stop_s - start_s) * self.area.width()
        )

    def _gather(self) -> None:
        self.paths, self._backdrop = laid_out(self.session), None
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not (paths := self.paths):
            return
        self.draw_backdrop(painter, rect, None, lambda onto: self._draw_all(onto, rect, paths))
        if self.print_ratio:
            return
        if self.session.looks[TrajectoryLook].heads:
            x = float(self.x_at(np.clip(self.session.playhead.seconds, *paths.span_s)))
            draw_line(
                painter, QLineF(x, self.area.top(), x, self.area.bottom()), self.theme.text, 1.5
            )

    def _draw_all(self, painter: QPainter, rect: QRectF, paths: Paths) -> None:
        theme, em, (start_s, stop_s) = self.theme, self.theme.text_px, paths.span_s
        area = self.area = rect.adjusted(3.6 * em, 4 + em * bool(paths.event_names), -em, -1.7 * em)
        if min(area.width(), area.height()) < 8:
            return
        self.draw_content(painter, paths)
        use_text(painter, theme.font(step=-1), theme.muted)
        draw_text(painter, 0, area.bottom() + 4, "Time (s)", START, START)
        step_s = round_step((stop_s - start_s) * 3.6 * em / area.width())
        for tick in ticks(start_s, stop_s, step_s):
            x = float(self.x_at(tick))
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 3))
            if x > 4.9 * em:
                draw_text(painter, x, area.bottom() + 4, tick_text(tick), MIDDLE, START)

    def draw_events(self, painter: QPainter, times_s: Floats) -> None:
        """Each event's line is headed by the marker that it has on the trajectories."""
        theme, area, em = self.theme, self.area, self.theme.text_px
        for shape, x in enumerate(self.x_at(times_s).tolist()):
            if area.left() <= x <= area.right():
                draw_line(
                    painter, QLineF(x, area.top(), x, area.bottom()), theme.faint, dashed=True
                )
                place = QPointF(x, area.top() - 0.6 * em)
                draw_marker(painter, place, 0.36 * em, theme.text, theme, shape, hollow=True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.paths and event.buttons():
            ends = (self.area.left(), self.area.right())
            scrub(self.session, float(np.interp(event.position().x(), ends, self.paths.span_s)))


class LatentTimes(Timeline):
    """The first latents against time: condition means, and the trial being inspected."""

    title = "Latents"

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        theme, area, exact = self.theme, self.area, bool(self.print_ratio)
        look = self.session.looks[TrajectoryLook]
        hidden = [] if look.by_epoch else list(look.hidden)
        means = paths.means.only(~np.isin(paths.means.codes, hidden))
        selected = np.isin(paths.latents.kept, selected_trials(self.session))
        chosen, em = paths.trials.only(np.flatnonzero(selected)[:1]), theme.text_px
        width, opacity = 1.4 * em / 12, 0.4 if len(chosen.codes) else 1.0
        count = min(len(means.values), max(1, int(area.height() / (LEAST_HEIGHT_EM * em))))
        palette, x = paths.conditions.palette(theme), self.x_at(paths.times_s)
        height = area.height() / count
        both = np.concatenate([paths.means.values[:count], chosen.values[:count]], axis=1)
        reach = float(np.nanmax(np.abs(both))) or 1.0  # one scale, so a weak latent looks weak
        for index in range(count):
            lane = QRectF(area.left(), area.top() + index * height, area.width(), height - 3)
            painter.fillRect(lane, tint(theme.raised, 0.45))
            middle, stretch = lane.center().y(), (lane.height() / 2 - 2) / reach
            for line, code in zip(means.values[index], means.codes, strict=True):
                colour = tint(QColor(*palette[code].tolist()), opacity)
                draw_curve(painter, x, middle - line * stretch, colour, width, exact)
            for line in chosen.values[index]:
                draw_halo(painter, x, middle - line * stretch, theme.surface, width, exact)
                draw_curve(painter, x, middle - line * stretch, theme.text, width, exact)
            use_text(painter, theme.font(bold=True, step=-1), theme.text)
            draw_text(painter, area.left() - 5, middle - em / 2, paths.latents.names[index], END)
            use_text(painter, theme.font(step=-3), theme.muted)
            draw_text(painter, area.left() - 5, middle + em / 2, f"±{number(reach, 2)}", END)
        self.draw_events(painter, np.array([np.nanmedian(each) for each in paths.trials.events]))


class TrialRaster(Timeline):
    """One trial's spikes, a line for each unit; or its channels as shades, if it has no spikes."""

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
        most = min(MAX_SPIKES, MAX_SPIKES_A_UNIT * len(units))
        ticked = spikes is not None and len(spikes[0]) <= most
        if spikes is not None and ticked:
            pitch = area.height() / len(units)
            tops = area.top() + spikes[1] * pitch
            feet, breaks = tops + max(0.85 * pitch, 1.2), np.full(len(tops), np.nan)
            x, y = np.repeat(self.x_at(spikes[0]), 3), np.column_stack([tops, feet, breaks]).ravel()
            draw_curve(painter, x, y, theme.text, 0.6, bool(self.print_ratio))
        else:
            self._shade(painter, dataset, trial, [column.slot or 0 for column in units])
        painter.restore()
        events_s = [dataset.trials.events[name][trial] for name in paths.event_names]
        self.draw_events(painter, np.array(events_s))
        font = use_text(painter, theme.font(step=-3), theme.muted)
        for unit, edge, down in ((units[0], area.top(), START), (units[-1], area.bottom(), END)):
            room = area.left() - 6
            fits = text_width(font, unit.name) <= room
            name = unit.name if fits else unit.name.removeprefix("channel ")
            draw_text(painter, area.left() - 4, edge, shorten(font, name, room), END, down)
        use_text(painter, theme.font(step=-1), theme.muted)
        title = "Spikes" if ticked else "z-scores"
        draw_text(
            painter, area.left() - theme.text_px, area.center().y(), title, MIDDLE, MIDDLE, -90
        )

    def _shade(self, painter: QPainter, dataset: Dataset, trial: int, slots: list[int]) -> None:
        assert dataset.trials
        rows = dataset.trials.rows_of(trial)
        n_bins = rows.stop - rows.start
        firsts = np.arange(0, n_bins, -(-n_bins // MAX_SHADED_BINS))
        sums = np.add.reduceat(dataset.values[rows], firsts)[:, slots]
        cells = sums / np.diff(firsts, append=n_bins)[:, None]
        levels = (cells - cells.mean(axis=0)) / np.maximum(6 * cells.std(axis=0), 1e-30) + 0.5
        painter.drawImage(self._extent(dataset, trial), shaded_image(levels.T, self.theme.poles))

    def _extent(self, dataset: Dataset, trial: int) -> QRectF:
        assert dataset.trials
        rows = dataset.trials.rows_of(trial)
        half_s = dataset.trials.bin_s / 2
        ends_s = dataset.trials.times_s[[rows.start, rows.stop - 1]]
        left, right = self.x_at(ends_s + np.array([-half_s, half_s]))
        return QRectF(left, self.area.top(), right - left, self.area.height())
