"""The Trajectories tab: a population's state moving through time."""

from PySide6.QtWidgets import QStackedWidget, QTabWidget

from engine.samples import sample
from engine.trials.conversion import could_be_trials
from gui.model.follow import Follower
from gui.model.session import Session
from gui.tabs.shared.tab import Notice, Opening
from gui.tabs.trajectories.details import BinningPanel, DimensionPanel, TimePanel
from gui.tabs.trajectories.space import TrajectoryPanel
from gui.tabs.trajectories.state import bin_again
from gui.widgets.controls import button
from gui.widgets.layout import ACROSS, Split, boxed, column
from gui.widgets.view_state import keep_control


class TrajectoriesTab(QStackedWidget):
    def __init__(self, session: Session, opener: Opening) -> None:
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
        self.addWidget(Split("trajectories across", ACROSS, (self.space, 670), (details, 360)))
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
