"""The first latents against time: condition means, and the trial being inspected."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gui.plot.curves import draw_curve
from gui.plot.paint import END, draw_text, number, tint, use_text
from gui.plot.paths import Paths, draw_halo
from gui.plot.timeline import Timeline
from gui.trajectories import selected_trials

LEAST_HEIGHT_EM = 3.4


class LatentTimes(Timeline):
    title = "Latents"

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        theme, area, exact = self.theme, self.area, bool(self.print_ratio)
        look = self.session.display.trajectories
        means = paths.means.only(
            ~np.isin(paths.means.codes, [] if look.by_epoch else [*look.hidden])
        )
        chosen = paths.trials.only(
            np.flatnonzero(np.isin(paths.latents.kept, selected_trials(self.session)))[:1]
        )
        width, opacity = 1.4 * theme.text_px / 12, 0.4 if len(chosen.codes) else 1.0
        count = min(
            len(means.values), max(1, int(area.height() / (LEAST_HEIGHT_EM * theme.text_px)))
        )
        palette, x, height = (
            paths.conditions.palette(theme),
            self.x_at(paths.times_s),
            area.height() / count,
        )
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
            draw_text(
                painter,
                area.left() - 5,
                lane.center().y() - theme.text_px / 2,
                paths.latents.names[index],
                END,
            )
            use_text(painter, theme.font(step=-3), theme.muted)
            draw_text(
                painter,
                area.left() - 5,
                lane.center().y() + theme.text_px / 2,
                f"±{number(reach, 2)}",
                END,
            )
        self.draw_events(painter, np.array([np.nanmedian(each) for each in paths.trials.events]))
