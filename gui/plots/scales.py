"""From numbers to marks and colours: round ticks, shaded images and colour bars."""

import math
from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter

from engine.core.arrays import Floats
from engine.core.wording import number
from gui.model.colouring import blend
from gui.model.theme import Theme
from gui.plots.paint import draw_line, pen
from gui.plots.text import END, draw_text, text_width, use_text


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, ... times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)


def ticks(low: float, high: float, step: float) -> Floats:
    return np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step


def tick_text(value: float) -> str:
    return number(value, 10)


def draw_y_tick(
    painter: QPainter, area: QRectF, y: float, text: str, line_colour: str, theme: Theme
) -> None:
    """A grid line across `area`, with its `text` on the left."""
    draw_line(painter, QLineF(area.left(), y, area.right(), y), line_colour)
    painter.setPen(pen(theme.muted))
    draw_text(painter, area.left() - 5, y, text, END)


def shaded_image(levels: Floats, stops: tuple[str, ...]) -> QImage:
    """A pixel for each of `levels` (height, width), from 0 to 1 along the colours `stops`."""
    codes = np.ascontiguousarray((levels * 254 + 0.5).clip(0, 254), np.uint8)
    height, width = codes.shape
    image = QImage(codes.data, width, height, width, QImage.Format.Format_Indexed8)
    image.setColorTable(_colour_table(stops))
    return image.convertToFormat(QImage.Format.Format_RGB32)


@cache
def _colour_table(stops: tuple[str, ...]) -> list[int]:
    return [QColor(*colour).rgb() for colour in blend(stops, np.linspace(0, 1, 255)).tolist()]


def colour_bar_ticks(span: tuple[float, float]) -> Floats:
    return ticks(*span, round_step((span[1] - span[0]) / 5))


def colour_bar_width(span: tuple[float, float], theme: Theme) -> float:
    return 18 + max(text_width(theme.font(step=-1), tick_text(t)) for t in colour_bar_ticks(span))


def draw_colour_bar(
    painter: QPainter,
    corner: QPointF,
    height: float,
    span: tuple[float, float],
    stops: tuple[str, ...],
    theme: Theme,
) -> None:
    """An upright bar from `span[0]` at its foot, with ticks on the right."""
    bar = QRectF(corner.x(), corner.y(), 10, height)
    gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
    for place, colour in zip(np.linspace(0, 1, len(stops)), stops, strict=True):
        gradient.setColorAt(place, QColor(colour))
    painter.fillRect(bar, gradient)
    use_text(painter, theme.font(step=-1), theme.muted)
    for tick in colour_bar_ticks(span):
        y = bar.bottom() - height * (tick - span[0]) / (span[1] - span[0])
        draw_text(painter, bar.right() + 5, y, tick_text(tick))
