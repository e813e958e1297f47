"""The loadings in one of three forms, and the matrix that they come from."""

from PySide6.QtWidgets import QWidget

from engine.data.spectra import spectral_axis
from gui.analyses import loadings_verdict
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.panels.plot_choice import PlotChoice
from gui.plot.view import PlotView
from gui.session import Session
from gui.views.covariance import CovarianceView
from gui.views.loading_bars import LoadingBars
from gui.views.loading_curves import LoadingCurves
from gui.views.loading_map import LoadingMap
from gui.widgets import STRETCH, Segmented, as_tooltip, column, label, row

FORMS: dict[type[PlotView], str] = {
    LoadingBars: "Bars",
    LoadingCurves: "Curves",
    LoadingMap: "Heat map",
}


class LoadingsPanel(PlotChoice):
    def __init__(self, session: Session) -> None:
        self.verdict = label(look="caption", wrap=True)
        super().__init__(
            session, "explore.loadings-form", "bars curves heat-map", FORMS, below=(self.verdict,)
        )
        Follower(
            self, session, self._suit_the_data, lambda: session.linear and session.linear.columns
        )
        Follower(
            self,
            session,
            self._judge,
            lambda: (loadings_verdict(session), session.shown_components, session.linear),
        )

    def _suit_the_data(self) -> None:
        if result := self._session.linear:
            if spectral_axis(result.columns):
                self.show_form(LoadingCurves)
            else:
                self.show_form(LoadingMap if self.form.value is LoadingMap else LoadingBars)

    def _judge(self) -> None:
        stability = loadings_verdict(self._session)
        result = self._session.linear
        meaning = result.method.loadings_are if result else ""
        self.form.setToolTip(meaning)
        verdict = stability.verdict_on(self._session.shown_components) if stability else ""
        self.verdict.setText(verdict if self._session.principal else meaning)
        basis = ("By resampling; see the Stability tab.", *stability.notes) if stability else ()
        self.verdict.setToolTip(as_tooltip("\n".join(basis)))


class CovariancePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.view = CovarianceView(session)
        self.kind = Segmented({True: "Correlation", False: "Covariance"})
        self.kind.chosen.connect(lambda correlation: session.show(correlation=correlation))
        self.export = export_button(session, lambda: self.view)
        self.setLayout(column(row(self.kind, STRETCH, self.export), self.view, margin=8))
        Follower(self, session, lambda: self.kind.set_value(session.display.correlation))
