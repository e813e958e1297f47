"""The controls for choosing a method and fitting a table."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from engine.core.options import Option, Options, Value
from engine.core.wording import number, percent
from engine.data.dataset import Role
from engine.data.labels import groupings
from engine.data.recipe import MAX_GAPS, Missing, Scale
from engine.methods.method import GROUPS
from engine.methods.registry import METHODS
from engine.methods.result import Result
from gui.model.session import Session
from gui.model.theme import Theme
from gui.widgets.controls import RIGHT, Picker, Segmented, label
from gui.widgets.layout import Panel, boxed, column, row
from gui.widgets.option_form import OptionForm


class MethodPicker(Picker):
    def __init__(self, on_pick: Callable[[str], None], characters: int = 6) -> None:
        super().__init__("Method", characters, lambda index: on_pick(list(METHODS)[index]))
        for index, method in enumerate(METHODS.values()):
            self.addItem(method.title)
            self.setItemData(index, method.summary, Qt.ItemDataRole.ToolTipRole)

    def show_method(self, name: str) -> None:
        self.setCurrentIndex(list(METHODS).index(name))


class MethodOptions(Panel):
    """Holds the `form` of one method at a time."""

    def __init__(
        self, session: Session, on_change: Callable[[str, Value], None], in_sight: int = 2
    ) -> None:
        super().__init__(session)
        self._on_change, self._in_sight = on_change, in_sight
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


class Outcome(QLabel):
    """How a search ended, in the warning colour if it did not converge."""

    def __init__(self) -> None:
        super().__init__(wordWrap=True)
        self.setProperty("look", "note")

    def tell(self, text: str, converged: bool, theme: Theme) -> None:
        self.setText(text)
        self.setVisible(bool(text))
        self.setStyleSheet("" if converged else f"color: {theme.warning}; font-weight: 600")


class Figures(QWidget):
    """The numbers that judge a fit, one to a line."""

    def __init__(self) -> None:
        super().__init__()
        self.names = label(look="caption", minimumWidth=1)
        self.values = label(look="note", alignment=RIGHT)
        self.values.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(row(self.names, self.values))

    def tell(self, figures: Mapping[str, float]) -> None:
        self.names.setText("\n".join(name.removesuffix(" (%)") for name in figures))
        values = (
            percent(value / 100) if name.endswith(" (%)") else number(value, 4)
            for name, value in figures.items()
        )
        self.values.setText("\n".join(values))
        self.setVisible(bool(figures))


def scale_choice(session: Session) -> Segmented:
    choice = Segmented(
        {Scale.STANDARD: "Standardise", Scale.NONE: "Centre only"},
        (
            "Every column counts the same: PCA of the correlations",
            "Columns keep their units: PCA of the covariances",
        ),
    )
    choice.chosen.connect(lambda scale: session.edit("Change Scaling", scale=Scale(scale)))
    return choice


def _may_have_gaps(result: Result) -> bool:
    """Whether the fit filled or left out anything. If not, the limit on gaps is of no use."""
    recipe = result.recipe
    whole = (result.dataset.n_rows - len(recipe.excluded), recipe.roles.count(Role.MEASUREMENT))
    return bool(len(result.filled_rows)) or result.preprocessed.data.shape != whole


class FitSettings(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.scale = scale_choice(session)
        self.gaps = Segmented(
            {Missing.FILL: "Fill gaps", Missing.DROP: "Drop rows"},
            (
                "Impute missing cells from the rest of their row",
                "Leave out every row that has a missing cell",
            ),
        )
        self.gaps.chosen.connect(
            lambda gaps: session.edit("Change Gap Handling", gaps=Missing(gaps))
        )
        self.max_gaps = OptionForm(
            [MAX_GAPS], lambda _, most: session.edit("Change Gap Limit", max_gaps=most)
        )
        self.method = MethodPicker(session.set_method)
        self.summary = label(look="caption", wrap=True)
        self.status = Outcome()
        self.options = MethodOptions(session, self._set_option)
        self.metrics = Figures()
        parts = (self.method, self.summary, self.options, self.status, self.metrics)
        self.method_part = boxed(column(12, label("METHOD", "heading"), *parts))
        layout = column(
            label("PREPARE", "heading"),
            self.scale,
            self.gaps,
            self.max_gaps,
            self.method_part,
        )
        self.setLayout(layout)
        self.max_gaps.hide()
        self.follow(
            self._update,
            lambda: (
                session.recipe,
                session.result and not session.result.components.draft and session.result,
                session.theme,
            ),
        )

    def _update(self) -> None:
        if not (recipe := self._session.recipe):
            return
        method = METHODS[recipe.method]
        self.scale.set_value(recipe.scale)
        self.gaps.set_value(recipe.gaps)
        self.method.show_method(recipe.method)
        self.summary.setText(f"{method.summary} {method.caution}")
        self.scale.buttons[Scale.NONE].setText("Centre only" if method.centres else "As they are")
        self.scale.buttons[Scale.STANDARD].setText(
            "Standardise" if method.centres else "Equal spread"
        )
        result = self._session.result
        self.max_gaps.show_values({MAX_GAPS.name: recipe.max_gaps})
        if result or recipe.max_gaps is not None:
            self.max_gaps.setVisible(
                result is None or recipe.max_gaps is not None or _may_have_gaps(result)
            )
        own = result if result and result.recipe.method == recipe.method else None
        converged = not own or own.converged
        said = "" if converged else "The fit did not converge."
        self.status.tell(said, converged, self._session.theme)
        self.metrics.tell(own.components.metrics if own else {})
        self.options.show_options(recipe.method, recipe.options)

    def _set_option(self, name: str, value: Value) -> None:
        if recipe := self._session.recipe:
            change = f"Change {name.replace('_', ' ').title()}"
            self._session.edit(
                change, merge=isinstance(value, float), options={**recipe.options, name: value}
            )
