"""The Explore tab: the projection, what lies behind it, and the choice of K."""

from PySide6.QtWidgets import QTabWidget, QWidget

from engine.data.dataset import Pairwise
from gui.model.follow import Follower
from gui.model.session import Session
from gui.plots.thumbnails import session_pixels
from gui.tabs.explore.loadings import CovariancePanel, LoadingsPanel
from gui.tabs.explore.outliers import OutliersPanel
from gui.tabs.explore.projection import ProjectionPanel
from gui.tabs.explore.rows import RowsPanel
from gui.tabs.shared.scree import ScreePanel
from gui.tabs.shared.tab import ResultTab
from gui.widgets.layout import ACROSS, DOWN, Split, boxed, column
from gui.widgets.lazy import lazy_import
from gui.widgets.view_state import keep_control


class ExploreTab(ResultTab):
    def __init__(self, session: Session) -> None:
        self.projection = ProjectionPanel(session)
        self.scree = ScreePanel(session)
        self.loadings = LoadingsPanel(session)
        self.covariance = CovariancePanel(session)
        self.rows = RowsPanel(session)
        self.outliers = OutliersPanel(session)
        self.strip = lazy_import("gui.tabs.shared.scree", "ComponentsStrip", session)
        self.images = lazy_import("gui.tabs.shared.image_details", "ComponentsPanel", session)
        self.grid = lazy_import("gui.tabs.explore.som_grid", "UnitGridPanel", session)
        self.details = QTabWidget()
        self.details.addTab(self.grid, "Grid")
        self.details.addTab(self.images, "Images")
        self.details.addTab(self.loadings, "Loadings")
        self.details.addTab(self.covariance, "Matrix")
        self.details.addTab(self.outliers, "Outliers")
        self.details.addTab(self.rows, "Rows")
        pages = "grid images loadings matrix outliers rows"
        keep_control(session, "explore.page", self.details, pages)
        details = boxed(column(self.details, margin=1), "card")
        top = Split("explore across", ACROSS, (self.projection, 660), (details, 370))
        plots = Split("explore down", DOWN, (top, 430), (self.scree, 188))
        super().__init__(session, boxed(column((plots, 1), self.strip, spacing=8)))
        self._suit_the_result()
        Follower(
            self,
            session,
            self._suit_the_result,
            lambda: (self._pages_wanted(), not session.principal),
        )

    def _pages_wanted(self) -> dict[QWidget, bool]:
        session, result = self._session, self._session.result
        principal, kind = result is session.principal, result and result.dataset.pairwise
        return {
            self.grid: bool(result and result.components.grid),
            self.images: bool(session.linear and session_pixels(session)),
            self.loadings: result is session.linear,
            self.covariance: kind is not Pairwise.DISTANCE,
            self.outliers: principal and not kind,
            self.rows: not result or result.dataset.has_points,
        }

    def _suit_the_result(self) -> None:
        """A page that the new method brings is put in sight."""
        wanted, details = self._pages_wanted(), self.details
        principal = self._session.result is self._session.principal
        self.scree.setVisible(principal)
        self.strip.setVisible(not principal)
        new = [
            page for page in wanted if wanted[page] > details.isTabVisible(details.indexOf(page))
        ]
        for page in new:
            details.setTabVisible(details.indexOf(page), True)
        if new or not wanted.get(details.currentWidget(), True):
            first = (self.grid, self.images, self.loadings, self.outliers)
            details.setCurrentWidget(next((page for page in first if wanted[page]), self.rows))
        for page, shown in wanted.items():
            details.setTabVisible(details.indexOf(page), shown)
