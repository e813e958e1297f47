"""What is drawn over a cloud: group ellipses, arrows and names."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from engine.analysis.ellipses import Spread
from engine.arrays import Floats, Numbers
from gui.plot.camera import Lens
from gui.plot.paint import MIDDLE, START, draw_text, pen, shorten, text_box, tint, use_text
from gui.theme import Theme


def draw_ellipses(
    painter: QPainter, lens: Lens, spreads: Mapping[int, Spread], palette: Numbers
) -> None:
    for code, spread in spreads.items():
        colour = QColor(*palette[code].tolist())
        outline = lens.project(spread.outline(lens.rotation[:2]))
        painter.setPen(pen(tint(colour, 0.85), 1.2))
        painter.setBrush(tint(colour, 0.07))
        painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y, _ in outline.T]))


def draw_arrow(painter: QPainter, line: QLineF, colour: str | QColor, width: float = 1.2) -> None:
    if line.length() < 1:
        return
    along = (line.p2() - line.p1()) / line.length() * min(4 + 2.5 * width, line.length())
    aside, neck = QPointF(along.y(), -along.x()) * 0.38, line.p2() - along
    painter.setPen(pen(colour, width))
    painter.drawLine(line.p1(), neck)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawPolygon(QPolygonF([line.p2(), neck + aside, neck - aside]))


def draw_arrows(
    painter: QPainter, lens: Lens, tips: Floats, names: Sequence[str], theme: Theme
) -> list[QRectF]:
    """Named arrows from the origin to `tips` (3, n). Returns where the names lie."""
    origin = QPointF(*lens.offset[:2])
    lines = [QLineF(origin, QPointF(x, y)) for x, y, _ in lens.project(tips).T]
    for line in lines:
        draw_arrow(painter, line, tint(theme.text, 0.7), theme.text_px / 11)
    font = theme.font(step=-1)
    heads = [QRectF(line.p2() - QPointF(2, 2), line.p2() + QPointF(2, 2)) for line in lines]
    taken: list[QRectF] = []
    for line, name in zip(lines, names, strict=True):
        text = shorten(font, name, lens.rect.width() / 2)
        outward = (line.p2() - origin) / max(line.length(), 1e-9)
        at = line.p2() + outward * 5
        across = float(np.clip(MIDDLE - 2 * outward.x(), 0, 1))
        wanted = text_box(font, at.x(), at.y(), text, across, MIDDLE - outward.y() / 2)
        if not lens.rect.contains(line.p2()):
            continue
        wanted.moveLeft(
            min(max(wanted.left(), lens.rect.left() + 2), lens.rect.right() - wanted.width() - 2)
        )
        nudges = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6]) * wanted.height() / 2
        box = (
            _free_place((wanted.translated(0, each) for each in nudges), taken + heads, lens)
            or wanted
        )
        taken.append(box)
        if abs(box.top() - wanted.top()) > wanted.height() * 0.75:
            painter.setPen(pen(theme.faint, 0.7))
            painter.drawLine(
                line.p2(), QPointF(box.left() + across * box.width(), box.center().y())
            )
        painter.fillRect(box.adjusted(-1, 0, 1, 0), tint(theme.surface, 0.8))
        use_text(painter, font, theme.text)
        draw_text(painter, box.left(), box.top(), text, START, START)
    return taken


def draw_names(
    painter: QPainter,
    lens: Lens,
    named: Sequence[tuple[QPointF, str]],
    taken: list[QRectF],
    theme: Theme,
) -> None:
    """Each name beside its point, if there is room outside `taken`."""
    font = use_text(painter, theme.font(step=-2), theme.muted)
    taken = taken + [QRectF(at - QPointF(3, 3), at + QPointF(3, 3)) for at, _ in named]
    for at, name in named:
        text = shorten(font, name, 120)
        sides = ((6, 0, 0, 0.5), (-6, 0, 1, 0.5), (0, -4, 0.5, 1), (0, 4, 0.5, 0))
        boxes = (text_box(font, at.x() + x, at.y() + y, text, *anchor) for x, y, *anchor in sides)
        if box := _free_place(boxes, taken, lens):
            taken.append(box)
            draw_text(painter, box.left(), box.top(), text, START, START)


def _free_place(boxes: Iterable[QRectF], taken: list[QRectF], lens: Lens) -> QRectF | None:
    return next(
        (box for box in boxes if lens.rect.contains(box) and not any(map(box.intersects, taken))),
        None,
    )
