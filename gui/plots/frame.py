"""Axes around a scene: ruled edges when flat, the far walls of a box in space."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QPolygonF

from engine.core.arrays import Floats
from gui.model.theme import Theme
from gui.plots.camera import Lens
from gui.plots.paint import draw_border, draw_line, pen, tint, use_fill
from gui.plots.scales import draw_y_tick, round_step, tick_text, ticks
from gui.plots.text import MIDDLE, START, draw_text, text_width, use_text


def inner_rect(rect: QRectF, unit: float, ease: float, theme: Theme) -> QRectF:
    """The room inside the flat axes, which give it back as the scene lifts."""
    digits = text_width(theme.font(step=-1), tick_text(-round_step(unit / 5) * 3) + "0")
    left, bottom = max(digits, 2.4 * theme.text_px) + 2 * theme.text_px, 3.2 * theme.text_px
    inner = rect.adjusted(left * (1 - ease), 4, -6, -bottom * (1 - ease))
    return QRectF(inner.toRect())


def draw_frame(
    painter: QPainter, lens: Lens, units: Floats, titles: Sequence[str], theme: Theme
) -> None:
    """`units` (3,) are the data's values at one scene unit; in space they must be equal."""
    ease = lens.camera.ease
    painter.save()
    if ease < 0.3:
        painter.setOpacity(1 - ease / 0.3)
        _draw_flat(painter, lens, units, titles, theme)
    if ease > 0:
        painter.setOpacity(ease)
        painter.setClipRect(lens.rect)
        _draw_box(painter, lens, units[0], titles, theme)
    painter.restore()


def _draw_flat(
    painter: QPainter, lens: Lens, units: Floats, titles: Sequence[str], theme: Theme
) -> None:
    rect, (wide, high) = lens.rect, lens.scales / units[:2]
    # Closer ticks in a small frame, which would otherwise be left with a lone zero.
    x_step = round_step(np.clip(rect.width() / 6, 3.4 * theme.text_px, 4.5 * theme.text_px) / wide)
    y_step = round_step(np.clip(rect.height() / 6, 2 * theme.text_px, 4.5 * theme.text_px) / high)
    x0, y0 = lens.offset[:2]
    across = ticks((rect.left() - x0) / wide, (rect.right() - x0) / wide, x_step)
    up = ticks((y0 - rect.bottom()) / high, (y0 - rect.top()) / high, y_step)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    use_text(painter, theme.font(step=-1), theme.muted)
    for tick in across:
        x = x0 + tick * wide
        draw_line(
            painter, QLineF(x, rect.top(), x, rect.bottom()), theme.grid if tick else theme.border
        )
        painter.setPen(pen(theme.muted))
        if x + text_width(painter.font(), tick_text(tick)) / 2 < rect.right() + 6:
            draw_text(painter, x, rect.bottom() + 4, tick_text(tick), MIDDLE, START)
    for tick in up if titles[1:] else ():
        colour = theme.grid if tick else theme.border
        draw_y_tick(painter, rect, y0 - tick * high, tick_text(tick), colour, theme)
    draw_border(painter, rect, theme.border)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    use_text(painter, theme.font(), theme.text)
    draw_text(painter, rect.center().x(), rect.bottom() + 2.4 * theme.text_px, titles[0], MIDDLE)
    if titles[1:]:
        draw_text(painter, 0.8 * theme.text_px, rect.center().y(), titles[1], MIDDLE, MIDDLE, -90)


def _draw_box(
    painter: QPainter, lens: Lens, unit: float, titles: Sequence[str], theme: Theme
) -> None:
    box = lens.box
    far = np.where(lens.rotation[2] > 0, box[0], box[1])
    near = box.sum(axis=0) - far
    # Zooming in must not breed grid lines without end.
    step = round_step(max(2.8 * theme.text_px / lens.scale, np.ptp(box, axis=0).max() / 24) * unit)
    marks = [ticks(box[0, axis] * unit, box[1, axis] * unit, step) for axis in range(3)]

    def place(base: Floats, axis: int, values: Floats) -> list[QPointF]:
        points = np.repeat(base[:, None], len(values), axis=1)
        points[axis] = values
        return [QPointF(x, y) for x, y, _ in lens.project(points).T]

    def moved(base: Floats, *axes: int) -> Floats:
        return np.where(np.isin(range(3), axes), near, base)

    for first, second in ((0, 1), (0, 2), (1, 2)):
        edge = moved(far, second)
        outline = place(far, first, box[:, first]) + place(edge, first, box[::-1, first])
        painter.setPen(pen(tint(theme.border, 0.6)))
        for along, towards in ((first, second), (second, first)):
            values = marks[along] / unit
            starts, ends = place(far, along, values), place(moved(far, towards), along, values)
            painter.drawLines([QLineF(*pair) for pair in zip(starts, ends, strict=True)])
        use_fill(painter, None, pen(theme.faint))
        painter.drawPolygon(QPolygonF(outline))

    leftmost = min(moved(far, 0), moved(far, 2), key=lambda corner: lens.matrix[0] @ corner)
    middle = lens.project(box.mean(axis=0)[:, None])[:2, 0]
    for axis, base in enumerate((moved(far, 2), leftmost, moved(far, 0))[: len(titles)]):
        edge_line = QLineF(*place(base, axis, box[:, axis]))
        spots = place(base, axis, marks[axis] / unit)
        _label_edge(painter, edge_line, QPointF(*middle), spots, marks[axis], titles[axis], theme)


def _label_edge(
    painter: QPainter,
    edge: QLineF,
    middle: QPointF,
    spots: list[QPointF],
    values: Floats,
    title: str,
    theme: Theme,
) -> None:
    if edge.length() < 2 * theme.text_px:
        return
    outward = QPointF(edge.dy(), -edge.dx()) / edge.length()
    if QPointF.dotProduct(outward, edge.center() - middle) < 0:
        outward = -outward
    font = use_text(painter, theme.font(step=-1), theme.muted)
    widest = max((text_width(font, tick_text(value)) for value in values), default=0)
    depth = abs(outward.x()) * widest + abs(outward.y()) * theme.text_px
    needed = abs(outward.y()) * widest + abs(outward.x()) * theme.text_px + 6
    spacing = QLineF(*spots[:2]).length() if spots[1:] else needed
    every = math.ceil(needed / max(spacing, 1))
    for spot, value in list(zip(spots, values, strict=True))[::every]:
        at = spot + outward * (5 + depth / 2)
        # At a corner, the next edge's numbers would run into this one.
        if min(QLineF(spot, end).length() for end in (edge.p1(), edge.p2())) > needed / 3:
            draw_text(painter, at.x(), at.y(), tick_text(value), MIDDLE)
    use_text(painter, theme.font(), theme.text)
    at = edge.center() + outward * (8 + depth + 0.7 * theme.text_px)
    angle_deg = (math.degrees(math.atan2(edge.dy(), edge.dx())) + 91) % 180 - 91
    draw_text(painter, at.x(), at.y(), title, MIDDLE, MIDDLE, angle_deg)
