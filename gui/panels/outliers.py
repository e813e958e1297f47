"""The outlier plot, and the columns that are responsible."""

from gui.analyses import finding_outliers
from gui.follow import Follower
from gui.panels.plot_choice import PlotChoice
from gui.session import Session
from gui.views.contributions import Contributions
from gui.views.outlier_plot import OutlierPlot
from gui.widgets import button, label


class OutliersPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.select = button("", self._select_beyond, "link")
        self.notes = label(look="caption", wrap=True)
        forms = {OutlierPlot: "T² and Q", Contributions: "Causes"}
        super().__init__(
            session, "explore.outliers-form", "t-and-q causes", forms, (self.select,), (self.notes,)
        )
        Follower(self, session, self._update, lambda: finding_outliers(session).state)

    def _update(self) -> None:
        latest = finding_outliers(self._session).value
        beyond = int(latest[1].beyond.sum()) if latest else 0
        self.select.setText(f"Select the {beyond:,} beyond" if beyond else "None beyond")
        self.select.setVisible(latest is not None)
        self.select.setEnabled(beyond > 0 and not finding_outliers(self._session).pending)
        self.notes.setText(" ".join(latest[1].notes) if latest else "")
        self.notes.setVisible(bool(self.notes.text()))

    def _select_beyond(self) -> None:
        if latest := finding_outliers(self._session).value:
            self._session.select(latest[0].rows[latest[1].beyond])
