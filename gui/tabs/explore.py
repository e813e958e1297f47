"""The Explore tab: the projection, what lies behind it, and the choice of K."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from gui.panels.loadings import CovariancePanel, LoadingsPanel
from gui.panels.outliers import OutliersPanel
from gui.panels.projection import ProjectionPanel
from gui.panels.rows import RowsPanel
from gui.panels.scree import ScreePanel
from gui.session import Session
from gui.tabs.tab import ResultTab, split
from gui.view_state import keep_control
from gui.widgets import boxed, column


class ExploreTab(ResultTab):
    def __init__(self, session: Session) -> None:
        self.projection = ProjectionPanel(session)
        self.scree = ScreePanel(session)
        self.loadings = LoadingsPanel(session)
        self.covariance = CovariancePanel(session)
        self.rows = RowsPanel(session)
        self.outliers = OutliersPanel(session)
        self.details = QTabWidget()
        self.details.addTab(self.loadings, "Loadings")
        self.details.addTab(self.covariance, "Matrix")
        self.details.addTab(self.outliers, "Outliers")
        self.details.addTab(self.rows, "Rows")
        keep_control(session, "explore page", self.details)
        details = boxed(column(self.details, margin=1), "card")
        top = split(Qt.Orientation.Horizontal, (self.projection, 660), (details, 370))
        super().__init__(session, split(Qt.Orientation.Vertical, (top, 430), (self.scree, 188)))
