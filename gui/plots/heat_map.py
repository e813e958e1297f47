"""A matrix as coloured cells around zero, with its names and a colour bar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QImage, QPainter, qGray

from engine.core.arrays import Floats
from engine.core.wording import number
from gui.model.session import Session
from gui.model.theme import LIGHT
from gui.plots.scales import colour_bar_width, draw_colour_bar, shaded_image
from gui.plots.text import END, MIDDLE, draw_caption, draw_text, shorten, text_width, use_text
from gui.plots.view import PaintedView

MAX_VECTOR_CELLS = 2500
MAX_IMAGE_SIDE = 1000
TALLEST_CELL = 72
MAX_MEASURED = 100


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` (n_rows, n_columns) with their names; `reach` is the value at full colour."""

    values: Floats
    row_names: Sequence[str]
    column_names: Sequence[str]
    reach: float
    caption: str
    square: bool = False
    signed: bool = True


class HeatMap(PaintedView):
    """Subclasses call `set_cells`."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.cells: Cells | None = None
        self._message = ""
        self._image = QImage()
        self._area = QRectF()

    def set_cells(self, cells: Cells | None, message: str = "") -> None:
        self.cells, self._message = cells, message
        if cells:
            # A screen cannot show more; hovering still reads the whole matrix.
            down, across = (math.ceil(side / MAX_IMAGE_SIDE) for side in cells.values.shape)
            levels = cells.values[::down, ::across] / cells.reach / 2 + 0.5
            self._image = shaded_image(levels, self.theme.poles)
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        cells, theme = self.cells, self.theme
        if not cells:
            self.draw_message(painter, rect, self._message)
            return
        rect = draw_caption(painter, rect, cells.caption, theme)
        n_rows, n_columns = cells.values.shape
        font, span = theme.font(step=-1), (-cells.reach * cells.signed, cells.reach)
        stops = theme.poles if cells.signed else theme.poles[len(theme.poles) // 2 :]
        left = min(_widest(font, cells.row_names), rect.width() * 0.3) + 8
        width = max(rect.width() - left - colour_bar_width(span, theme) - 12, 10)
        if cells.square:
            width = min(width, rect.height() - 2 * theme.text_px, n_columns * TALLEST_CELL)
        upright = _widest(font, cells.column_names) + 6 <= width / n_columns
        spare = rect.height() - width - 16 if cells.square else 0
        foot = min(_widest(font, cells.column_names), max(rect.height() * 0.27, spare))
        foot = (theme.text_px if upright else foot) + 8
        height = max(min(rect.height() - foot - 8, n_rows * TALLEST_CELL), 10)
        if cells.square:
            width = height = min(width, height)
        area = self._area = QRectF(rect.left() + left, rect.top() + 8, width, height)
        self._draw_cells(painter, cells)
        bar_corner = area.topRight() + QPointF(10, 0)
        draw_colour_bar(painter, bar_corner, min(max(height, 70), 160), span, stops, theme)
        use_text(painter, font, theme.text)
        for index in range(0, n_rows, math.ceil(font.pixelSize() * 1.05 * n_rows / height)):
            name = shorten(font, cells.row_names[index], left - 8)
            y = area.top() + (index + 0.5) * height / n_rows
            draw_text(painter, area.left() - 5, y, name, END)
        for index in range(0, n_columns, math.ceil(font.pixelSize() * 1.05 * n_columns / width)):
            x, name = area.left() + (index + 0.5) * width / n_columns, cells.column_names[index]
            if upright:
                draw_text(painter, x, area.bottom() + foot / 2, name, MIDDLE)
            else:
                name = shorten(font, name, foot - 8)
                draw_text(painter, x, area.bottom() + 5, name, END, MIDDLE, -90)

    def _draw_cells(self, painter: QPainter, cells: Cells) -> None:
        area, (n_rows, n_columns) = self._area, cells.values.shape
        width, height = area.width() / n_columns, area.height() / n_rows
        if cells.values.size > MAX_VECTOR_CELLS or min(width, height) < 6:
            painter.drawImage(area, self._image)
            return
        font = self.theme.font(step=-2)
        painter.setFont(font)
        fixed = 0.1 <= cells.reach < 10
        values = cells.values.ravel().tolist() if height >= 13 else []
        texts = [_figure(value, fixed) for value in values]
        legible = texts and _widest(font, texts) + 3 <= width
        for index, (row, column) in enumerate(np.ndindex(n_rows, n_columns)):
            colour = self._image.pixelColor(column, row)
            cell = QRectF(area.left() + column * width, area.top() + row * height, width, height)
            painter.fillRect(cell.adjusted(0.4, 0.4, -0.4, -0.4), colour)
            if legible:
                painter.setPen(QColor(LIGHT.text if qGray(colour.rgb()) > 130 else LIGHT.surface))
                draw_text(painter, cell.center().x(), cell.center().y(), texts[index], MIDDLE)

    def describe(self, position: QPointF) -> str:
        cells, area = self.cells, self._area
        if not (cells and area.adjusted(0, 0, -0.01, -0.01).contains(position)):
            return ""
        row = int((position.y() - area.top()) / area.height() * len(cells.row_names))
        column = int((position.x() - area.left()) / area.width() * len(cells.column_names))
        value = number(cells.values[row, column], 4)
        name, dataset = cells.row_names[row], self.session.dataset
        about = dataset.about(name) if dataset and not cells.square else []
        return "\n".join([name, cells.column_names[column], value, *about])


def _figure(value: float, fixed: bool) -> str:
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "−") if fixed else number(value)


def _widest(font: QFont, names: Sequence[str]) -> float:
    """Measuring thousands of names would be slow, and the longest decide it."""
    return max(text_width(font, name) for name in sorted(names, key=len)[-MAX_MEASURED:])
