"""Loadings as bars: a line for each column, a panel for each component in the projection."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.arrays import Ints
from gui.descriptions import describe_loadings
from gui.plot.paint import (
    END,
    MIDDLE,
    draw_text,
    number,
    pen,
    shorten,
    text_width,
    use_text,
)
from gui.plot.view import PaintedView
from gui.session import Session


class LoadingBars(PaintedView):
    title = "Loading bars"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.shown: Ints = np.zeros(0, np.intp)  # the columns that have a line
        self._top, self._line = 0.0, 1.0
        self.follow(self.repaint_soon, lambda: (session.result, session.shown_components))

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        result, theme, components = self.session.result, self.theme, self.session.shown_components
        if not result:
            return
        loadings, em = result.loadings_on(components), theme.text_px
        room = max(1, int((rect.height() - 5.5 * em) / (1.25 * em)))
        self.shown = np.arange(len(loadings))
        caption = "Loading"
        if len(loadings) > room:
            # Each component's strongest columns get a turn, however small its variance.
            strength = (np.abs(loadings) / np.abs(loadings).max(axis=0)).max(axis=1)
            self.shown = np.sort(np.argsort(-strength, kind="stable")[:room])
            caption = f"Loading: the {room} strongest of {len(loadings):,} columns"
        self._top = rect.top() + 2 * em
        self._line = min((rect.height() - 5.5 * em) / len(self.shown), 2.6 * em)
        bottom = self._top + self._line * len(self.shown)
        middles = self._top + self._line * (np.arange(len(self.shown)) + 0.5)

        font = use_text(painter, theme.font(step=-1), theme.text)
        names = [result.columns[each] for each in self.shown]
        left = min(max(text_width(font, name) for name in names), rect.width() * 0.4) + 4
        for y, name in zip(middles, names, strict=True):
            draw_text(painter, left, y, shorten(font, name, left - 4), END)
        use_text(painter, font, theme.muted)
        half = text_width(font, caption) / 2
        centre = min((left + rect.right()) / 2, rect.right() - half - 2)
        draw_text(painter, centre, bottom + 2.4 * em, caption, MIDDLE)

        width = (rect.right() - left) / len(components)
        for order, component in enumerate(components):
            panel = QRectF(left + order * width + 8, self._top, width - 10, bottom - self._top)
            values = loadings[self.shown, order]
            reach = float(np.abs(values).max())
            self._draw_panel(painter, panel, result.component_name(component), reach)
            for y, value in zip(middles, values, strict=True):
                length, thickness = value / reach * panel.width() / 2, min(self._line * 0.62, 14)
                bar = QRectF(panel.center().x(), y - thickness / 2, length, thickness)
                painter.fillRect(bar.normalized(), QColor(theme.poles[-1 if value > 0 else 0]))

    def _draw_panel(self, painter: QPainter, panel: QRectF, title: str, reach: float) -> None:
        theme, zero = self.theme, panel.center().x()
        use_text(painter, theme.font(bold=True), theme.text)
        draw_text(painter, zero, panel.top() - theme.text_px, title, MIDDLE)
        painter.setPen(pen(theme.border))
        painter.drawLine(QLineF(zero, panel.top(), zero, panel.bottom()))
        painter.drawLine(panel.bottomLeft(), panel.bottomRight())
        font = use_text(painter, theme.font(step=-2), theme.muted)
        tick = float(f"{reach * 0.62:.1g}")
        offset = tick / reach * panel.width() / 2
        crowded = text_width(font, number(-tick)) / 2 + 7 > min(
            offset, panel.width() / 2 - offset + 11
        )
        for side in (1,) if crowded else (-1, 0, 1):
            x = zero + side * offset
            painter.drawLine(QLineF(x, panel.bottom(), x, panel.bottom() + 3))
            draw_text(painter, x, panel.bottom() + theme.text_px, number(side * tick), MIDDLE)

    def describe(self, position: QPointF) -> str:
        result, line = self.session.result, int((position.y() - self._top) // self._line)
        if not (result and 0 <= line < len(self.shown)):
            return ""
        return describe_loadings(result, int(self.shown[line]), self.session.shown_components)
