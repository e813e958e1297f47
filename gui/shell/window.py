"""The one window. It takes drops anywhere, and shows the welcome page until data is open."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QStatusTipEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from gui.model.follow import Follower
from gui.model.session import Session
from gui.shell.appearance import Appearance
from gui.shell.menus import MenuBar
from gui.shell.opener import Opener
from gui.shell.projects.recovery import Recovery, RecoveryBar
from gui.shell.projects.takes_bar import TakesBar
from gui.shell.source_watch import watch_source
from gui.shell.status import Banner, StatusBar
from gui.shell.welcome import Welcome
from gui.shell.workspace import Workspace
from gui.widgets.layout import boxed, column, place_window, remember_window


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        session = self.session = Session(self)
        self.opener = Opener(session, self)
        self.project_controller = self.opener.project_controller
        self.recovery = Recovery(session, self, self.project_controller)
        self._may_close = False
        self.status = StatusBar(session)
        self.banner = Banner(session, self.opener)
        self.welcome = Welcome(self.opener)
        self.workspace = Workspace(session, self.opener)
        session.opened.connect(self.workspace.welcome_data)
        self._pages = QStackedWidget()
        self.workspace.wanted.connect(lambda: self._pages.setCurrentWidget(self.workspace))
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.workspace)
        self.offer = RecoveryBar(self.recovery)
        # Below the pages, so that no button moves from under the pointer when it appears.
        self.takes = TakesBar(session, self.project_controller)
        parts = (self.offer, self.banner, self._pages, self.takes, self.status)
        self.setCentralWidget(boxed(column(*parts, spacing=0)))
        # Styled last: under a style sheet, Qt restyles a widget each time that it is nested.
        self.appearance = Appearance(session)
        self.menus = MenuBar(self, session, self.opener, self.appearance, self.workspace)
        self.setMenuBar(self.menus)
        self.setAcceptDrops(True)
        place_window(self)
        watch_source(session)
        Follower(self, session, self._show_dataset, lambda: session.dataset)
        Follower(self, session, self._show_title)
        self.project_controller.saved.connect(self._show_title)

    def _show_title(self) -> None:
        dataset, path = self.session.dataset, self.project_controller.path
        name = path.name if path else dataset.name if dataset else ""
        dot = " •" * self.project_controller.unsaved
        self.setWindowTitle(f"{name}{dot} – Eigenlens" if name else f"Eigenlens{dot}")

    def _show_dataset(self) -> None:
        dataset = self.session.dataset
        self._pages.setCurrentWidget(self.workspace if dataset else self.welcome)
        if dataset:
            self.banner.hide()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QStatusTipEvent):
            self.status.hint(event.tip())
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self.opener.accepts(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        # Accepting a proposed move would tell the file manager to delete the file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.opener.take(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close or not self.project_controller.unsaved:
            remember_window(self)
            self.session.close()
            self.recovery.close()
        else:
            event.ignore()
            self.project_controller.before_closing(self.close_without_asking)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()
