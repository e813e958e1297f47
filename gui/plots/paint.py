"""Pens, fills, lines and curves for the plots that paint themselves."""

import sys
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from engine.core.arrays import Floats

TAIL_SHADES = 6
PIECE_POINTS = 100
# Qt strokes a line of one device pixel directly, and any wider one through an outline, which is
# dozens of times slower. So on screen a wide line is several thin ones side by side.
_SPREAD = np.array([(0, 0), (0.7, 0.7), (0.7, -0.7), (-0.7, 0.7), (-0.7, -0.7), (1.4, 0), (0, 1.4)])


def tint(colour: str | QColor, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


def pen(colour: str | QColor, width: float = 1.0, dashed: bool = False) -> QPen:
    line = QPen(QColor(colour), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    line.setCapStyle(Qt.PenCapStyle.FlatCap)
    return line


def use_fill(painter: QPainter, fill: str | QColor | None, outline: QPen | None = None) -> None:
    painter.setPen(Qt.PenStyle.NoPen if outline is None else outline)
    painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else QColor(fill))


def draw_line(
    painter: QPainter, line: QLineF, colour: str | QColor, width: float = 1.0, dashed: bool = False
) -> None:
    painter.setPen(pen(colour, width, dashed))
    painter.drawLine(line)


def draw_border(painter: QPainter, rect: QRectF, colour: str, width: float = 1.0) -> None:
    use_fill(painter, None, pen(colour, width))
    painter.drawRect(rect)


def paint_safely(painter: QPainter, draw: Callable[[], None]) -> bool:
    """False if `draw` failed. An exception that left an item's `paint` would crash PySide."""
    painter.save()
    try:
        draw()
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        return False
    finally:
        painter.restore()
    return True


def draw_curve(
    painter: QPainter,
    x: Floats,
    y: Floats,
    colour: str | QColor,
    width: float = 1.0,
    exact: bool = False,
) -> None:
    """A line through pixels `x` and `y`, broken at each NaN. `exact` is slower, for print."""
    if len(x) < 2:
        return
    if exact:
        line = pen(colour, width)
        line.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        # The time to fill an outline grows faster than its crossings, so it goes in pieces.
        for start in range(0, len(x) - 1, PIECE_POINTS):
            piece = slice(start, start + PIECE_POINTS + 1)
            painter.strokePath(pg.arrayToQPath(x[piece], y[piece], connect="finite"), line)
        return
    path = pg.arrayToQPath(x, y, connect="finite")
    ratio = painter.device().devicePixelRatioF()
    for dx, dy in _SPREAD[: max(1, round(2 * width * ratio) - 1 - (ratio > 1))] / ratio:
        painter.strokePath(path.translated(dx, dy), pen(colour, 0))


def draw_tail(
    painter: QPainter, x: Floats, y: Floats, colour: str | QColor, width: float, exact: bool = False
) -> None:
    """Lines along the last axis of `x` and `y`, oldest first, that fade in towards their heads."""
    x, y = np.atleast_2d(x, y)
    if not x.size:
        return
    cuts = np.linspace(0, x.shape[1] - 1, TAIL_SHADES + 1).round().astype(int)
    breaks = np.full((len(x), 1), np.nan)
    for shade in range(TAIL_SHADES):
        part = slice(cuts[shade], cuts[shade + 1] + 1)
        xs, ys = (np.hstack([each[:, part], breaks]).ravel() for each in (x, y))
        faded = tint(colour, QColor(colour).alphaF() * ((shade + 1) / TAIL_SHADES) ** 1.5)
        draw_curve(painter, xs, ys, faded, width, exact)
    use_fill(painter, colour)
    for head in np.column_stack([x[:, -1], y[:, -1]]).tolist():
        if np.isfinite(head[0]):
            painter.drawEllipse(QPointF(*head), 0.6 + 1.6 * width, 0.6 + 1.6 * width)
