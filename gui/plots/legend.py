"""The key to a colouring: groups that can be clicked, or a colour bar."""

import math
from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from gui.plots.paint import (
    colour_bar_width,
    draw_colour_bar,
    draw_text,
    shorten,
    text_width,
    use_text,
    wrap,
)
from gui.plots.points import Points

MAX_NAME_LINES = 4


def draw_legend(
    painter: QPainter, rect: QRectF, points: Points, hidden: Collection[int]
) -> tuple[QRectF, dict[int, QRectF]]:
    """Draws down the right of `rect`. Returns the room left, and where each group's entry lies."""
    colouring, theme = points.colouring, points.theme
    if not colouring.title:
        return rect, {}
    font, line = theme.font(), theme.text_px * 1.6
    swatch = theme.text_px * 1.4
    bar_height = min(rect.height() * 0.5, 180) + line if colouring.span else 0
    per_column = max(1, int((rect.height() - bar_height - 8) / line) - 1)
    n_columns = max(1, math.ceil(len(colouring.groups) / per_column))
    name_lines = min(max(per_column // max(len(colouring.groups), 1), 1), MAX_NAME_LINES)
    per_column = math.ceil(len(colouring.groups) / n_columns)
    widths = [swatch + text_width(font, name) + 6 for name in colouring.groups.values()]
    widths.append(text_width(theme.font(bold=True), colouring.title) / n_columns + 2)
    if colouring.span:
        widths.append(colour_bar_width(colouring.span, theme))
    width = min(max(widths), rect.width() * 0.3 / n_columns)
    if n_columns > 1 and width < min(max(widths), swatch + 1.5 * theme.text_px):
        return rect, {}  # markers with no room for a name would only take room from the picture
    left, top = rect.right() - width * n_columns, rect.top() + 4

    title_font = use_text(painter, theme.font(bold=True), theme.text)
    draw_text(
        painter, left, top + line / 2, shorten(title_font, colouring.title, width * n_columns)
    )
    if colouring.span:
        corner = QPointF(left + 1, top + line * 1.4)
        draw_colour_bar(painter, corner, bar_height - line, colouring.span, theme.ramp, theme)
    entries, leading, y = {}, theme.text_px * 1.2, 0.0
    for index, (code, name) in enumerate(colouring.groups.items()):
        across, down = divmod(index, per_column)
        lines = wrap(font, name, width - swatch - 4, name_lines)
        y = y if down else top + bar_height + line
        entry = QRectF(left + across * width, y, width, line + (len(lines) - 1) * leading)
        entries[code], y = entry, entry.bottom()
        painter.setOpacity(0.3 if code in hidden else 1)
        middle = entry.top() + line / 2
        points.draw_one(painter, QPointF(entry.left() + 6, middle), theme.text_px * 0.4, code)
        font.setStrikeOut(code in hidden)
        use_text(painter, font, theme.text)
        for order, text in enumerate(lines):
            draw_text(painter, entry.left() + swatch, middle + order * leading, text)
    painter.setOpacity(1)
    return rect.adjusted(0, 0, -width * n_columns - 6, 0), entries
