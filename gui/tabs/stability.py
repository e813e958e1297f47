"""The Stability tab: which axes can be trusted."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from gui.follow import Follower
from gui.panels.plot_choice import PlotChoice
from gui.panels.stability import FanPanel, IntervalsPanel, PerturbationPanel
from gui.session import Session
from gui.tabs.tab import Notice, ResultTab, split
from gui.views.angle_sweep import AngleSweep
from gui.views.stability_plots import AnglePlot
from gui.widgets import boxed, button, column


class StabilityTab(ResultTab):
    def __init__(self, session: Session) -> None:
        self.controls = PerturbationPanel(session)
        self.fan = FanPanel(session)
        self.angles = PlotChoice(session, {AnglePlot: "Angles", AngleSweep: "Against noise"})
        self.intervals = IntervalsPanel(session)
        cards = ((boxed(column(each), "card"), 250) for each in (self.angles, self.intervals))
        side = split(Qt.Orientation.Vertical, *cards)
        side.setStretchFactor(1, 1)
        plots = split(Qt.Orientation.Horizontal, (self.fan, 560), (side, 470))
        plots.setStretchFactor(1, 1)
        layout = column(self.controls, plots, spacing=8)
        layout.setStretchFactor(plots, 1)
        self.use_pca = button("Use PCA", lambda: session.set_method("pca"), "primary")
        needs_pca = Notice(self.use_pca)
        needs_pca.tell(
            "This tab needs PCA", "It tests principal axes, and the subspaces that they span."
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(needs_pca)
        self._pages.addWidget(boxed(layout))
        super().__init__(session, self._pages)
        Follower(self, session, self._turn, lambda: session.result)

    def _turn(self) -> None:
        self._pages.setCurrentIndex(int(bool(self._session.result and self._session.result.nested)))
