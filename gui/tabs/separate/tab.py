"""The ICA tab: a recording, its sources, and why they came apart."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QTabWidget

from engine.samples import sample
from gui.model.follow import Follower
from gui.model.session import Session
from gui.tabs.separate.diagnostics import MatricesPanel, ScatterPanel, ScoresPanel
from gui.tabs.separate.listening import ListeningPanel
from gui.tabs.separate.party import PartyPanel, party_of
from gui.tabs.shared.tab import Notice, Opening
from gui.widgets.controls import button
from gui.widgets.layout import ACROSS, Split, boxed, column
from gui.widgets.view_state import keep_control


class SeparateTab(QStackedWidget):
    def __init__(self, session: Session, opener: Opening) -> None:
        super().__init__()
        self._session = session
        self._party_name = ""
        self.back = button("Back to the recording", session.leave_trials, "primary")
        party = partial(opener.open_sample, sample("party"))
        others = (button("Open a recording…", opener.ask), button("Record…", opener.record))
        self.notice = Notice(self.back, button("Try the cocktail party", party, "primary"), *others)
        self.notice.tell(
            "This tab needs a recording",
            "Open sound from two or more microphones, or an EDF or BDF file. For the independent "
            "components of a table, choose ICA as the method in Explore.",
        )
        self.listening = ListeningPanel(session)
        self.party = PartyPanel(session)
        self.scatter = ScatterPanel(session)
        self.matrices = MatricesPanel(session)
        self.scores = ScoresPanel(session)
        self.details = QTabWidget()
        self.details.addTab(self.party, "Party")
        self.details.addTab(self.scatter, "Scatter")
        self.details.addTab(self.matrices, "Matrices")
        self.details.addTab(self.scores, "Scores")
        keep_control(session, "separate.page", self.details, "party scatter matrices scores")
        details = boxed(column(self.details, margin=1), "card")
        self.addWidget(self.notice)
        self.addWidget(Split("ica across", ACROSS, (self.listening, 680), (details, 350)))
        self.setContentsMargins(8, 4, 8, 8)
        Follower(self, session, self._update, lambda: session.dataset)
        session.opened.connect(self._start_afresh)
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Undoing a change to the party opens the same party, and keeps the page."""
        party, dataset = party_of(self._session), self._session.dataset
        before, self._party_name = self._party_name, dataset.name if party and dataset else ""
        self._update()
        if not (party and before == self._party_name):
            self.details.setCurrentWidget(self.party if party and party.room else self.scatter)

    def _update(self) -> None:
        dataset, has_party = self._session.dataset, party_of(self._session) is not None
        uncut = self._session.document and self._session.document.before_trials
        self.back.setVisible(bool(uncut and uncut[0].signal))
        self.details.setTabVisible(0, has_party)
        self.setCurrentIndex(1 if dataset and dataset.signal else 0)
