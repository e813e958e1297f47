"""The sidebar's two sets of controls: for fitting a table, and for separating a recording."""

from functools import partial

from PySide6.QtWidgets import QLabel, QWidget

from engine.audio.separation import OPTIONS
from engine.methods.table import METHODS
from engine.options import Value
from engine.recipe import Gaps, Scale
from gui.follow import Follower
from gui.panels.option_form import OptionForm
from gui.separating import separating, set_option, start_separating
from gui.session import Session
from gui.theme import Theme
from gui.widgets import Picker, Segmented, button, column, label


class Outcome(QLabel):
    """How a search ended, in the warning colour if it did not converge."""

    def __init__(self) -> None:
        super().__init__(wordWrap=True)
        self.setProperty("look", "note")

    def tell(self, text: str, converged: bool, theme: Theme) -> None:
        self.setText(text)
        self.setVisible(bool(text))
        self.setStyleSheet("" if converged else f"color: {theme.warning}; font-weight: 600")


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


class FitSettings(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.scale = scale_choice(session)
        self.gaps = Segmented(
            {Gaps.FILL: "Fill gaps", Gaps.DROP: "Drop rows"},
            (
                "Estimate missing cells by iterative PCA",
                "Leave out every row that has a missing cell",
            ),
        )
        self.gaps.chosen.connect(lambda gaps: session.edit("Change Gap Handling", gaps=Gaps(gaps)))
        self.method = Picker("Method", 6, self._pick_method)
        self.method.set_items([method.title for method in METHODS.values()])
        self.summary = label(look="caption", wrap=True)
        self.status = Outcome()
        self.forms: dict[str, OptionForm] = {}
        self._layout = column(
            label("PREPARE", "heading"),
            self.scale,
            self.gaps,
            14,
            label("METHOD", "heading"),
            self.method,
            self.summary,
            self.status,
        )
        self.setLayout(self._layout)
        Follower(
            self, session, self._update, lambda: (session.recipe, session.result, session.theme)
        )

    def _update(self) -> None:
        if not (recipe := self._session.recipe):
            return
        method = METHODS[recipe.method]
        self.scale.set_value(recipe.scale)
        self.gaps.set_value(recipe.gaps)
        self.method.setCurrentIndex(list(METHODS).index(recipe.method))
        self.summary.setText(method.summary)
        converged = not self._session.result or self._session.result.converged
        self.status.tell(
            "" if converged else "The fit did not converge.", converged, self._session.theme
        )
        if method.options and recipe.method not in self.forms:
            self.forms[recipe.method] = OptionForm(method.options, self._set_option)
            self._layout.addWidget(self.forms[recipe.method])
        for name, form in self.forms.items():
            form.setVisible(name == recipe.method)
            form.show_values(recipe.options if name == recipe.method else {})

    def _pick_method(self, index: int) -> None:
        self._session.set_method(list(METHODS)[index])

    def _set_option(self, name: str, value: Value) -> None:
        if recipe := self._session.recipe:
            self._session.edit("Change Option", options={**recipe.options, name: value})


class SeparationSettings(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.separate = button("Separate", partial(start_separating, session), "primary")
        self.separate.setMinimumHeight(32)
        self.status = Outcome()
        self.form = OptionForm(OPTIONS, partial(set_option, session))
        self.setLayout(column(self.separate, self.status, 2, self.form))
        Follower(
            self,
            session,
            self._update,
            lambda: (session.document, separating(session).state, session.theme),
        )

    def _update(self) -> None:
        latest, document = separating(self._session), self._session.document
        self.form.show_values(document.separation_options if document else {})
        self.separate.setEnabled(not (latest.pending or latest.ready))
        self.separate.setText(
            "Separating…" if latest.pending else "Separated" if latest.ready else "Separate"
        )
        found = latest.ready[0] if latest.ready else None
        converged = not found or found.model.converged
        self.status.tell(found.status if found else "", converged, self._session.theme)
