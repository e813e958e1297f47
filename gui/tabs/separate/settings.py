"""The sidebar's controls for separating a recording."""

from functools import partial

from engine.signals.separation import OPTIONS
from gui.model.session import Session
from gui.tabs.separate.state import channels_changed, separating, set_option, start_separating
from gui.tabs.shared.settings import Outcome
from gui.widgets.controls import button
from gui.widgets.layout import Panel, column
from gui.widgets.option_form import OptionForm


class SeparationSettings(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.separate = button("Separate", partial(start_separating, session), "primary")
        self.separate.setMinimumHeight(32)
        self.status = Outcome()
        self.form = OptionForm(OPTIONS, partial(set_option, session))
        self.setLayout(column(self.separate, self.status, 2, self.form))
        self.follow(
            self._update, lambda: (session.document, separating(session).state, session.theme)
        )

    def _update(self) -> None:
        latest, document = separating(self._session), self._session.document
        self.form.show_values(document.separation_options if document else {})
        again = channels_changed(self._session)
        self.separate.setEnabled(again or not (latest.pending or latest.ready))
        done = "Separate the new channels" if again else "Separated"
        self.separate.setText(
            "Separating…" if latest.pending else done if latest.ready else "Separate"
        )
        found = latest.ready[0] if latest.ready else None
        converged = not found or found.model.converged
        self.status.tell(found.status if found else "", converged, self._session.theme)
