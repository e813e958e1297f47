"""The Live tab: a stream's state as it arrives."""

from PySide6.QtWidgets import QWidget

from gui.model.session import Session
from gui.tabs.live.controls import LiveControls
from gui.tabs.live.plots import LiveStage, LiveTraces
from gui.tabs.live.state import LiveFeed
from gui.tabs.shared.panels import reset_tool, spin_tool
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import STRETCH, Card, Picker, Segmented, column, label, row
from gui.widgets.layout import ACROSS, Split
from gui.widgets.view_state import keep_control

SMOOTHING_S = {"Off": 0.0, "20 ms": 0.02, "100 ms": 0.1, "500 ms": 0.5}


class LiveTab(QWidget):
    def __init__(self, session: Session, opener: Opening) -> None:
        super().__init__()
        feed = self.feed = LiveFeed(session, self)
        controls = self.controls = LiveControls(session, opener, feed)
        self.stage = LiveStage(session, feed)
        self.stage.setStatusTip("Drag to orbit in 3D or pan in 2D, scroll to zoom")
        self.traces = LiveTraces(session, feed)
        self.space = Segmented({False: "2D", True: "3D"})
        self.space.set_value(True)
        self.space.chosen.connect(self._set_three_d)
        self.reset = reset_tool(self.stage)
        self.spin = spin_tool(self.stage)
        self.spin.clicked.connect(lambda: self._set_three_d(True))
        self.smoothing = Picker("Smooths the picture, not the data", 5, lambda _: self._smooth())
        self.smoothing.set_items(list(SMOOTHING_S))
        controls.choice.kind.chosen.connect(self._suit_kind)
        self._suit_kind()
        keep_control(session, "live.space", self.space, "2d 3d")
        keep_control(session, "live.smoothing", self.smoothing, "off 20-ms 100-ms 500-ms")
        left, right = Card(), Card()
        axes = (label("Axes", "muted"), controls.axes, 4, label("Forget after", "muted"))
        looks = (label("Smooth", "muted"), self.smoothing, self.reset, self.spin)
        left.stack(row(self.space, 6, *axes, controls.forgetting, STRETCH, *looks), self.stage)
        right.stack(self.traces)
        plots = Split("live across", ACROSS, (left, 630), (right, 400))
        plots.setStretchFactor(1, 1)
        layout = column(controls, (plots, 1), spacing=8)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        feed.switched.connect(self._suit_channels)

    def _suit_kind(self) -> None:
        """Only the simulation is known to hold nothing but noise at high frequencies."""
        simulated = self.controls.choice.kind.value == "simulation"
        self.smoothing.setCurrentText("100 ms" if simulated else "Off")
        self._smooth()

    def _smooth(self) -> None:
        self.stage.set_smoothing(SMOOTHING_S[self.smoothing.currentText()])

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
