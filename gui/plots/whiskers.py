"""Dots with whiskers, side by side over their names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.core.arrays import Floats
from engine.core.wording import number
from gui.model.session import Session
from gui.plots.paint import draw_line, pen, use_fill
from gui.plots.scales import draw_y_tick, round_step, ticks
from gui.plots.text import MIDDLE, draw_caption, draw_text, text_width, use_text
from gui.plots.view import PaintedView


@dataclass(frozen=True, eq=False)
class Whiskers:
    """`values` (3, n): each place's low end, dot and high end. With `floor`, the axis is
    logarithmic and starts no lower than that."""

    names: Sequence[str]
    colours: Sequence[str]
    values: Floats
    axis_title: str
    caption: str
    floor: float | None = None
    from_zero: bool = True


class WhiskersView(PaintedView):
    """Subclasses call `set_whiskers`."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.whiskers: Whiskers | None = None
        self._area = QRectF()

    def set_whiskers(self, whiskers: Whiskers | None) -> None:
        self.whiskers = whiskers
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        data, theme, em = self.whiskers, self.theme, self.theme.text_px
        if not data:
            return
        rect = draw_caption(painter, rect, data.caption, theme)
        steps = max(2.0, (rect.height() - 2.5 * em) / (2.2 * em))
        heights = np.log10(np.maximum(data.values, data.floor)) if data.floor else data.values
        low, high = 0.0, heights.max() * 1.05
        if not data.from_zero:
            margin = np.ptp(heights) * 0.05 or 1
            low, high = heights.min() - margin, heights.max() + margin
        elif data.floor:
            low, high = np.floor(heights.min()), np.ceil(heights.max() + 1e-9)
        marks = ticks(low, high, max(round_step((high - low) / steps), 1 if data.floor else 0))
        texts = [number(10.0**each if data.floor else each, 7) for each in marks]
        font = use_text(painter, theme.font(step=-1), theme.muted)
        left = max(text_width(font, text) for text in texts) + 2 * em
        area = self._area = rect.adjusted(left, 0.7 * em, -6, -1.7 * em)

        def y_at(height: float) -> float:
            return float(area.bottom() - (height - low) / (high - low) * area.height())

        draw_text(painter, 0.7 * em, area.center().y(), data.axis_title, MIDDLE, MIDDLE, -90)
        for mark, text in zip(marks, texts, strict=True):
            draw_y_tick(painter, area, y_at(mark), text, theme.grid, theme)
        pitch, free_up_to = area.width() / len(data.names), rect.right()
        radius = min(0.36 * em, pitch / 2)
        # From the right, so that the last name is never the one that gives way.
        for index in reversed(range(len(data.names))):
            x, (foot, dot, top) = area.left() + (index + 0.5) * pitch, map(y_at, heights[:, index])
            draw_line(painter, QLineF(x, foot, x, top), data.colours[index], 2)
            use_fill(painter, data.colours[index], pen(theme.surface))
            painter.drawEllipse(QPointF(x, dot), radius, radius)
            half = text_width(font, data.names[index]) / 2
            x = min(x, rect.right() - half)
            if x + half <= free_up_to:
                painter.setPen(pen(theme.text))
                draw_text(painter, x, area.bottom() + em, data.names[index], MIDDLE)
                free_up_to = x - half - 4

    def describe(self, position: QPointF) -> str:
        data, area = self.whiskers, self._area
        if not (data and area.left() <= position.x() < area.right()):
            return ""
        index = int((position.x() - area.left()) / area.width() * len(data.names))
        low, middle, high = map(number, data.values[:, index])
        return f"{data.names[index]}\n{data.axis_title}: {middle} ({low} to {high})"
