"""The controls for choosing a method and fitting a table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from engine.core.options import Option, Options, Value
from engine.core.wording import number, percent
from engine.data.counts import TOP
from engine.data.dataset import Dataset, Role
from engine.data.labels import groupings
from engine.data.preprocessing import (
    MAX_MISSING,
    SCALE,
    Impute,
    Scaling,
    chosen_steps,
    offered_steps,
    step_options,
)
from engine.data.recipe import Recipe, Scale
from engine.data.steps import Step
from engine.methods.method import GROUPS
from engine.methods.metrics import METRICS
from engine.methods.registry import METHODS
from engine.methods.result import Result
from gui.model.session import Session
from gui.model.theme import Theme
from gui.widgets.controls import RIGHT, Picker, Segmented, button, label
from gui.widgets.layout import STRETCH, Panel, boxed, column, row
from gui.widgets.option_form import FormHolder, OptionForm


class MethodPicker(Picker):
    def __init__(self, on_pick: Callable[[str], None], characters: int = 6) -> None:
        super().__init__("Method", characters, lambda index: on_pick(list(METHODS)[index]))
        for index, method in enumerate(METHODS.values()):
            self.addItem(method.title)
            self.setItemData(index, method.summary, Qt.ItemDataRole.ToolTipRole)

    def show_method(self, name: str) -> None:
        self.setCurrentIndex(list(METHODS).index(name))


class MethodOptions(FormHolder):
    def __init__(
        self, session: Session, on_change: Callable[[str, Value], None], in_sight: int = 2
    ) -> None:
        super().__init__(session)
        self._on_change, self._in_sight = on_change, in_sight
        self._groupings = WeakKeyDictionary[Dataset, dict[tuple[Role, ...], list[int]]]()
        self.setLayout(self.form_layout)

    def show_options(self, method: str, given: Options) -> None:
        declared = tuple(self._with_choices(each, given) for each in METHODS[method].options)
        self.hold(declared, lambda: OptionForm(declared, self._on_change, self._in_sight), given)
        self.setVisible(bool(declared))

    def _with_choices(self, option: Option, given: Options) -> Option:
        dataset, recipe = self._session.dataset, self._session.recipe
        if option.name != GROUPS.name or not (dataset and recipe):
            return option
        known = self._groupings.setdefault(dataset, {})
        if recipe.roles not in known:  # it reads every label of every row
            known[recipe.roles] = groupings(dataset, recipe.roles)
        names = [dataset.columns[each].name for each in known[recipe.roles]]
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
        self.names.setText("\n".join(METRICS[name].title for name in figures))
        values = (
            percent(value / 100) if METRICS[name].is_percent else number(value, 4)
            for name, value in figures.items()
        )
        self.values.setText("\n".join(values))
        self.setVisible(bool(figures))


class StepControls(QWidget):
    """A control for each option of the preprocessing steps: `parts`, by the option's name.

    The steps that most tables do without are `folded` behind `fold`, beside the `heading`, and
    `chain` tells those that are on.
    """

    def __init__(self, session: Session, heading: str, with_impute: bool = True) -> None:
        super().__init__()
        self._session = session
        self.parts: dict[str, Any] = {}
        self._rare: list[Option] = []
        for step in offered_steps(with_impute):
            self._rare += () if step in (Scaling, Impute) else step.options
            for option in step.options:
                self.parts[option.name] = self._control(step, option)
        rare = [self.parts[each.name] for each in self._rare]
        self.folded = boxed(column(*rare))
        tip = "Normalise the rows, transform the values, or keep the most variable columns"
        self.fold = button("Steps…", self._unfold, "link", tip)
        title = label(heading, "heading")
        # No taller than the title, so that a plain table's sidebar loses no room.
        self.fold.setStyleSheet("min-height: 0; border: none; font-size: 12px")
        self.chain = label(look="note", wrap=True)
        usual = (part for part in self.parts.values() if part not in rare)
        self.setLayout(column(row(title, STRETCH, self.fold), self.chain, self.folded, *usual))
        self.folded.hide()
        self.chain.hide()

    def _unfold(self) -> None:
        self.folded.setVisible(self.folded.isHidden())
        self.fold.setText("Steps…" if self.folded.isHidden() else "Hide steps")
        if recipe := self._session.recipe:
            self.show_recipe(recipe)

    def show_recipe(self, recipe: Recipe) -> None:
        given = {each.name: each.default for each in step_options()} | dict(recipe.preprocessing)
        chosen = chosen_steps(recipe)
        told = [_told(each, chosen[each.name]) for each in self._rare if each.name in chosen]
        self.chain.setText(" → ".join(told))
        self.chain.setVisible(bool(told) and self.folded.isHidden())
        for name, part in self.parts.items():
            if isinstance(part, Segmented):
                part.set_value(given[name])
            else:
                part.show_values(given)

    def _control(self, step: type[Step], option: Option) -> Segmented | OptionForm:
        def change(name: str, value: Value) -> None:
            if recipe := self._session.recipe:
                changed = recipe.preprocessing_with({name: value})
                self._session.revise(
                    f"Change {step.title}",
                    f"step {step.__name__}",
                    isinstance(value, float),
                    recipe=changed,
                )

        if not (option.choices and option.name in step.tips):
            return OptionForm([option], change)
        choice = Segmented(option.choices, step.tips[option.name])
        choice.chosen.connect(lambda value: change(option.name, value))
        return choice


def _told(option: Option, value: Value) -> str:
    """'VST' for a choice, and 'Top 500' for a number."""
    captions: dict[Value, str] = dict((option.choices or {}).items())
    return captions.get(value) or f"{option.title.split()[0]} {value}"


def _may_have_gaps(result: Result) -> bool:
    """Whether the fit filled or left out anything. If not, the limit on gaps is of no use."""
    recipe = result.recipe
    n_columns = recipe.roles.count(Role.MEASUREMENT)
    n_columns = min(n_columns, int(recipe.steps.get(TOP.name) or n_columns))
    whole = (result.dataset.n_rows - len(recipe.excluded), n_columns)
    return bool(len(result.filled_rows)) or result.preprocessed.data.shape != whole


class FitSettings(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.steps = StepControls(session, "PREPARE")
        self.scale: Segmented = self.steps.parts[SCALE.name]
        self.max_gaps: OptionForm = self.steps.parts[MAX_MISSING.name]
        self.method = MethodPicker(session.set_method)
        self.summary = label(look="caption", wrap=True)
        self.status = Outcome()
        self.options = MethodOptions(session, self._set_option)
        self.metrics = Figures()
        parts = (self.method, self.summary, self.options, self.status, self.metrics)
        self.method_part = boxed(column(12, label("METHOD", "heading"), *parts))
        self.setLayout(column(self.steps, self.method_part))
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
        self.steps.show_recipe(recipe)
        self.method.show_method(recipe.method)
        self.summary.setText(f"{method.summary} {method.caution}")
        self.scale.buttons[Scale.NONE].setText("Centre only" if method.centres else "As they are")
        self.scale.buttons[Scale.STANDARD].setText(
            "Standardise" if method.centres else "Equal spread"
        )
        result = self._session.result
        limited = recipe.steps.get(MAX_MISSING.name) is not None
        if result or limited:
            self.max_gaps.setVisible(result is None or limited or _may_have_gaps(result))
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
                change,
                f"option {name}",
                merge=isinstance(value, float),
                options={**recipe.options, name: value},
            )
