"""One of several plots, each built when it is first asked for."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.model.follow import on_show
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.view import PlotView
from gui.widgets.controls import STRETCH, Part, Segmented, column, row
from gui.widgets.view_state import keep_control


class PlotChoice(QWidget):
    """`extras` go between the switch and the export button, and `below` under the plot."""

    turned = Signal()

    def __init__(
        self,
        session: Session,
        view_id: str,
        form_ids: str,
        forms: Mapping[type[PlotView], str],
        extras: tuple[Part, ...] = (),
        below: tuple[Part, ...] = (),
    ) -> None:
        super().__init__()
        self._session = session
        self._views: dict[type[PlotView], PlotView] = {}
        self._stack = QStackedWidget()
        self.form = Segmented(forms)
        self.form.chosen.connect(self.show_form)
        keep_control(session, view_id, self.form, form_ids)
        self.export = export_button(session, lambda: self.view)
        top = row(self.form, STRETCH, *extras, self.export)
        layout = column(top, self._stack, *below, margin=8)
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)
        on_show(self, self._show_chosen)

    @property
    def view(self) -> PlotView:
        form = self.form.value
        if form not in self._views:
            self._views[form] = form(self._session)
            self._stack.addWidget(self._views[form])
        return self._views[form]

    def show_form(self, form: type[PlotView]) -> None:
        self.form.set_value(form)
        self._show_chosen()
        self.turned.emit()

    def _show_chosen(self) -> None:
        self._stack.setCurrentWidget(self.view)
