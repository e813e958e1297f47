"""The outlier plot, and the columns that are responsible."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers, contributions
from engine.core.arrays import Ints
from engine.core.wording import count, number
from engine.methods.result import Result
from gui.model.analyses import finding_outliers, projected_rows
from gui.model.colouring import Colouring
from gui.model.follow import Same
from gui.model.scheduler import Derived
from gui.model.session import Session
from gui.plots.bars import Bars, BarsView
from gui.plots.camera import Lens
from gui.plots.cloud import Cloud, make_cloud, without_groups
from gui.plots.cloud_view import CloudView
from gui.plots.frame import draw_frame, inner_rect
from gui.plots.paint import pen
from gui.plots.points import draw_legend
from gui.plots.text import draw_caption
from gui.tabs.shared.panels import PlotChoice
from gui.widgets.controls import button, label

BOX = np.array([[-0.04] * 3, [1.06] * 3])
TITLES = ("√T²: far out along the components", "√Q: far from them")
MAX_CELLS = 2_000_000


class OutlierPlot(CloudView):
    """Hotelling's T² against the residual Q, with their limits.

    Their roots are drawn, which are distances, so that one extreme row leaves room for the rest.
    """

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
        limits = np.sqrt([[found.t2_limit], [found.q_limit or 0.0], [0.0]]) / cloud.units[:, None]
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
    values = np.sqrt([found.t2, found.q])
    new = np.sqrt([projected.t2, projected.q]) if projected else values[:, :0]
    limits = np.sqrt([[found.t2_limit], [found.q_limit or 0.0]])
    tops = np.hstack([values, new, limits]).max(axis=1)
    units = np.array([*np.where(tops > 0, tops, 1), 1])
    cloud = make_cloud(result, colouring, values, projected, new, units)
    return found, without_groups(replace(cloud, box=BOX), hidden)


class Contributions(BarsView):
    """The columns that are responsible for the selected rows' T² and Q."""

    title = "Contributions"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: self._latest().value)

    def _latest(self) -> Derived[Bars | None]:
        latest, rows = finding_outliers(self.session).value, self.session.selected
        if not (latest and len(rows)):
            return Derived(None)
        key = (*latest, Same(rows))
        return self.session.derive("contributions", key, lambda _: _bars(*latest, rows))

    def _gather(self) -> None:
        self.set_bars(self._latest().value, "Select rows to see which columns are responsible.")


def _bars(result: Result, found: Outliers, rows: Ints) -> Bars | None:
    positions = np.flatnonzero(np.isin(result.rows, rows))
    if not len(positions):
        return None
    some = positions[:: -(-len(positions) * len(result.columns) // MAX_CELLS)]
    parts = contributions(result, found, some)
    who = f"Row {rows[0] + 1:,}" if len(rows) == 1 else f"Mean of {count(len(some), 'row')}"
    who += f" out of {len(positions):,}" * (len(some) < len(positions))
    shown = 1 if found.q_limit is None else 2
    return Bars(result.columns, ["T²", "Q"][:shown], parts[:shown].T, who, n_apart=shown)


class OutliersPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.select = button("", self._select_beyond, "link")
        self.notes = label(look="caption", wrap=True)
        forms = {OutlierPlot: "T² and Q", Contributions: "Causes"}
        super().__init__(
            session, "explore.outliers-form", "t-and-q causes", forms, (self.select,), (self.notes,)
        )
        self.follow(self._update, lambda: finding_outliers(session).state)

    def _update(self) -> None:
        latest = finding_outliers(self._session).value
        beyond = int(latest[1].beyond.sum()) if latest else 0
        self.select.setText(f"Select the {beyond:,} beyond" if beyond else "None beyond")
        self.select.setVisible(latest is not None)
        self.select.setEnabled(beyond > 0 and not finding_outliers(self._session).pending)
        self.notes.setText(" ".join(latest[1].notes) if latest else "")
        self.notes.setVisible(bool(self.notes.text()))

    def _select_beyond(self) -> None:
        if latest := finding_outliers(self._session).value:
            self._session.select(latest[0].rows[latest[1].beyond])
