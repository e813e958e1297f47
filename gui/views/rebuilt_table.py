"""A row and the same rebuilt, a line for each column: as dots on one scale, and as numbers."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from engine.analysis.reconstruction import Rebuilt, in_deviations
from engine.arrays import Floats, Ints
from gui.plot.paint import (
    END,
    MIDDLE,
    draw_text,
    number,
    pen,
    round_step,
    shorten,
    text_width,
    tick_text,
    ticks,
    use_text,
)
from gui.plot.view import PaintedView
from gui.rebuilding import describe_column, rebuilt_of, series_colours
from gui.session import Session

LEAST_REACH = 3


class RebuiltTable(PaintedView):
    title = "Rebuilt row"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.shown: Ints = np.zeros(0, np.intp)  # the columns that have a line
        self._rebuilt: Rebuilt | None = None
        self._area = QRectF()
        self.follow(self._update, lambda: rebuilt_of(session))

    def _update(self) -> None:
        self._rebuilt = rebuilt_of(self.session)
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not (rebuilt := self._rebuilt):
            return
        trial, theme, em = rebuilt.trial, self.theme, self.theme.text_px
        colours = series_colours(theme)
        series = [("Original", trial.original, colours.original)]
        if trial.noisy_error:
            series.append(("Noisy", trial.noisy, colours.noisy))
        series.append(("Rebuilt", rebuilt.values, colours.rebuilt))
        places = in_deviations(trial.result, np.array([values for _, values, _ in series]))
        height = rect.height() - 5.5 * em
        room = max(1, int(height / (1.3 * em)))
        self.shown = np.sort(np.argsort(-np.abs(places[-1] - places[0]), kind="stable")[:room])
        font = use_text(painter, theme.font(step=-1), theme.text)
        names = [trial.result.columns[each] for each in self.shown]
        left = rect.left() + min(max(text_width(font, each) for each in names), rect.width() / 4)
        cell = 6 * em
        width = max(rect.right() - cell * (len(series) + 1) - left - 20, 20)
        height = min(height, 6 * em * len(names))
        self._area = QRectF(left + 14, rect.top() + 2.2 * em, width, height)
        for y, name in zip(self._middles(), names, strict=True):
            draw_text(painter, left + 4, y, shorten(font, name, left - rect.left()), END)
        self._draw_dots(painter, places[:, self.shown], [colour for *_, colour in series])
        for order, (title, values, colour) in enumerate(series, 1):
            self._draw_numbers(painter, self._area.right() + cell * order, title, values, colour)
        self._draw_numbers(painter, rect.right() - 4, "Difference", rebuilt.difference)
        use_text(painter, theme.font(bold=True), theme.text)
        heading = f"Row {trial.row + 1:,}, K = {rebuilt.k:,}"
        draw_text(painter, self._area.center().x(), self._area.top() - em, heading, MIDDLE)
        use_text(painter, font, theme.muted)
        foot = self._area.bottom() + 2.4 * em
        draw_text(painter, self._area.center().x(), foot, "SD from the mean", MIDDLE)
        if len(names) < places.shape[1]:
            caption = f"The {len(names)} that differ most, of {places.shape[1]:,} columns"
            draw_text(painter, rect.right() - 4, foot, caption, END)

    def _middles(self) -> Floats:
        line = self._area.height() / len(self.shown)
        return self._area.top() + line * (np.arange(len(self.shown)) + 0.5)

    def _draw_dots(self, painter: QPainter, places: Floats, colours: list[str]) -> None:
        """`places` (n_series, n_shown) in deviations; the original is first, the rebuilt last."""
        area, theme = self._area, self.theme
        reach = max(LEAST_REACH, math.ceil(np.abs(places).max()))
        per_deviation = area.width() / 2 / reach
        for tick in ticks(-reach, reach, max(1, round_step(2.5 * theme.text_px / per_deviation))):
            x = area.center().x() + tick * per_deviation
            painter.setPen(pen(theme.grid if tick else theme.faint))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            use_text(painter, theme.font(step=-1), theme.muted)
            draw_text(painter, x, area.bottom() + theme.text_px * 0.9, tick_text(tick), MIDDLE)
        for y, xs in zip(
            self._middles(), area.center().x() + places.T * per_deviation, strict=True
        ):
            painter.setPen(pen(theme.grid))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(pen(series_colours(theme).difference, 2))
            painter.drawLine(QLineF(xs[0], y, xs[-1], y))
            painter.setPen(Qt.PenStyle.NoPen)
            for order, (x, colour) in enumerate(zip(xs, colours, strict=True)):
                radius = theme.text_px * (0.3 if order else 0.42)
                painter.setBrush(QColor(colour))
                painter.drawEllipse(QPointF(x, y), radius, radius)

    def _draw_numbers(
        self, painter: QPainter, right: float, title: str, values: Floats, colour: str = ""
    ) -> None:
        theme, top = self.theme, self._area.top() - self.theme.text_px
        font = use_text(painter, theme.font(bold=True, step=-1), theme.text)
        draw_text(painter, right, top, title, END)
        if colour:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawEllipse(QPointF(right - text_width(font, title) - 7, top), 3.5, 3.5)
        use_text(painter, theme.font(step=-1), theme.text)
        for y, value in zip(self._middles(), values[self.shown], strict=True):
            draw_text(painter, right, y, number(value, 4 if colour else 3), END)

    def describe(self, position: QPointF) -> str:
        if not (self._rebuilt and self._area.top() < position.y() < self._area.bottom()):
            return ""
        column = int(self.shown[np.abs(self._middles() - position.y()).argmin()])
        last = len(self._rebuilt.values) - 1
        return describe_column(self._rebuilt, min(column, last))
