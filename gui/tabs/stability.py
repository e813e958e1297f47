"""The Stability tab: which axes can be trusted."""

from PySide6.QtCore import Qt

from gui.layout import Split
from gui.panels.stability import AnglesPanel, FanPanel, IntervalsPanel, PerturbationPanel
from gui.session import Session
from gui.tabs.tab import ResultTab
from gui.widgets import boxed, column


class StabilityTab(ResultTab):
    def __init__(self, session: Session) -> None:
        self.controls = PerturbationPanel(session)
        self.fan = FanPanel(session)
        self.angles = AnglesPanel(session)
        self.intervals = IntervalsPanel(session)
        cards = ((boxed(column(each), "card"), 250) for each in (self.angles, self.intervals))
        side = Split("stability down", Qt.Orientation.Vertical, *cards)
        side.setStretchFactor(1, 1)
        plots = Split("stability across", Qt.Orientation.Horizontal, (self.fan, 560), (side, 470))
        plots.setStretchFactor(1, 1)
        layout = column(self.controls, plots, spacing=8)
        layout.setStretchFactor(plots, 1)
        super().__init__(session, boxed(layout))

    def lack(self) -> str:
        result = self._session.result
        unfit = result is not None and not result.nested
        return "It tests principal axes, and the subspaces that they span." * unfit
