"""Views of the rows as points to hover, click and lasso: any cloud, and a fit's scores."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF
from PySide6.QtGui import QPainter, QPolygonF

from engine.analysis.ellipses import COVERAGE, MIN_ROWS
from engine.analysis.new_rows import Projected
from engine.core.arrays import Floats, Ints, Numbers
from engine.core.wording import number
from engine.methods.cluster.clusters import NO_CLUSTERS
from gui.model.colouring import Colouring, channels
from gui.model.descriptions import naming_column, row_name, row_summary
from gui.model.follow import Same
from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots import overlays, raster
from gui.plots.camera import Camera, Lens
from gui.plots.cloud import Cloud
from gui.plots.frame import draw_frame, inner_rect
from gui.plots.paint import pen, use_fill
from gui.plots.points import Points, draw_legend
from gui.plots.stage import Stage
from gui.plots.text import draw_caption
from gui.plots.thumbnails import thumbnail_html

HOVER_REACH_PX = 9
DIAMOND = 3
MAX_ARROWS = 15
MAX_NAMES = 120


class _NewRowLook(Colouring):
    def palette(self, theme: Theme) -> Numbers:
        return np.repeat(channels([theme.text]), 256, axis=0)

    def shape(self, code: int, theme: Theme) -> int:
        return DIAMOND


class CloudView(Stage):
    """Subclasses call `set_cloud`, and say where a row lies in `place_of` and `new_place_of`."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.cloud: Cloud | None = None
        self.points: Points | None = None
        self.new_points: Points | None = None
        self._hovered: QPointF | None = None
        self._hovered_row: int | None = None

    def place_of(self, cloud: Cloud, position: int) -> str:
        """The coordinates, in words, of the fitted row at `position`."""
        return ""

    def new_place_of(self, cloud: Cloud, projected: Projected, position: int) -> str:
        return ""

    def set_cloud(self, cloud: Cloud | None) -> None:
        self.cloud, self.points, self.new_points, self._hovered = cloud, None, None, None
        if cloud:
            selected = self.session.selection_mask()[cloud.rows]
            parts = (cloud.places, cloud.codes, cloud.filled, selected, cloud.colouring)
            self.points = Points(*parts, self.theme)
        if cloud and cloud.projected:
            codes = np.ones(cloud.new_places.shape[1], np.uint8)
            look = _NewRowLook(codes, {})
            flags = (codes > 0, codes == 0)  # all hollow, none selected
            self.new_points = Points(cloud.new_places, codes, *flags, look, self.theme)
        self.repaint_soon()

    def new_rows_caption(self) -> str:
        if not (self.cloud and self.cloud.projected and self.new_points):
            return ""
        marks = "Diamonds" if self.new_points.as_markers else "Uncoloured dots"
        return f"{marks}: {self.cloud.projected.dataset.name}, which is not in the fit."

    def draw_points(self, painter: QPainter, lens: Lens, points: Points) -> None:
        for each in filter(None, (points, self.new_points)):
            each.draw(painter, lens, self.pixel_ratio, vector=bool(self.print_ratio))

    def draw_pointer(self, painter: QPainter, points: Points) -> None:
        if self._hovered is not None:
            use_fill(painter, None, pen(self.theme.text, 1.5))
            painter.drawEllipse(self._hovered, points.radius + 3, points.radius + 3)
        self.draw_lasso(painter)

    def aim(self, camera: Camera) -> None:
        self._hovered = None
        super().aim(camera)

    def position_of(self, point: int, points: Points | None = None) -> QPointF:
        """Where `point` of the cloud, or of `points`, is drawn."""
        points = points or self.points
        assert self.lens and points
        return QPointF(*self.lens.project(points.places[:, [point]])[:2, 0])

    def _point_at(self, position: QPointF, points: Points | None) -> int | None:
        if points and self.lens and self.lens.rect.contains(position):
            return raster.nearest(self.lens, points.places, position, HOVER_REACH_PX)
        return None

    def _hover(self, point: int | None, points: Points | None = None) -> None:
        place = None if point is None else self.position_of(point, points)
        if place != self._hovered:
            self._hovered = place
            self.repaint_soon()

    def describe(self, position: QPointF) -> str:
        cloud, self._hovered_row = self.cloud, None
        if not cloud:
            return ""
        if cloud.projected and (new := self._point_at(position, self.new_points)) is not None:
            self._hover(new, self.new_points)
            dataset, row = cloud.projected.dataset, int(cloud.projected.rows[new])
            first, *labels = row_summary(dataset, dataset.roles, row, None)
            place = self.new_place_of(cloud, cloud.projected, new)
            return "\n".join([f"{first} of {dataset.name}", *labels, place])
        self._hover(point := self._point_at(position, self.points))
        if (group := self.group_at(position)) is not None:
            return f"{cloud.colouring.groups[group]}\nClick to hide or show; Ctrl+click to select"
        if point is None:
            return ""
        result, row = cloud.result, int(cloud.rows[point])
        self._hovered_row = row
        lines = row_summary(result.dataset, result.recipe.roles, row, cloud.colouring.column)
        lines.append(self.place_of(cloud, int(np.searchsorted(result.rows, row))))
        return "\n".join(lines + ["A gap in this row was filled."] * bool(cloud.filled[point]))

    def illustrate(self) -> str:
        return "" if self._hovered_row is None else thumbnail_html(self.session, self._hovered_row)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def clicked(self, position: QPointF, extend: bool) -> None:
        session, cloud = self.session, self.cloud
        if not cloud:
            return
        if (group := self.group_at(position)) is not None:
            if extend:
                session.select(cloud.rows[cloud.codes == group], extend)
            else:
                session.show(hidden=session.display.hidden ^ {group})
        elif (point := self._point_at(position, self.points)) is not None:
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


class ScoresView(CloudView):
    """Subclasses say what to draw, in `latest` and `shown`."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self._arrows: tuple[Floats, list[str], float] = (np.empty((3, 0)), [], 1.0)
        self.follow(
            self._rebuild,
            lambda: (self.latest(), Same(session.selected), session.display, self.message()),
        )

    @property
    def shown(self) -> tuple[int, ...]:
        """The components in sight."""
        return ()

    @property
    def hidden(self) -> frozenset[int]:
        """The groups that the legend strikes out."""
        return self.session.display.hidden

    def latest(self) -> Cloud | None:
        """The newest cloud that is ready; a newer one is asked for if the session has moved on."""
        return None

    def message(self) -> str:
        """Why there is no cloud."""
        return ""

    def _rebuild(self) -> None:
        before, cloud = self.cloud, self.latest()
        self.set_cloud(cloud)
        self.set_three_d(len(self.shown) == 3)
        if cloud:
            same = before and (before.result, before.components) == (cloud.result, cloud.components)
            if not (self.was_posed_for(cloud.result) or same):
                self.camera = replace(self.camera, zoom=1.0, pan=(0.0, 0.0))
            if self._has_arrows(cloud):
                self._arrows = self._longest_loadings(cloud)

    def _has_arrows(self, cloud: Cloud) -> bool:
        return self.session.display.arrows and cloud.result.has_axes

    def _longest_loadings(self, cloud: Cloud) -> tuple[Floats, list[str], float]:
        """Tips (3, n) in scene units, their names, and the factor from loadings to scores."""
        shown = list(cloud.components[: len(self.shown)])
        tips = np.zeros((3, len(cloud.result.columns)))
        tips[: len(shown)] = cloud.result.loadings_on(shown).T / cloud.units[0]
        longest = np.argsort(-np.linalg.norm(tips, axis=0), kind="stable")[:MAX_ARROWS]
        longest = longest[tips[:, longest].any(axis=0)]
        tips = tips[:, longest]
        walls = np.where(tips > 0, cloud.box[1, :, None], cloud.box[0, :, None])
        overshoot = (tips / walls).max(initial=0)
        factor = float(f"{0.85 / overshoot:.2g}") if overshoot > 0 else 1.0
        return tips * factor, [cloud.result.columns[each] for each in longest], factor

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        cloud, points, theme, display = self.cloud, self.points, self.theme, self.session.display
        if not (cloud and points):
            self.lens = None
            self.draw_message(painter, rect.adjusted(24, 0, -24, 0), self.message())
            return
        rect = draw_caption(painter, rect, self.caption(), theme)
        rect, self.legend = draw_legend(painter, rect, points, self.hidden)
        inner = inner_rect(rect, cloud.units[0], self.camera.ease, theme)
        if min(inner.width(), inner.height()) < 10:
            return
        lens = self.lens = Lens(self.camera, cloud.box, inner)
        titles = [cloud.result.component_label(each) for each in cloud.components]
        draw_frame(painter, lens, cloud.units, titles, theme)
        painter.setClipRect(inner)
        if display.density:
            points.draw_density(painter, lens)
        self.draw_points(painter, lens, points.only_selected if display.density else points)
        overlays.draw_ellipses(painter, lens, cloud.spreads, points.palette)
        if display.arrows or display.names:
            self._draw_labels(painter, cloud, points, lens)
        self.draw_pointer(painter, points)

    def _draw_labels(self, painter: QPainter, cloud: Cloud, points: Points, lens: Lens) -> None:
        display = self.session.display
        markers = cloud.places if points.as_markers else cloud.places[:, :0]
        room = overlays.Room(lens.rect, lens.project(markers)[:2], points.radius * 0.7)
        if self._has_arrows(cloud):
            overlays.draw_arrows(painter, lens, *self._arrows[:2], room, self.theme)
        if display.names:
            named = self._names(cloud, points, lens)
            overlays.draw_names(painter, named, room, self.theme, insist=points.any_selected)

    def caption(self) -> str:
        """What the marks on the plot mean."""
        cloud, display, lines = self.cloud, self.session.display, []
        if not (cloud and self.points):
            return ""
        if NO_CLUSTERS in cloud.result.notes:
            lines.append(NO_CLUSTERS)
        if display.density:
            lines.append("Shade: rows in each cell, on a log scale; their colours mix.")
        elif self.points.as_markers and cloud.filled.any():
            lines.append("Hollow: a gap was filled.")
        if len(cloud.components) == 1:
            lines.append("There is one axis. Heights are random, to keep the rows apart.")
        elif cloud.spreads:
            lines.append(f"Ellipses hold {100 * COVERAGE:.0f} % of a normally distributed group.")
        elif display.ellipses:
            lines.append(f"Ellipses need groups of {MIN_ROWS} rows or more.")
        if self._has_arrows(cloud):
            _, names, factor = self._arrows
            total = len(cloud.result.columns)
            which = f", the {len(names)} longest of {total:,}" if len(names) < total else ""
            lines.append(f"Arrows: loadings × {number(factor)}{which}.")
        if display.names:
            lines.append("Rows are named where there is room.")
        return " ".join([*lines, self.new_rows_caption()]).strip()

    def _names(self, cloud: Cloud, points: Points, lens: Lens) -> list[tuple[QPointF, str]]:
        """The selected points in sight or, with none selected, the outermost ones."""
        wanted = raster.enclosed(lens, cloud.places, QPolygonF(lens.rect))
        if points.any_selected:
            wanted &= points.selected
        candidates: Ints = np.flatnonzero(wanted)
        remoteness = -np.square(cloud.places[:, candidates]).sum(axis=0)
        if len(candidates) > MAX_NAMES:
            candidates = candidates[np.argpartition(remoteness, MAX_NAMES)[:MAX_NAMES]]
        dataset = cloud.result.dataset
        naming = naming_column(dataset, cloud.result.recipe.roles)
        return [
            (self.position_of(each), row_name(dataset, naming, int(cloud.rows[each])))
            for each in candidates
        ]

    def place_of(self, cloud: Cloud, position: int) -> str:
        return self._scores_text(cloud, cloud.result.scores[position])

    def new_place_of(self, cloud: Cloud, projected: Projected, position: int) -> str:
        return self._scores_text(cloud, projected.scores[position])

    def _scores_text(self, cloud: Cloud, scores: Floats) -> str:
        shown = cloud.components[: len(self.shown)]
        return "   ".join(f"{cloud.result.component_name(i)} {number(scores[i])}" for i in shown)
