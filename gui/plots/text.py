"""Measuring, shortening and placing text in the plots that paint themselves."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from gui.model.theme import Theme

START, MIDDLE, END = 0.0, 0.5, 1.0


def text_width(font: QFont, text: str) -> float:
    return QFontMetricsF(font).horizontalAdvance(text)


def shorten(font: QFont, text: str, width: float) -> str:
    line = " ".join(text.split())
    return QFontMetricsF(font).elidedText(line, Qt.TextElideMode.ElideMiddle, width + 1)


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


def draw_caption(painter: QPainter, rect: QRectF, text: str, theme: Theme) -> QRectF:
    """Writes `text` along the foot of `rect`, and returns the room left above it."""
    if not text:
        return rect
    font = use_text(painter, theme.font(step=-1), theme.muted)
    flags = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignBottom
    inner = rect.adjusted(4, 0, -4, -1)
    painter.drawText(inner, flags, text)
    height = QFontMetricsF(font).boundingRect(inner, flags, text).height()
    return rect.adjusted(0, 0, 0, -height - 5)
