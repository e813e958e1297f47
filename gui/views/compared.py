"""One pane of the Compare tab: a method's first two components, with the shared selection."""

from typing import Self

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.result import Result
from gui.colouring import colour_clusters
from gui.comparing import comparing
from gui.plot.cloud import Cloud, gather
from gui.plot.scores_view import ScoresView
from gui.session import Session


class ComparedView(ScoresView):
    def __init__(self, session: Session, print_ratio: float | None = None, pane: int = 0) -> None:
        self.pane, self.title = pane, f"Comparison {pane + 1}"
        self.camera_id = f"compare.camera-{pane + 1}"
        super().__init__(session, print_ratio)

    def blank_twin(self, print_ratio: float) -> Self:
        return type(self)(self.session, print_ratio, self.pane)

    @property
    def result(self) -> Result | None:
        judged = comparing(self.session, self.pane).current
        return judged.result if judged else None

    @property
    def shown(self) -> tuple[int, ...]:
        return (0, 1)[: self.cloud.result.n_components] if self.cloud else ()

    @property
    def _has_own_colours(self) -> bool:
        return bool(self.cloud and self.cloud.result.cluster_column)

    @property
    def hidden(self) -> frozenset[int]:
        return frozenset() if self._has_own_colours else super().hidden

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        super().draw(painter, rect)
        if self._has_own_colours:  # a click would hide some other group in the other panes
            self.legend = {}

    def latest(self) -> Cloud | None:
        result, colouring, display = self.result, self.session.colouring, self.session.display
        if not (result and colouring):
            return None
        key = (result, colouring, display.hidden, display.ellipses)

        def work(_: object) -> Cloud:
            own = colour_clusters(result.cluster_column) if result.cluster_column else None
            shown = (0, 1)[: result.n_components]
            hidden = frozenset() if own else display.hidden
            return gather(result, shown, own or colouring, hidden, display.ellipses, None)

        cloud = self.session.derive(f"compare cloud {self.pane}", key, work).value
        return cloud if cloud and cloud.result.prepared is result.prepared else None

    def set_cloud(self, cloud: Cloud | None) -> None:
        super().set_cloud(cloud)
        if self.points and self.points.as_markers:  # a pane is smaller than Explore's picture
            self.points.radius *= 0.7

    def message(self) -> str:
        latest = comparing(self.session, self.pane)
        return latest.problem or ("Fitting…" if latest.key else "Waiting its turn…")
