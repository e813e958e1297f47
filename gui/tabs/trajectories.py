"""The Trajectories tab: a population's state moving through time."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from engine.neural.conversion import could_be_trials
from engine.samples import sample
from gui.follow import Follower
from gui.layout import Split
from gui.opener import Opener
from gui.panels.trajectory_space import TrajectoryPanel
from gui.panels.trial_details import BinningPanel, DimensionPanel, TimePanel
from gui.session import Session
from gui.tabs.tab import Notice
from gui.trajectories import bin_again
from gui.view_state import keep_control
from gui.widgets import boxed, button, column


class TrajectoriesTab(QStackedWidget):
    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        self._session = session
        self.convert = button("Read this data as trials", self._convert, "primary")
        self._sample = button(
            "Try the reaching sample", lambda: opener.open_sample(sample("reaching"))
        )
        self.notice = Notice(self.convert, self._sample, button("Open a file…", opener.ask))
        self.notice.tell(
            "This tab needs trials",
            "They can come from an NWB or MAT file, a 3-D array, a recording, or a table of spike "
            "times or of trial, time and channels.",
        )
        self.space = TrajectoryPanel(session)
        self.time = TimePanel(session)
        self.binning = BinningPanel(session)
        self.dimension = DimensionPanel(session)
        self.details = QTabWidget()
        self.details.addTab(self.time, "Time")
        self.details.addTab(self.binning, "Trials")
        self.details.addTab(self.dimension, "Dimension")
        keep_control(session, "trajectories.page", self.details, "time trials dimension")
        details = boxed(column(self.details, margin=1), "card")
        self.addWidget(self.notice)
        self.addWidget(
            Split(
                "trajectories across", Qt.Orientation.Horizontal, (self.space, 670), (details, 360)
            )
        )
        self.setContentsMargins(8, 4, 8, 8)
        session.opened.connect(lambda: self.details.setCurrentWidget(self.time))
        Follower(self, session, self._update, lambda: session.dataset)

    def _convert(self) -> None:
        """The guesses that this takes are put in sight, to be confirmed."""
        bin_again(self._session)
        self.details.setCurrentWidget(self.binning)

    def _update(self) -> None:
        dataset = self._session.dataset
        self.convert.setVisible(bool(dataset and could_be_trials(dataset)))
        self._sample.setProperty("look", "primary" if self.convert.isHidden() else "")
        self.style().polish(self._sample)
        self.setCurrentIndex(1 if dataset and dataset.trials else 0)
