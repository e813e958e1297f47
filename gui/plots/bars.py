"""Named lines of bars, in one panel or several side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import Floats, Ints
from engine.core.wording import number
from gui.model.session import Session
from gui.plots.paint import pen, tint
from gui.plots.text import END, MIDDLE, draw_text, shorten, text_width, use_text
from gui.plots.view import PaintedView


@dataclass(frozen=True, eq=False)
class Bars:
    """`values` (n_columns, n_panels), and perhaps `intervals` (2, n_columns, n_panels).

    The panels share one scale, but for the last `n_apart`, which have units of their own.
    """

    names: Sequence[str]
    titles: Sequence[str]
    values: Floats
    caption: str
    intervals: Floats | None = None
    n_apart: int = 0


class BarsView(PaintedView):
    """Subclasses call `set_bars`. When lines do not fit, the strongest are shown."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.bars: Bars | None = None
        self.shown: Ints = np.zeros(0, np.intp)  # the columns that have a line
        self._message = ""
        self._top, self._line = 0.0, 1.0

    def set_bars(self, bars: Bars | None, message: str = "") -> None:
        self.bars, self._message = bars, message
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        bars, theme, em = self.bars, self.theme, self.theme.text_px
        if not bars:
            self.draw_message(painter, rect, self._message)
            return
        room = max(1, int((rect.height() - 5.2 * em) / (1.1 * em)))
        self.shown, caption = np.arange(len(bars.names)), bars.caption
        if len(bars.names) > room:
            # Each panel's strongest columns get a turn, however small its values.
            sizes = np.abs(bars.values)
            strength = (sizes / np.maximum(sizes.max(axis=0), 1e-300)).max(axis=1)
            self.shown = np.sort(np.argsort(-strength, kind="stable")[:room])
            caption += f": the {room} strongest of {len(bars.names):,} columns"
        self._top = rect.top() + 1.8 * em
        self._line = min((rect.height() - 5.2 * em) / len(self.shown), 2.6 * em)
        bottom = self._top + self._line * len(self.shown)

        font = use_text(painter, theme.font(step=-1), theme.text)
        names = [bars.names[each] for each in self.shown]
        most = rect.width() * (0.4 if len(bars.titles) < 4 else 0.28)
        left = min(max(text_width(font, name) for name in names), most) + 4
        for line, name in enumerate(names):
            draw_text(painter, left, self._middle(line), shorten(font, name, left - 4), END)
        use_text(painter, font, theme.muted)
        caption = shorten(font, caption, rect.width() - 6)
        centre = min((left + rect.right()) / 2, rect.right() - text_width(font, caption) / 2 - 2)
        draw_text(painter, centre, bottom + 2.4 * em, caption, MIDDLE)
        for order, width in enumerate(self._panel_widths(bars, rect.right() - left)):
            panel = QRectF(left + 8, self._top, width - 10, bottom - self._top)
            self._draw_panel(painter, panel, bars, order)
            left += width

    def _panel_widths(self, bars: Bars, room: float) -> Floats:
        """Equal, but for a panel with a scale of its own whose title needs more."""
        font, even = self.theme.font(bold=True), room / len(bars.titles)
        needs = np.array([text_width(font, title) + 10 for title in bars.titles])
        wide = needs > even
        wide[: len(wide) - bars.n_apart] = False
        if wide.all() or needs.sum() > room:
            return np.full(len(needs), even)
        return np.where(wide, needs, (room - needs[wide].sum()) / (~wide).sum())

    def _middle(self, line: int) -> float:
        return self._top + self._line * (line + 0.5)

    def _draw_panel(self, painter: QPainter, panel: QRectF, bars: Bars, order: int) -> None:
        theme, values = self.theme, bars.values[self.shown, order]
        ends = values[None] if bars.intervals is None else bars.intervals[:, self.shown, order]
        n_shared = len(bars.titles) - bars.n_apart
        alike = slice(n_shared) if order < n_shared else slice(order, order + 1)
        drawn = bars.values[None] if bars.intervals is None else [bars.values, *bars.intervals]
        extent = np.asarray(drawn)[:, self.shown, alike]
        reach, signed = float(np.abs(extent).max()) or 1.0, extent.min() < 0
        zero = panel.center().x() if signed else panel.left()
        pixels = (panel.right() - zero) / reach
        font = use_text(painter, theme.font(bold=True), theme.text)
        overhang = max(text_width(font, bars.titles[order]) - panel.width(), 0) / 2
        x = panel.center().x() - overhang
        draw_text(painter, x, panel.top() - theme.text_px, bars.titles[order], MIDDLE)
        painter.setPen(pen(theme.border))
        painter.drawLine(QLineF(zero, panel.top(), zero, panel.bottom()))
        painter.drawLine(panel.bottomLeft(), panel.bottomRight())
        font = use_text(painter, theme.font(step=-2), theme.muted)
        tick = float(f"{reach * 0.62:.1g}")
        room = min(tick * pixels, (reach - tick) * pixels + 11)
        crowded = text_width(font, number(-tick)) / 2 + 7 > room
        for side in (1,) if crowded else (-1, 0, 1) if signed else (0, 1):
            x = zero + side * tick * pixels
            painter.drawLine(QLineF(x, panel.bottom(), x, panel.bottom() + 3))
            draw_text(painter, x, panel.bottom() + theme.text_px, number(side * tick), MIDDLE)
        thickness = min(self._line * 0.62, 14)
        painter.setPen(pen(theme.text, 1.3))
        for line, value in enumerate(values):
            y, colour = self._middle(line), QColor(theme.poles[-1 if value > 0 else 0])
            bar = QRectF(zero, y - thickness / 2, value * pixels, thickness).normalized()
            painter.fillRect(bar, colour if bars.intervals is None else tint(colour, 0.5))
            if bars.intervals is not None:
                low, high = zero + ends[:, line] * pixels
                caps = [QLineF(x, y - 2.5, x, y + 2.5) for x in (low, high)]
                painter.drawLines([QLineF(low, y, high, y), *caps])

    def describe(self, position: QPointF) -> str:
        bars, line = self.bars, int((position.y() - self._top) // self._line)
        if not (bars and 0 <= line < len(self.shown)):
            return ""
        column, lines = self.shown[line], []
        for order, title in enumerate(bars.titles):
            ends = () if bars.intervals is None else bars.intervals[:, column, order]
            interval = f" ({' to '.join(map(number, ends))})" if len(ends) else ""
            lines.append(f"{title} {number(float(bars.values[column, order]))}{interval}")
        about = self.session.dataset.about(bars.names[column]) if self.session.dataset else []
        return "\n".join([bars.names[column], *lines, *about])
