"""Text, pens, ticks and curves for the plots that paint themselves."""

import math
import sys
from collections.abc import Callable
from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QLinearGradient, QPainter, QPen

from engine.core.arrays import Floats
from engine.core.wording import number
from gui.model.colouring import blend
from gui.model.theme import Theme

START, MIDDLE, END = 0.0, 0.5, 1.0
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


def text_width(font: QFont, text: str) -> float:
    return QFontMetricsF(font).horizontalAdvance(text)


def shorten(font: QFont, text: str, width: float) -> str:
    return QFontMetricsF(font).elidedText(
        " ".join(text.split()), Qt.TextElideMode.ElideMiddle, width + 1
    )


def wrap(font: QFont, text: str, width: float, most_lines: int) -> list[str]:
    """`text` broken between words; a line that is still too long is shortened."""
    first, *words = text.split() or [""]
    lines = [first]
    for word in words:
        if len(lines) < most_lines and text_width(font, f"{lines[-1]} {word}") > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}"
    return [shorten(font, line, width) for line in lines]


def text_box(font: QFont, x: float, y: float, text: str, across: float, down: float) -> QRectF:
    """Where `text` lies when the point `across` and `down` its box (0 to 1) is at x, y."""
    width, height = text_width(font, text), font.pixelSize() * 1.2
    return QRectF(x - across * width, y - down * height, width, height)


def draw_text(
    painter: QPainter,
    x: float,
    y: float,
    text: str,
    across: float = START,
    down: float = MIDDLE,
    angle_deg: float = 0.0,
) -> None:
    font = painter.font()
    box = text_box(font, 0, 0, text, across, down)
    baseline = QPointF(box.left(), box.top() + font.pixelSize() * 0.96)
    if not angle_deg:
        painter.drawText(baseline + QPointF(x, y), text)
        return
    painter.save()
    painter.translate(x, y)
    painter.rotate(angle_deg)
    painter.drawText(baseline, text)
    painter.restore()


def use_text(painter: QPainter, font: QFont, colour: str | QColor) -> QFont:
    painter.setFont(font)
    painter.setPen(QColor(colour))
    return font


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


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, ... times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)


def ticks(low: float, high: float, step: float) -> Floats:
    return np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step


def tick_text(value: float) -> str:
    return number(value, 10)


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


def draw_caption(painter: QPainter, rect: QRectF, text: str, theme: Theme) -> QRectF:
    """Writes `text` along the foot of `rect`, and returns the room left above it."""
    if not text:
        return rect
    font = use_text(painter, theme.font(step=-1), theme.muted)
    flags = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignBottom
    inner = rect.adjusted(4, 0, -4, -1)
    painter.drawText(inner, flags, text)
    return rect.adjusted(
        0, 0, 0, -QFontMetricsF(font).boundingRect(inner, flags, text).height() - 5
    )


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
