"""The loadings in one of three forms, and the matrix that they come from."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.data.spectra import spectral_axis
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.plot.view import PlotView
from gui.session import Session
from gui.views.covariance import CovarianceView
from gui.views.loading_bars import LoadingBars
from gui.views.loading_curves import LoadingCurves
from gui.views.loading_map import LoadingMap
from gui.widgets import STRETCH, Segmented, column, row

FORMS: dict[type[PlotView], str] = {
    LoadingBars: "Bars",
    LoadingCurves: "Curves",
    LoadingMap: "Heat map",
}


class LoadingsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._views: dict[type[PlotView], PlotView] = {}
        self._stack = QStackedWidget()
        self.form = Segmented(FORMS)
        self.form.chosen.connect(self._show_form)
        self.form.setToolTip("Loadings are unit axes times the root of their eigenvalue")
        self.export = export_button(session, lambda: self.view)
        self.setLayout(column(row(self.form, STRETCH, self.export), self._stack, margin=8))
        Follower(
            self, session, self._suit_the_data, lambda: session.result and session.result.columns
        )

    @property
    def view(self) -> PlotView:
        return self._views[self.form.value]

    def _suit_the_data(self) -> None:
        if result := self._session.result:
            if spectral_axis(result.columns):
                self._show_form(LoadingCurves)
            else:
                self._show_form(LoadingMap if self.form.value is LoadingMap else LoadingBars)

    def _show_form(self, form: type[PlotView]) -> None:
        if form not in self._views:
            self._views[form] = form(self._session)
            self._stack.addWidget(self._views[form])
        self.form.set_value(form)
        self._stack.setCurrentWidget(self.view)


class CovariancePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.view = CovarianceView(session)
        self.kind = Segmented({True: "Correlation", False: "Covariance"})
        self.kind.chosen.connect(lambda correlation: session.show(correlation=correlation))
        self.export = export_button(session, lambda: self.view)
        self.setLayout(column(row(self.kind, STRETCH, self.export), self.view, margin=8))
        Follower(self, session, lambda: self.kind.set_value(session.display.correlation))
