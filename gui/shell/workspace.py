"""The window's content while data is open: the sidebar and the tabs."""

from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from engine.analysis.stability import Perturbation
from engine.samples import PlaneSample
from gui.model.session import Session
from gui.shell.checks import ChecksBar
from gui.shell.opener import Opener
from gui.shell.sidebar import WIDTH, Sidebar
from gui.tabs.data.tab import DataTab
from gui.tabs.explore.tab import ExploreTab
from gui.tabs.stability.state import StabilityLook
from gui.widgets.controls import label
from gui.widgets.layout import column, row
from gui.widgets.lazy import Lazy, lazy_import
from gui.widgets.view_state import keep_control

if TYPE_CHECKING:
    from gui.tabs.compare.tab import CompareTab
    from gui.tabs.live.tab import LiveTab
    from gui.tabs.reconstruct.tab import ReconstructTab
    from gui.tabs.separate.tab import SeparateTab
    from gui.tabs.stability.tab import StabilityTab
    from gui.tabs.trajectories.tab import TrajectoriesTab


class Tab(NamedTuple):
    title: str
    manual_page: str
    purpose: str


# By the ids that projects keep.
TABS = {
    "explore": Tab("Explore", "explore", "See the rows in 2D and 3D, and choose K"),
    "compare": Tab("Compare", "methods", "Put two to four methods side by side"),
    "stability": Tab("Stability", "stability", "Learn which axes can be trusted"),
    "reconstruct": Tab("Reconstruct", "reconstruct", "See what K components keep and lose"),
    "separate": Tab("ICA", "separate", "Take a recording apart into its sources"),
    "trajectories": Tab("Trajectories", "trajectories", "Watch trials move through time"),
    "live": Tab("Live", "live", "Watch a stream as it arrives"),
    "data": Tab("Data", "formats", "Check the cells, and set each column’s role"),
}


class _Tabs(QTabWidget):
    def hasHeightForWidth(self) -> bool:
        """Else wrapped text makes a page's preferred height its least, and the checks scroll."""
        return False


class Workspace(QWidget):
    wanted = Signal()  # even with no data open

    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        self._session = session
        self.sidebar = Sidebar(session)
        self.explore = ExploreTab(session)
        self.compare: Lazy[CompareTab] = lazy_import(
            "gui.tabs.compare.tab", "CompareTab", session, self.show_explore
        )
        self.stability: Lazy[StabilityTab] = lazy_import(
            "gui.tabs.stability.tab", "StabilityTab", session
        )
        self.reconstruct: Lazy[ReconstructTab] = lazy_import(
            "gui.tabs.reconstruct.tab", "ReconstructTab", session, opener
        )
        self.ica: Lazy[SeparateTab] = lazy_import(
            "gui.tabs.separate.tab", "SeparateTab", session, opener
        )
        self.trajectories: Lazy[TrajectoriesTab] = lazy_import(
            "gui.tabs.trajectories.tab", "TrajectoriesTab", session, opener
        )
        self.live: Lazy[LiveTab] = lazy_import("gui.tabs.live.tab", "LiveTab", session, opener)
        self.data = DataTab(session, opener, lambda: self.tabs.setCurrentWidget(self.data))
        self.tabs = _Tabs()
        for name, tab in TABS.items():
            page = self.ica if name == "separate" else getattr(self, name)
            self.tabs.setTabToolTip(self.tabs.addTab(page, tab.title), tab.purpose)
        # Live has no sidebar. This takes its width, or the tabs would jump from under the pointer.
        self._live_title = label("Live stream", "title")
        self._live_title.setFixedSize(WIDTH, 32)
        self._live_title.setIndent(14)
        self.tabs.currentChanged.connect(self._suit_sidebar)
        keep_control(session, "tab", self.tabs, " ".join(TABS))
        self.sidebar.columns_wanted.connect(lambda: self.tabs.setCurrentWidget(self.data))
        self.checks = ChecksBar(session)
        self.checks.follow(self)
        self.setLayout(row(self.sidebar, column(self.checks, (self.tabs, 1), spacing=0), spacing=0))

    def welcome_data(self) -> None:
        """Turn to the tab that suits what was opened."""
        dataset = self._session.dataset
        self._enable_data_tabs(True)
        if isinstance(dataset, PlaneSample):
            self._session.show(StabilityLook, perturbation=Perturbation("noise", size=1e-5))
            self.tabs.setCurrentWidget(self.stability)
        elif dataset and dataset.trials:
            self.tabs.setCurrentWidget(self.trajectories)
        else:
            self.tabs.setCurrentWidget(self.ica if dataset and dataset.signal else self.explore)
        self._suit_sidebar()

    @property
    def manual_page(self) -> str:
        return list(TABS.values())[self.tabs.currentIndex()].manual_page

    def show_tab(self, name: str) -> None:
        if name == "live":
            self.show_live()
        else:
            self.tabs.setCurrentIndex(list(TABS).index(name))

    def show_explore(self) -> None:
        self.tabs.setCurrentWidget(self.explore)

    def show_live(self) -> None:
        self.tabs.setCurrentWidget(self.live)
        self._enable_data_tabs(self._session.dataset is not None)
        self.wanted.emit()

    def _enable_data_tabs(self, enabled: bool) -> None:
        for index in range(self.tabs.count()):
            self.tabs.setTabEnabled(index, enabled or self.tabs.widget(index) is self.live)

    def _suit_sidebar(self) -> None:
        current = self.tabs.currentWidget()
        self.sidebar.setVisible(current is not self.live)
        corner = self._live_title if current is self.live else None
        self.tabs.setCornerWidget(corner, Qt.Corner.TopLeftCorner)  # type: ignore[arg-type]
        self._live_title.setVisible(current is self.live)
        self.sidebar.set_tasks(
            current in (self.ica, self.data),
            current in (self.trajectories, self.data),
            current is self.compare,
        )
