"""A band of labelled marks above a chart, each pointing at a place on its x axis."""

from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from gui.plot.paint import MIDDLE, draw_text, paint_safely, pen, text_width, use_text
from gui.theme import LIGHT, Theme

GAP_PX = 3


@dataclass(frozen=True)
class Mark:
    x: int
    title: str
    meaning: str


class MarkBand(pg.GraphicsWidget):
    """`boxes` tells where each mark was drawn, in the scene."""

    def __init__(self, plot: pg.PlotItem) -> None:
        super().__init__()
        self._plot, self._theme = plot, LIGHT
        self._marks: list[Mark] = []
        self._current = 0
        self.boxes: dict[Mark, QRectF] = {}
        plot.layout.removeItem(plot.titleLabel)
        plot.layout.addItem(self, 0, 1)
        plot.sigXRangeChanged.connect(lambda: self.update())

    def set_marks(self, marks: list[Mark], current: int, theme: Theme) -> None:
        self._marks = [
            _merged([each for each in marks if each.x == x])
            for x in sorted({each.x for each in marks})
        ]
        self._current, self._theme = current, theme
        self._plot.layout.setRowFixedHeight(0, 2.1 * theme.text_px)
        self.update()

    def mark_at(self, position: QPointF) -> Mark | None:
        return next((mark for mark, box in self.boxes.items() if box.contains(position)), None)

    def paint(self, painter: QPainter, *_: object) -> None:
        paint_safely(painter, lambda: self._draw(painter))

    def _draw(self, painter: QPainter) -> None:
        theme, rect, font = self._theme, self.rect(), self._theme.font(step=-2)
        places = [
            self._plot.vb.mapFromViewToItem(self, QPointF(mark.x, 0)).x() for mark in self._marks
        ]
        texts = [f"{mark.title}: {mark.x}" for mark in self._marks]
        if sum(text_width(font, text) + 12 + GAP_PX for text in texts) > rect.width():
            texts = [mark.title for mark in self._marks]
        widths = [text_width(font, text) + theme.text_px * 0.7 for text in texts]
        lefts = _side_by_side(places, widths, rect.width())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.boxes = {}
        for mark, text, x, left, width in zip(
            self._marks, texts, places, lefts, widths, strict=True
        ):
            box, adopted = QRectF(left, 0.5, width, 1.35 * theme.text_px), mark.x == self._current
            painter.setPen(pen(theme.accent if adopted else theme.faint))
            if 0 <= x <= rect.width():
                stem = min(max(x, box.left() + 4), box.right() - 4)
                painter.drawLine(QLineF(stem, box.bottom(), x, rect.bottom() - 2))
                painter.setBrush(painter.pen().color())
                painter.drawEllipse(QPointF(x, rect.bottom() - 2), 1.4, 1.4)
            painter.setBrush(QColor(theme.accent_soft if adopted else theme.surface))
            painter.drawRoundedRect(box, 5, 5)
            use_text(painter, font, theme.text)
            draw_text(painter, box.center().x(), box.center().y(), text, MIDDLE)
            self.boxes[mark] = self.mapRectToScene(box)


def _merged(alike: list[Mark]) -> Mark:
    titles, meanings = zip(*((each.title, each.meaning) for each in alike), strict=True)
    return Mark(alike[0].x, ", ".join(titles), "\n".join(meanings))


def _side_by_side(places: list[float], widths: list[float], room: float) -> list[float]:
    """Left edges that keep boxes near their ascending `places`, apart, and within `room`."""
    lefts, edge = [], 0.5
    for place, width in zip(places, widths, strict=True):
        lefts.append(max(place - width / 2, edge))
        edge = lefts[-1] + width + GAP_PX
    edge = room - 0.5
    for index in reversed(range(len(lefts))):
        lefts[index] = min(lefts[index], edge - widths[index])
        edge = lefts[index] - GAP_PX
    return lefts
