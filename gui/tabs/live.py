"""The Live tab: a stream's state as it arrives."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gui.live_feed import LiveFeed
from gui.opener import Opener
from gui.panels.live_controls import LiveControls
from gui.session import Session
from gui.tabs.tab import split
from gui.views.live_stage import LiveStage
from gui.views.live_traces import LiveTraces
from gui.widgets import STRETCH, Card, Segmented, column, label, row, tool


class LiveTab(QWidget):
    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        feed = self.feed = LiveFeed(session, self)
        controls = self.controls = LiveControls(session, opener, feed)
        self.stage = LiveStage(session, feed)
        self.stage.setStatusTip("Drag to orbit in 3D or pan in 2D, scroll to zoom")
        self.traces = LiveTraces(session, feed)
        self.space = Segmented({False: "2D", True: "3D"})
        self.space.set_value(True)
        self.space.chosen.connect(self._set_three_d)
        self.reset = tool(session, "fit", "Reset the view (or double-click)", self.stage.reset_view)
        self.spin = tool(session, "spin", "Rotate by itself, in 3D", self._spin)
        self.spin.setCheckable(True)
        left, right = Card(), Card()
        axes = (label("Axes", "muted"), controls.axes, 4, label("Forget after", "muted"))
        fitting = (*axes, controls.forgetting, 4, controls.standardise)
        left.stack(row(self.space, 6, *fitting, STRETCH, self.reset, self.spin), self.stage)
        right.stack(self.traces)
        plots = split(Qt.Orientation.Horizontal, (left, 630), (right, 400))
        plots.setStretchFactor(1, 1)
        layout = column(controls, plots, spacing=8)
        layout.setStretchFactor(plots, 1)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        feed.switched.connect(self._suit_channels)

    def _suit_channels(self) -> None:
        has_depth = len(self.feed.titles) == 3
        if has_depth != self.spin.isEnabled():
            for each in (self.space.buttons[True], self.spin):
                each.setEnabled(has_depth)
            self._set_three_d(has_depth)

    def _set_three_d(self, three_d: bool) -> None:
        self.space.set_value(three_d)
        self.stage.set_three_d(three_d)
        if not three_d:
            self.spin.setChecked(False)
            self.stage.set_spinning(False)

    def _spin(self) -> None:
        self.stage.set_spinning(self.spin.isChecked())
        self._set_three_d(True)
