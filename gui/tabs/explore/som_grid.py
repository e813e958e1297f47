"""A self-organising map's cells, shaded by distance and marked by the rows that fall in them."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from engine.core.arrays import Floats, Ints
from engine.core.wording import count, number
from engine.methods.result import Result
from gui.model.colouring import NO_VALUE, Colouring, blend
from gui.model.follow import Same
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.paint import pen, tint, use_fill
from gui.plots.points import draw_legend, draw_marker, key_points
from gui.plots.scales import colour_bar_width, draw_colour_bar, round_step, ticks
from gui.plots.text import END, MIDDLE, draw_caption, draw_text, use_text
from gui.plots.view import PaintedView
from gui.widgets.controls import label
from gui.widgets.layout import STRETCH, Panel, row

LARGEST_MARK = 0.42  # a radius, in cells
SMALLEST_SHOWN_PX = 0.9
FADED = 0.3
MAX_LISTED_GROUPS = 4


@dataclass(frozen=True, eq=False)
class Hits:
    """The rows in sight, with their `homes`; and each unit's distance, count and colour code.

    `units` (height, width) are the cells as they lie on the screen, from the top left, and
    `axes` are the components that run across and up.
    """

    result: Result
    colouring: Colouring
    distances: Floats
    units: Ints
    axes: tuple[int, int]
    rows: Ints
    homes: Ints
    counts: Ints
    codes: Ints

    def scores_of(self, unit: int) -> list[int]:
        """Where the projection draws the middle of a cell: across, then up."""
        cell = divmod(int(unit), self.units.shape[1 - self.axes[0]])[::-1]
        flipped = self.result.recipe.flipped
        return [(cell[axis] + 1) * (-1 if axis in flipped else 1) for axis in self.axes]


def count_hits(
    result: Result, colouring: Colouring, axes: tuple[int, ...], hidden: frozenset[int]
) -> Hits | None:
    if not (grid := result.components.grid):
        return None
    codes, n_units = colouring.codes[result.rows], grid.distances.size
    shown = ~np.isin(np.arange(NO_VALUE + 1), list(hidden))[codes]
    homes = grid.homes[shown]
    tally = np.bincount(homes * 256 + codes[shown], minlength=256 * n_units).reshape(-1, 256)
    typical = tally.argmax(axis=1)
    if colouring.span:
        known = tally[:, :NO_VALUE].sum(axis=1)
        means = tally[:, :NO_VALUE] @ np.arange(NO_VALUE) / np.maximum(known, 1)
        typical = np.where(known, means.round(), NO_VALUE).astype(np.intp)
    units = np.arange(n_units).reshape(grid.distances.shape)
    units = np.flip(units, tuple(1 - each for each in result.recipe.flipped & {0, 1}))
    across = axes[0]
    units = (units.T if across else units)[::-1]
    parts = (result.rows[shown], homes, tally.sum(axis=1), typical)
    return Hits(result, colouring, grid.distances.ravel(), units, (across, 1 - across), *parts)


class UnitGridView(PaintedView):
    title = "Grid"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.hits: Hits | None = None
        self._selected: Ints = np.empty(0, np.intp)  # how many rows of each cell
        self._area = QRectF()
        self._dragged: tuple[QPoint, QPoint] | None = None  # the first and the latest cell
        self.setStatusTip("Click a cell or drag over several to select their rows; Ctrl adds")
        self.follow(self._rebuild, lambda: (self._latest(), Same(session.selected)))

    def _latest(self) -> Hits | None:
        session, colouring = self.session, self.session.colouring
        if not (session.result and session.result.components.grid and colouring):
            return None
        key = (session.result, colouring, session.components, session.display.hidden)
        return session.derive("unit hits", key, lambda _: count_hits(*key)).value

    def _rebuild(self) -> None:
        hits = self.hits = self._latest()
        if hits:
            chosen = hits.homes[self.session.selection_mask()[hits.rows]]
            self._selected = np.bincount(chosen, minlength=len(hits.counts))
        self.repaint_soon()

    def cell_box(self, across: int, down: int) -> QRectF:
        assert self.hits
        side = self._area.width() / self.hits.units.shape[1]
        return QRectF(self._area.left() + across * side, self._area.top() + down * side, side, side)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        hits, theme, result = self.hits, self.theme, self.session.result
        if not hits:
            if not (result and result.components.grid):
                self.draw_message(painter, rect, "Only a self-organising map has a grid.")
            return
        rect = draw_caption(painter, rect, _caption(hits), theme)
        if self.print_ratio:  # on screen, the projection's legend is beside it
            key = key_points(hits.colouring, theme)
            rect, _ = draw_legend(painter, rect, key, self.session.display.hidden)
        low, high = float(hits.distances.min()), float(hits.distances.max())
        span = (low, high) if high - low > 1e-6 * high else (0.0, high or 1.0)
        stops, (height, width) = (theme.raised, theme.faint), hits.units.shape
        left, foot = theme.text_px * 3.4, theme.text_px * 2.8
        room = rect.adjusted(left, 6, -colour_bar_width(span, theme) - 10, -foot)
        side = max(min(room.width() / width, room.height() / height), 0.5)
        self._area = QRectF(0, 0, side * width, side * height)
        self._area.moveCenter(room.center())
        shades = blend(stops, (hits.distances - span[0]) / (span[1] - span[0])).tolist()
        gap = min(side * 0.03, 0.5)
        for (down, across), unit in np.ndenumerate(hits.units):
            box = self.cell_box(across, down).adjusted(gap, gap, -gap, -gap)
            painter.fillRect(box, QColor(*shades[unit]))
        self._draw_marks(painter, hits, side)
        self._draw_axes(painter, hits, side)
        corner = self._area.topRight() + QPointF(10, 0)
        draw_colour_bar(painter, corner, min(self._area.height(), 160), span, stops, theme)
        if self._dragged:
            first, last = (self.cell_box(each.x(), each.y()) for each in self._dragged)
            use_fill(painter, tint(theme.accent, 0.1), pen(theme.accent, 1.0, dashed=True))
            painter.drawRect(first.united(last))

    def _draw_marks(self, painter: QPainter, hits: Hits, side: float) -> None:
        """With a selection, the marks fade, and a solid one in each counts the selected rows."""
        palette, theme = hits.colouring.palette(self.theme).tolist(), self.theme
        scale = LARGEST_MARK * side / math.sqrt(max(hits.counts.max(), 1))
        layers = [(hits.counts, FADED), (self._selected, 1.0)]
        for counts, opacity in layers if self._selected.any() else [(hits.counts, 1.0)]:
            painter.setOpacity(opacity)
            for down, across in np.argwhere(counts[hits.units]).tolist():
                unit, box = hits.units[down, across], self.cell_box(across, down)
                code = int(hits.codes[unit])
                radius = max(scale * math.sqrt(counts[unit]), SMALLEST_SHOWN_PX)
                shape = hits.colouring.shape(code, theme)
                draw_marker(painter, box.center(), radius, QColor(*palette[code]), theme, shape)
        use_fill(painter, None, pen(theme.accent, min(side * 0.1, 1.5)))
        for down, across in np.argwhere(self._selected[hits.units]).tolist():
            painter.drawRect(self.cell_box(across, down))

    def _draw_axes(self, painter: QPainter, hits: Hits, side: float) -> None:
        area, theme, line = self._area, self.theme, self.theme.text_px
        use_text(painter, theme.font(step=-1), theme.muted)
        step = max(round_step(2.4 * line / side), 1)
        for axis, units in enumerate((hits.units[0], hits.units[:, 0])):
            for place, unit in enumerate(units):
                score, middle = hits.scores_of(unit)[axis], (place + 0.5) * side
                if abs(score) not in ticks(1, len(units), step):
                    continue
                if axis:
                    draw_text(painter, area.left() - 4, area.top() + middle, number(score), END)
                else:
                    x, y = area.left() + middle, area.bottom() + 0.8 * line
                    draw_text(painter, x, y, number(score), MIDDLE)
        across, up = map(hits.result.component_name, hits.axes)
        use_text(painter, theme.font(), theme.text)
        draw_text(painter, area.center().x(), area.bottom() + 2 * line, across, MIDDLE)
        draw_text(painter, area.left() - 2.7 * line, area.center().y(), up, MIDDLE, MIDDLE, -90)

    def _cell_at(self, position: QPointF) -> QPoint:
        """Counted from the top left. It may lie outside the grid."""
        place = (position - self._area.topLeft()) / max(self.cell_box(0, 0).width(), 1e-3)
        return QPoint(math.floor(place.x()), math.floor(place.y()))

    def _units_within(self, hits: Hits, first: QPoint, last: QPoint) -> Ints:
        height, width = hits.units.shape
        box = QRect.span(first, last).intersected(QRect(0, 0, width, height))
        return hits.units[box.top() : box.bottom() + 1, box.left() : box.right() + 1].ravel()

    def describe(self, position: QPointF) -> str:
        if not (hits := self.hits):
            return ""
        cell = self._cell_at(position)
        if not len(units := self._units_within(hits, cell, cell)):
            return ""
        unit, groups = int(units[0]), hits.colouring.groups
        place = zip(hits.axes, hits.scores_of(unit), strict=True)
        selected = f", {self._selected[unit]:,} selected" * bool(self._selected[unit])
        lines = [
            count(int(hits.counts[unit]), "row") + selected,
            "   ".join(f"{hits.result.component_name(axis)} {number(at)}" for axis, at in place),
            f"Distance to its neighbours {number(hits.distances[unit])}",
        ]
        tally = np.bincount(hits.colouring.codes[hits.rows[hits.homes == unit]])
        for code in np.argsort(-tally, kind="stable")[:MAX_LISTED_GROUPS].tolist():
            if tally[code] and code in groups:
                lines.append(f"{hits.colouring.title} {groups[code]}: {tally[code]:,}")
        return "\n".join(lines)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.hits and event.button() == Qt.MouseButton.LeftButton:
            self._dragged = (self._cell_at(event.position()),) * 2
            QToolTip.hideText()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged:
            self._dragged = (self._dragged[0], self._cell_at(event.position()))
            self.repaint_soon()
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self._dragged = self._dragged, None
        if dragged and (hits := self.hits):
            units = self._units_within(hits, dragged[0], self._cell_at(event.position()))
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self.session.select(hits.rows[np.isin(hits.homes, units)], extend)
        self.repaint_soon()


def _caption(hits: Hits) -> str:
    colouring, most = hits.colouring, int(hits.counts.max())
    text = f"Shade: distance to neighbouring cells. Area: rows, up to {most:,}."
    if not colouring.title:
        return text
    return f"{text} Colour: the {'mean of' if colouring.span else 'commonest'} {colouring.title}."


class UnitGridPanel(Panel):
    """The grid of a self-organising map."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = UnitGridView(session)
        self.export = export_button(session, lambda: self.view)
        hint = label("Click or drag over cells to select their rows.", "caption")
        self.stack(row(hint, STRETCH, self.export), self.view)
