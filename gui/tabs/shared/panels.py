"""What the panels around plots share: the choice of colour, and of one plot among several."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QToolButton

from engine.data.dataset import Role
from gui.model.colouring import ColourChoice
from gui.model.follow import Follower, on_show
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.stage import Stage
from gui.plots.view import PlotView
from gui.widgets.controls import Picker, Segmented, tool
from gui.widgets.layout import STRETCH, Panel, Part, row
from gui.widgets.view_state import keep_control

LABEL = Role.LABEL  # looked up once, as there may be 100,000 columns


class ColourPicker(Picker):
    def __init__(self, session: Session) -> None:
        super().__init__("Colour by", 9, self._pick)
        self._session = session
        self._choices: list[ColourChoice] = []
        Follower(self, session, self._list, self._inputs)
        Follower(self, session, self._update)

    def _inputs(self) -> object:
        session = self._session
        return session.dataset, session.recipe and session.recipe.roles, session.display.clusters

    def _list(self) -> None:
        session = self._session
        dataset, recipe, clusters = session.dataset, session.recipe, session.display.clusters
        if dataset and recipe:
            unlabelled = [role is not LABEL for role in recipe.roles]
            labels_first = sorted(range(len(unlabelled)), key=unlabelled.__getitem__)
            names: dict[ColourChoice, str] = {None: "None"}
            names |= {"clusters": clusters.name} if clusters else {}
            names |= {each: dataset.columns[each].name for each in labels_first}
            self._choices = list(names)
            self.set_items(list(names.values()))

    def _update(self) -> None:
        if colouring := self._session.colouring:
            chosen = self._session.display.colour_by
            shown = colouring.column if chosen == "auto" else chosen
            self.setCurrentIndex(self._choices.index(shown) if shown in self._choices else 0)

    def _pick(self, index: int) -> None:
        self._session.show(colour_by=self._choices[index], hidden=frozenset())


class PlotChoice(Panel):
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
        super().__init__(session)
        self._views: dict[type[PlotView], PlotView] = {}
        self._stack = QStackedWidget()
        self.form = Segmented(forms, on_choice=self.show_form)
        keep_control(session, view_id, self.form, form_ids)
        self.export = export_button(session, lambda: self.view)
        top = row(self.form, STRETCH, *extras, self.export)
        self.stack(top, (self._stack, 1), *below)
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


def reset_tool(view: Stage) -> QToolButton:
    return tool(view.session, "fit", "Reset the view (or double-click)", view.reset_view)


def spin_tool(view: Stage, tip: str = "Rotate by itself, in 3D") -> QToolButton:
    switch = tool(view.session, "spin", tip, lambda: view.set_spinning(switch.isChecked()))
    switch.setCheckable(True)
    return switch
