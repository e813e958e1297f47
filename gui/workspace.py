"""The window's content while data is open: the sidebar and the tabs."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTabWidget, QWidget

from engine.samples import PlaneSample
from engine.stability import Perturbation
from gui.opener import Opener
from gui.panels.sidebar import Sidebar
from gui.session import Session
from gui.tabs.data import DataTab
from gui.tabs.explore import ExploreTab
from gui.tabs.tab import LateTab
from gui.widgets import row

if TYPE_CHECKING:
    from gui.tabs.ica import IcaTab
    from gui.tabs.reconstruct import ReconstructTab
    from gui.tabs.stability import StabilityTab


class Workspace(QWidget):
    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        self._session, self._opener = session, opener
        self.sidebar = Sidebar(session)
        self.explore = ExploreTab(session)
        self.stability = LateTab(self._build_stability)
        self.reconstruct = LateTab(self._build_reconstruct)
        self.ica = LateTab(self._build_ica)
        self.data = DataTab(session)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.explore, "Explore")
        self.tabs.addTab(self.stability, "Stability")
        self.tabs.addTab(self.reconstruct, "Reconstruct")
        self.tabs.addTab(self.ica, "ICA")
        self.tabs.addTab(self.data, "Data")
        self.tabs.currentChanged.connect(self._suit_sidebar)
        self.sidebar.columns_wanted.connect(lambda: self.tabs.setCurrentWidget(self.data))
        self.setLayout(row(self.sidebar, self.tabs, spacing=0))

    def welcome_data(self) -> None:
        """Turn to the tab that suits what was opened."""
        dataset = self._session.dataset
        if isinstance(dataset, PlaneSample):
            self._session.show(perturbation=Perturbation("noise", size=1e-5))
            self.tabs.setCurrentWidget(self.stability)
        else:
            self.tabs.setCurrentWidget(self.ica if dataset and dataset.signal else self.explore)
        self._suit_sidebar()

    def _suit_sidebar(self) -> None:
        self.sidebar.set_separating(self.tabs.currentWidget() in (self.ica, self.data))

    def _build_stability(self) -> "StabilityTab":
        from gui.tabs.stability import StabilityTab

        return StabilityTab(self._session)

    def _build_reconstruct(self) -> "ReconstructTab":
        from gui.tabs.reconstruct import ReconstructTab

        return ReconstructTab(self._session, self._opener)

    def _build_ica(self) -> "IcaTab":
        from gui.tabs.ica import IcaTab

        return IcaTab(self._session, self._opener)
