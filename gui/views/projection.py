"""The rows as points on two or three components."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from engine.analysis.ellipses import COVERAGE, FEWEST_ROWS
from engine.arrays import Floats, Ints
from gui.descriptions import naming_column, row_name, row_summary
from gui.follow import Same
from gui.plot import overlays, raster
from gui.plot.camera import Lens
from gui.plot.cloud import Cloud, gather
from gui.plot.frame import draw_frame, inner_rect
from gui.plot.legend import draw_legend
from gui.plot.paint import draw_caption, number, pen
from gui.plot.points import Points
from gui.plot.stage import Stage
from gui.session import Session

MOST_ARROWS = 15
MOST_NAMES = 120
HOVER_REACH_PX = 9


class ProjectionView(Stage):
    title = "Projection"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.cloud: Cloud | None = None
        self.points: Points | None = None
        self.legend: dict[int, QRectF] = {}
        self._hovered: int | None = None
        self._arrows: tuple[Floats, list[str], float] = (np.empty((3, 0)), [], 1.0)
        self.follow(
            self._rebuild, lambda: (self._latest(), Same(session.selected), session.display)
        )

    def _latest(self) -> Cloud | None:
        """The newest cloud that is ready; a newer one is asked for if the session has moved on."""
        session, display = self.session, self.session.display
        result, colouring = session.result, session.colouring
        if not (result and colouring):
            return None
        if max(session.components) >= result.scores.shape[1]:
            return self.cloud
        key = (result, session.components, colouring, display.hidden, display.ellipses)
        work = partial(gather, *key)
        return session.derive("cloud", key, lambda _: work()).value

    def _rebuild(self) -> None:
        before, cloud = self.cloud, self._latest()
        self.cloud, self.points, self._hovered = cloud, None, None
        self.set_three_d(len(self.session.shown_components) == 3)
        if cloud:
            selected = self.session.selection_mask()[cloud.rows]
            parts = (cloud.places, cloud.codes, cloud.filled, selected, cloud.colouring)
            self.points = Points(*parts, self.theme)
            if not (
                before and (before.result, before.components) == (cloud.result, cloud.components)
            ):
                self.camera = replace(self.camera, zoom=1.0, pan=(0.0, 0.0))
            if self.session.display.arrows:
                self._arrows = self._longest_loadings(cloud)
        self.repaint_soon()

    def _longest_loadings(self, cloud: Cloud) -> tuple[Floats, list[str], float]:
        """Tips (3, n) in scene units, their names, and the factor from loadings to scores."""
        shown = list(cloud.components[: len(self.session.shown_components)])
        tips = np.zeros((3, len(cloud.result.columns)))
        tips[: len(shown)] = cloud.result.loadings_on(shown).T / cloud.unit
        longest = np.argsort(-np.linalg.norm(tips, axis=0), kind="stable")[:MOST_ARROWS]
        tips = tips[:, longest]
        overshoot = (tips / np.where(tips > 0, cloud.box[1, :, None], cloud.box[0, :, None])).max()
        factor = float(f"{0.85 / overshoot:.2g}")
        return tips * factor, [cloud.result.columns[each] for each in longest], factor

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        cloud, points, theme, display = self.cloud, self.points, self.theme, self.session.display
        if not (cloud and points):
            self.lens = None
            return
        rect = draw_caption(painter, rect, self.caption(), theme)
        rect, self.legend = draw_legend(painter, rect, points, display.hidden)
        inner = inner_rect(rect, cloud.unit, self.camera.ease, theme)
        if min(inner.width(), inner.height()) < 10:
            return
        lens = self.lens = Lens(self.camera, cloud.box, inner)
        titles = [cloud.result.component_label(each) for each in cloud.components]
        draw_frame(painter, lens, cloud.unit, titles, theme)
        painter.setClipRect(inner)
        if display.density:
            points.draw_density(painter, lens)
        drawn = points.only_selected if display.density else points
        drawn.draw(painter, lens, self.pixel_ratio, vector=bool(self.print_ratio))
        overlays.draw_ellipses(painter, lens, cloud.spreads, points.palette)
        if display.arrows or display.names:
            self._draw_labels(painter, cloud, points, lens)
        if self._hovered is not None:
            painter.setPen(pen(theme.text, 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(
                self.position_of(self._hovered), points.radius + 3, points.radius + 3
            )
        self.draw_lasso(painter)

    def _draw_labels(self, painter: QPainter, cloud: Cloud, points: Points, lens: Lens) -> None:
        display = self.session.display
        markers = cloud.places if points.as_markers else cloud.places[:, :0]
        room = overlays.Room(lens.rect, lens.project(markers)[:2], points.radius * 0.7)
        if display.arrows:
            overlays.draw_arrows(painter, lens, *self._arrows[:2], room, self.theme)
        if display.names:
            named = self._names(cloud, points, lens)
            overlays.draw_names(painter, named, room, self.theme, insist=points.any_selected)

    def caption(self) -> str:
        """What the marks on the plot mean."""
        cloud, display, lines = self.cloud, self.session.display, []
        if not (cloud and self.points):
            return ""
        if display.density:
            lines.append("Shade: rows in each cell, on a log scale; their colours mix.")
        elif self.points.as_markers and cloud.filled.any():
            lines.append("Hollow: a gap was filled.")
        if cloud.spreads:
            lines.append(f"Ellipses hold {100 * COVERAGE:.0f} % of a normally distributed group.")
        elif display.ellipses:
            lines.append(f"Ellipses need groups of {FEWEST_ROWS} rows or more.")
        if display.arrows:
            _, names, factor = self._arrows
            total = len(cloud.result.columns)
            which = f", the {len(names)} longest of {total:,}" if len(names) < total else ""
            lines.append(f"Arrows: loadings × {number(factor)}{which}.")
        if display.names:
            lines.append("Rows are named where there is room.")
        return " ".join(lines)

    def position_of(self, point: int) -> QPointF:
        """Where the cloud's `point` is drawn."""
        assert self.lens and self.cloud
        return QPointF(*self.lens.project(self.cloud.places[:, [point]])[:2, 0])

    def _names(self, cloud: Cloud, points: Points, lens: Lens) -> list[tuple[QPointF, str]]:
        """The selected points in sight or, with none selected, the outermost ones."""
        wanted = raster.enclosed(lens, cloud.places, QPolygonF(lens.rect))
        candidates: Ints = np.flatnonzero(
            wanted & points.selected if points.any_selected else wanted
        )
        remoteness = -np.square(cloud.places[:, candidates]).sum(axis=0)
        if len(candidates) > MOST_NAMES:
            candidates = candidates[np.argpartition(remoteness, MOST_NAMES)[:MOST_NAMES]]
        dataset = cloud.result.dataset
        naming = naming_column(dataset, cloud.result.recipe.roles)
        return [
            (self.position_of(each), row_name(dataset, naming, int(cloud.rows[each])))
            for each in candidates
        ]

    def _point_at(self, position: QPointF) -> int | None:
        if self.cloud and self.lens and self.lens.rect.contains(position):
            return raster.nearest(self.lens, self.cloud.places, position, HOVER_REACH_PX)
        return None

    def _group_at(self, position: QPointF) -> int | None:
        return next((code for code, entry in self.legend.items() if entry.contains(position)), None)

    def _hover(self, point: int | None) -> None:
        if point != self._hovered:
            self._hovered = point
            self.repaint_soon()

    def describe(self, position: QPointF) -> str:
        cloud, point, group = self.cloud, self._point_at(position), self._group_at(position)
        self._hover(point)
        if cloud and group is not None:
            return f"{cloud.colouring.groups[group]}\nClick to hide or show; Ctrl+click to select"
        if cloud is None or point is None:
            return ""
        result, row = cloud.result, int(cloud.rows[point])
        lines = row_summary(result.dataset, result.recipe.roles, row, cloud.colouring.column)
        scores = result.scores[np.searchsorted(result.rows, row)]
        shown = cloud.components[: len(self.session.shown_components)]
        lines.append("   ".join(f"{result.component_name(i)} {number(scores[i])}" for i in shown))
        return "\n".join(lines + ["A gap in this row was filled."] * bool(cloud.filled[point]))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def clicked(self, position: QPointF, extend: bool) -> None:
        session, cloud = self.session, self.cloud
        if not cloud:
            return
        if (group := self._group_at(position)) is not None:
            if extend:
                session.select(cloud.rows[cloud.codes == group], extend)
            else:
                session.show(hidden=session.display.hidden ^ {group})
        elif (point := self._point_at(position)) is not None:
            row = cloud.rows[[point]]
            session.select(
                np.setxor1d(session.selected, row, assume_unique=True) if extend else row
            )
        elif not extend:
            session.clear_selection()

    def lassoed(self, outline: QPolygonF, extend: bool) -> None:
        if self.cloud and self.lens:
            inside = raster.enclosed(self.lens, self.cloud.places, outline)
            self.session.select(self.cloud.rows[inside], extend)
