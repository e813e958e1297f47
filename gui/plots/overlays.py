"""What is drawn over a cloud: group ellipses, arrows and names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QPainter, QPolygonF

from engine.analysis.ellipses import Spread
from engine.core.arrays import Floats, Numbers
from gui.model.theme import Theme
from gui.plots.camera import Lens
from gui.plots.paint import draw_line, pen, tint, use_fill
from gui.plots.text import MIDDLE, START, draw_text, shorten, text_box, use_text

NUDGES = sorted(range(-32, 33), key=abs)  # in half lines, the smallest first
NEAR_NUDGES = 15
NEIGHBORS_LINES = 2  # arrows whose tips are this close could be taken for each other


class Room:
    """The space in `rect` that is left for names, among markers at `places` (2, n) pixels."""

    def __init__(self, rect: QRectF, places: Floats, radius: float) -> None:
        self._rect, self._places, self._radius = rect, places, radius
        self._taken: list[QRectF] = []

    def reserve(self, at: QPointF, reach: float) -> None:
        self._taken.append(QRectF(at - QPointF(reach, reach), at + QPointF(reach, reach)))

    def claim(self, boxes: Iterable[QRectF], over_markers: bool = False) -> QRectF | None:
        """Take the first of `boxes` that is free."""
        for box in boxes:
            free = self._rect.contains(box) and not any(map(box.intersects, self._taken))
            if free and (over_markers or not self._covers_marker(box)):
                self._taken.append(box)
                return box
        return None

    def _covers_marker(self, box: QRectF) -> bool:
        x, y = self._places
        across = np.abs(x - box.center().x()) < box.width() / 2 + self._radius
        return bool((np.abs(y[across] - box.center().y()) < box.height() / 2 + self._radius).any())


def draw_ellipses(
    painter: QPainter, lens: Lens, spreads: Mapping[int, Spread], palette: Numbers
) -> None:
    for code, spread in spreads.items():
        colour = QColor(*palette[code].tolist())
        outline = lens.project(spread.outline(lens.rotation[:2]))
        use_fill(painter, tint(colour, 0.07), pen(tint(colour, 0.85), 1.2))
        painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y, _ in outline.T]))


def draw_arrow(painter: QPainter, line: QLineF, colour: str | QColor, width: float = 1.2) -> None:
    if line.length() < 1:
        return
    along = (line.p2() - line.p1()) / line.length() * min(4 + 2.5 * width, line.length())
    aside, neck = QPointF(along.y(), -along.x()) * 0.38, line.p2() - along
    draw_line(painter, QLineF(line.p1(), neck), colour, width)
    use_fill(painter, colour)
    painter.drawPolygon(QPolygonF([line.p2(), neck + aside, neck - aside]))


def draw_arrows(
    painter: QPainter, lens: Lens, tips: Floats, names: Sequence[str], room: Room, theme: Theme
) -> None:
    """Named arrows from the origin to `tips` (3, n)."""
    origin = QPointF(*lens.offset[:2])
    lines = [QLineF(origin, QPointF(x, y)) for x, y, _ in lens.project(tips).T]
    for line in lines:
        draw_arrow(painter, line, tint(theme.text, 0.7), theme.text_px / 11)
        room.reserve(line.p2(), 2)
    font = theme.font(step=-1)
    tags = [
        _tag(line, shorten(font, name, lens.rect.width() / 2), font, lens.rect)
        for line, name in zip(lines, names, strict=True)
        if lens.rect.contains(line.p2())
    ]
    for tag in tags:
        wanted = tag.box
        boxes = [wanted.translated(0, each * wanted.height() * 0.51) for each in NUDGES]
        near = (each for each in boxes[:NEAR_NUDGES] if not _swaps(tag, each, tags))
        box = room.claim(near) or room.claim(_by_merit(tag, boxes, tags), over_markers=True)
        if not box:
            continue
        tag.box = box
        if abs(box.top() - wanted.top()) > wanted.height() * 0.75:
            end = QPointF(box.left() + tag.across * box.width(), box.center().y())
            draw_line(painter, QLineF(tag.tip, end), theme.faint, 0.7)
        painter.fillRect(box.adjusted(-1, 0, 1, 0), tint(theme.surface, 0.65))
        use_text(painter, font, theme.text)
        draw_text(painter, box.left(), box.top(), tag.text, START, START)


@dataclass(eq=False)
class _Tag:
    """An arrow's name. `box` is where it would like to be, until it is placed."""

    text: str
    tip: QPointF
    across: float
    box: QRectF


def _tag(arrow: QLineF, text: str, font: QFont, rect: QRectF) -> _Tag:
    outward = (arrow.p2() - arrow.p1()) / max(arrow.length(), 1e-9)
    at = arrow.p2() + outward * 5
    across = float(np.clip(MIDDLE - 2 * outward.x(), 0, 1))
    box = text_box(font, at.x(), at.y(), text, across, MIDDLE - outward.y() / 2)
    box.moveLeft(min(max(box.left(), rect.left() + 2), rect.right() - box.width() - 2))
    return _Tag(text, arrow.p2(), across, box)


def _by_merit(tag: _Tag, boxes: Sequence[QRectF], tags: Sequence[_Tag]) -> list[QRectF]:
    """`boxes`, one for each of `NUDGES`, with the nearest and least swapped first."""
    swaps = [_swaps(tag, each, tags) for each in boxes]
    return [boxes[at] for at in np.argsort(swaps + np.abs(NUDGES) / 1.5, kind="stable")]


def _swaps(tag: _Tag, box: QRectF, tags: Sequence[_Tag]) -> int:
    """Counts the names that `box` would put out of their arrows' order; neighbours weigh most."""
    swapped = [
        other for other in tags if (box.top() - other.box.top()) * (tag.tip.y() - other.tip.y()) < 0
    ]
    reach = NEIGHBORS_LINES * box.height()
    stacked = sum(
        box.left() < each.box.right() and each.box.left() < box.right() for each in swapped
    )
    return stacked + 3 * sum(QLineF(tag.tip, each.tip).length() < reach for each in swapped)


def draw_names(
    painter: QPainter, named: Sequence[tuple[QPointF, str]], room: Room, theme: Theme, insist: bool
) -> None:
    """Each name beside its point, if there is room; with `insist`, even over other points."""
    font = use_text(painter, theme.font(step=-2), theme.muted)
    for at, _ in named:
        room.reserve(at, 3)
    for at, name in named:
        text = shorten(font, name, 120)
        sides = ((6, 0, 0, 0.5), (-6, 0, 1, 0.5), (0, -4, 0.5, 1), (0, 4, 0.5, 0))
        boxes = [text_box(font, at.x() + x, at.y() + y, text, *anchor) for x, y, *anchor in sides]
        if box := room.claim(boxes) or room.claim(boxes, over_markers=insist):
            draw_text(painter, box.left(), box.top(), text, START, START)
