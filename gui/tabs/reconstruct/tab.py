"""The Reconstruct tab: what K components keep of a row, and what they lose."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from engine.samples import sample
from gui.model.follow import Follower
from gui.model.session import Session
from gui.plots.thumbnails import session_pixels
from gui.tabs.reconstruct.controls import RebuildControls
from gui.tabs.reconstruct.row import RebuiltRowPanel
from gui.tabs.shared.image_details import ComponentsPanel, NearestPanel, WalkPanel
from gui.tabs.shared.tab import Opening, ResultTab
from gui.widgets.controls import STRETCH, boxed, button, column, label, row
from gui.widgets.layout import Split
from gui.widgets.lazy import Lazy
from gui.widgets.view_state import keep_control


class ReconstructTab(ResultTab):
    def __init__(self, session: Session, opener: Opening) -> None:
        self.row = RebuiltRowPanel(session)
        self.controls = RebuildControls(session)
        self.components = ComponentsPanel(session)
        self.walk = Lazy(lambda: WalkPanel(session))
        self.nearest = Lazy(lambda: NearestPanel(session))
        self.details = QTabWidget()
        self.details.addTab(self.components, "Components")
        self.details.addTab(self.walk, "Walk")
        self.details.addTab(self.nearest, "Nearest")
        keep_control(session, "reconstruct.details", self.details, "components walk nearest")
        self.offer = boxed(
            row(
                6,
                label("With images:", "muted"),
                button("Open a folder…", opener.ask_folder, "link"),
                button("Try Digits", lambda: opener.open_sample(sample("digits")), "link"),
                STRETCH,
                margin=6,
                spacing=4,
            )
        )
        details = boxed(column(self.details, self.offer, margin=1, spacing=0), "card")
        top = Split(
            "reconstruct across", Qt.Orientation.Horizontal, (self.row, 680), (details, 350)
        )
        super().__init__(
            session,
            Split("reconstruct down", Qt.Orientation.Vertical, (top, 430), (self.controls, 180)),
        )
        Follower(self, session, self._suit, lambda: (session.result, session.display.image_shape))

    def lack(self) -> str:
        unfit = self._session.result is not self._session.principal
        return "It rebuilds rows from principal components, or from turned ones." * unfit

    def _suit(self) -> None:
        has_images = session_pixels(self._session) is not None
        if has_images == self.details.isTabVisible(0) and has_images == self.offer.isHidden():
            return
        for page in (self.components, self.walk):
            self.details.setTabVisible(self.details.indexOf(page), has_images)
        self.details.setCurrentWidget(self.components if has_images else self.nearest)
        self.offer.setHidden(has_images)
