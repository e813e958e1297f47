"""The window's content while data is open: the sidebar and the tabs."""

from PySide6.QtWidgets import QTabWidget, QWidget

from gui.follow import Follower
from gui.panels.sidebar import Sidebar
from gui.session import Session
from gui.tabs.data import DataTab
from gui.tabs.explore import ExploreTab
from gui.widgets import row


class Workspace(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.sidebar = Sidebar(session)
        self.explore = ExploreTab(session)
        self.data = DataTab(session)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.explore, "Explore")
        self.tabs.addTab(self.data, "Data")
        self.sidebar.columns_wanted.connect(lambda: self.tabs.setCurrentWidget(self.data))
        self.setLayout(row(self.sidebar, self.tabs, spacing=0))
        Follower(
            self,
            session,
            lambda: self.tabs.setCurrentWidget(self.explore),
            lambda: session.document and session.document.source,
        )
