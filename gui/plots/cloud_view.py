"""A view of the rows as points that can be hovered, clicked and lassoed."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from engine.analysis.new_rows import Projected
from engine.core.arrays import Numbers
from gui.model.colouring import Colouring, channels
from gui.model.descriptions import row_summary
from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots import raster
from gui.plots.camera import Camera, Lens
from gui.plots.cloud import Cloud
from gui.plots.paint import pen
from gui.plots.points import Points
from gui.plots.stage import Stage
from gui.plots.thumbnails import thumbnail_html

HOVER_REACH_PX = 9
DIAMOND = 3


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
        self.legend: dict[int, QRectF] = {}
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
            self.new_points = Points(
                cloud.new_places, codes, codes > 0, codes == 0, look, self.theme
            )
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
            painter.setPen(pen(self.theme.text, 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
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

    def _group_at(self, position: QPointF) -> int | None:
        return next((code for code, entry in self.legend.items() if entry.contains(position)), None)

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
            dataset = cloud.projected.dataset
            first, *labels = row_summary(
                dataset, dataset.roles, int(cloud.projected.rows[new]), None
            )
            place = self.new_place_of(cloud, cloud.projected, new)
            return "\n".join([f"{first} of {dataset.name}", *labels, place])
        self._hover(point := self._point_at(position, self.points))
        if (group := self._group_at(position)) is not None:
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
        if (group := self._group_at(position)) is not None:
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
