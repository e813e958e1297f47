"""The choice of a method and its options, as the sidebar and the Compare tab both offer it."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from engine.core.options import Option, Options, Value
from engine.data.labels import groupings
from engine.methods.method import GROUPS
from engine.methods.registry import METHODS
from gui.model.session import Session
from gui.widgets.controls import Picker, column
from gui.widgets.option_form import OptionForm


class MethodPicker(Picker):
    def __init__(self, on_pick: Callable[[str], None], characters: int = 6) -> None:
        super().__init__("Method", characters, lambda index: on_pick(list(METHODS)[index]))
        for index, method in enumerate(METHODS.values()):
            self.addItem(method.title)
            self.setItemData(index, method.summary, Qt.ItemDataRole.ToolTipRole)

    def show_method(self, name: str) -> None:
        self.setCurrentIndex(list(METHODS).index(name))


class MethodOptions(QWidget):
    """Holds the `form` of one method at a time."""

    def __init__(
        self, session: Session, on_change: Callable[[str, Value], None], in_sight: int = 2
    ) -> None:
        super().__init__()
        self._session, self._on_change, self._in_sight = session, on_change, in_sight
        self._declared: tuple[Option, ...] = ()
        self.form: OptionForm | None = None
        self._layout = column()
        self.setLayout(self._layout)

    def show_options(self, method: str, given: Options) -> None:
        declared = tuple(self._with_choices(each, given) for each in METHODS[method].options)
        if declared != self._declared:
            if self.form:
                self.form.hide()
                self.form.deleteLater()
            self._declared = declared
            self.form = OptionForm(declared, self._on_change, self._in_sight) if declared else None
            if self.form:
                self._layout.addWidget(self.form)
        self.setVisible(bool(declared))
        if self.form:
            self.form.show_values(given)

    def _with_choices(self, option: Option, given: Options) -> Option:
        dataset, recipe = self._session.dataset, self._session.recipe
        if option.name != GROUPS.name or not (dataset and recipe):
            return option
        names = [dataset.columns[each].name for each in groupings(dataset, recipe.roles)]
        names += [str(given[option.name])] if given.get(option.name) else []
        return replace(option, choices={name: name for name in names})
