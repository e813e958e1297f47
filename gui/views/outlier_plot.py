"""Hotelling's T² against the residual Q, with their limits."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.result import Result
from gui.analyses import finding_outliers, projected_rows
from gui.colouring import Colouring
from gui.follow import Same
from gui.plot.camera import Lens
from gui.plot.cloud import Cloud, make_cloud, without_groups
from gui.plot.cloud_view import CloudView
from gui.plot.frame import draw_frame, inner_rect
from gui.plot.legend import draw_legend
from gui.plot.paint import draw_caption, number, pen
from gui.session import Session

BOX = np.array([[-0.04] * 3, [1.06] * 3])
TITLES = ("T²: far out along the components", "Q: far from them")


class OutlierPlot(CloudView):
    title, camera_id = "Outliers", "explore.outliers-camera"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.outliers: Outliers | None = None
        self.set_lasso_mode(True)
        self.setStatusTip("Click or drag around points to select them; scroll to zoom")
        self.follow(
            self._rebuild,
            lambda: (self._latest(), finding_outliers(session).problem, Same(session.selected)),
        )

    def _latest(self) -> tuple[Outliers, Cloud] | None:
        session = self.session
        latest, colouring = finding_outliers(session).value, session.colouring
        if not (latest and colouring):
            return None
        key = (*latest, colouring, projected_rows(session), session.display.hidden)
        work = partial(_arrange, *key)
        return session.derive("outlier cloud", key, lambda _: work()).value

    def _rebuild(self) -> None:
        self.outliers, cloud = self._latest() or (None, None)
        if cloud and not (self.was_posed_for(cloud.result) or cloud is self.cloud):
            self.reset_view()
        self.set_cloud(cloud)
        if self.points:
            self.points.radius *= 0.8

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        cloud, points, found, theme = self.cloud, self.points, self.outliers, self.theme
        if not (cloud and points and found):
            self.lens = None
            self.draw_message(painter, rect, finding_outliers(self.session).problem)
            return
        caption = f"{found.basis} {self.new_rows_caption()}"
        rect = draw_caption(painter, rect, caption, theme)
        if self.print_ratio:  # on screen, the projection's legend is beside it
            rect, _ = draw_legend(painter, rect, points, self.session.display.hidden)
        inner = inner_rect(rect, cloud.units[1], 0, theme)
        if min(inner.width(), inner.height()) < 10:
            return
        lens = self.lens = Lens(self.camera, cloud.box, inner, fill=True)
        draw_frame(painter, lens, cloud.units, TITLES, theme)
        painter.setClipRect(inner)
        limits = np.array([[found.t2_limit], [found.q_limit or 0], [0]]) / cloud.units[:, None]
        x, y, _ = lens.project(limits)[:, 0]
        painter.setPen(pen(theme.warning, 1.2, dashed=True))
        painter.drawLine(QLineF(x, inner.top(), x, inner.bottom()))
        if found.q_limit is not None:
            painter.drawLine(QLineF(inner.left(), y, inner.right(), y))
        self.draw_points(painter, lens, points)
        self.draw_pointer(painter, points)

    def place_of(self, cloud: Cloud, position: int) -> str:
        return _distances(self.outliers, position) if self.outliers else ""

    def new_place_of(self, cloud: Cloud, projected: Projected, position: int) -> str:
        return _distances(projected, position)


def _distances(found: Outliers | Projected, position: int) -> str:
    verdict = "   beyond a limit" * bool(found.beyond[position])
    return f"T² {number(found.t2[position])}   Q {number(found.q[position])}{verdict}"


def _arrange(
    result: Result,
    found: Outliers,
    colouring: Colouring,
    projected: Projected | None,
    hidden: frozenset[int],
) -> tuple[Outliers, Cloud]:
    values = np.array([found.t2, found.q])
    new = np.array([projected.t2, projected.q]) if projected else values[:, :0]
    limits = np.array([[found.t2_limit], [found.q_limit or 0]])
    tops = np.hstack([values, new, limits]).max(axis=1)
    units = np.array([*np.where(tops > 0, tops, 1), 1])
    cloud = make_cloud(result, colouring, values, projected, new, units)
    return found, without_groups(replace(cloud, box=BOX), hidden)
