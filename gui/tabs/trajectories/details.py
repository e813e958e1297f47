"""Beside the trajectories: time courses, how trials are cut and binned, and the dimension."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QScrollArea

from engine.core.options import Option
from engine.core.wording import count
from engine.trials.conversion import trial_options
from engine.trials.latents import OPTIONS
from gui.model.descriptions import trials_holding
from gui.model.follow import Follower, Same
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.whiskers import Whiskers, WhiskersView
from gui.tabs.shared.settings import Outcome, StepControls
from gui.tabs.trajectories.state import (
    bin_again,
    cross_validating,
    describe_trial,
    fitting_latents,
    inspected_trial,
    select_trials,
    selected_trials,
    set_latent_option,
)
from gui.tabs.trajectories.time_plots import LatentTimes, TrialRaster
from gui.widgets.controls import ElidedLabel, button, label, tool
from gui.widgets.layout import STRETCH, Panel, boxed, column, row
from gui.widgets.option_form import OptionForm


class DimensionPlot(WhiskersView):
    """How well each number of latents predicts trials that were held out."""

    title = "Cross-validation"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: cross_validating(session).ready)

    def _gather(self) -> None:
        if not (found := cross_validating(self.session).ready):
            self.set_whiskers(None)
            return
        colours = [self.theme.accent if k == found.best else self.theme.muted for k in found.ks]
        values = np.asarray(found.scores) + np.outer([-1, 0, 1], found.errors)
        caption = "Against the number of latents, with standard errors."
        names = [str(k) for k in found.ks]
        self.set_whiskers(
            Whiskers(names, colours, values, found.score_name, caption, from_zero=False)
        )


class TimePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.latents, self.raster = LatentTimes(session), TrialRaster(session)
        self.name = ElidedLabel("strong")
        self.previous = tool(session, "previous", "Previous trial", partial(self._step, -1))
        self.next = tool(session, "next", "Next trial", partial(self._step, 1))
        self.exclude = button("Exclude", self._toggle_excluded, "link")
        self.caption = label(look="caption")
        first = row(4, self.caption, STRETCH, export_button(session, lambda: self.latents))
        trial = (self.previous, self.next, (self.name, 1), self.exclude)
        second = row(*trial, export_button(session, lambda: self.raster), spacing=2)
        self.stack(first, (self.latents, 3), second, (self.raster, 2), spacing=2)
        self.follow(
            self._update,
            lambda: (session.document, Same(session.selected), fitting_latents(session).ready),
        )

    def _is_excluded(self) -> bool:
        document = self._session.document
        if not (document and document.dataset.trials):
            return False
        excluded = trials_holding(document.dataset, document.recipe.excluded)
        return inspected_trial(self._session) in excluded

    def _update(self) -> None:
        if (dataset := self._session.dataset) and dataset.trials:
            excluded = self._is_excluded()
            name = describe_trial(dataset, inspected_trial(self._session))
            self.name.setText(name + " (excluded)" * excluded)
            self.exclude.setText("Restore" if excluded else "Exclude")
            on_top = len(selected_trials(self._session)) > 0 and not excluded
            self.caption.setText("Condition means" + ", and the selected trial" * on_top)

    def _step(self, offset: int) -> None:
        if (dataset := self._session.dataset) and dataset.trials:
            trial = (inspected_trial(self._session) + offset) % len(dataset.trials)
            select_trials(self._session, np.array([trial]))

    def _toggle_excluded(self) -> None:
        session, restoring = self._session, self._is_excluded()
        trial = np.array([inspected_trial(session)])
        select_trials(session, trial)
        if restoring and session.recipe:
            session.edit(
                "Restore Rows", excluded=np.setdiff1d(session.recipe.excluded, session.selected)
            )
        else:
            session.exclude_selected()
            select_trials(session, trial)  # or a second click would exclude another trial


class BinningPanel(QScrollArea):
    """The options come from the file, so the form is made anew whenever they differ."""

    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        self._session = session
        self.form: OptionForm | None = None
        self._options: Sequence[Option] = ()
        Follower(
            self, session, self._rebuild, lambda: (session.dataset, session.jobs.running("load"))
        )

    def _rebuild(self) -> None:
        session, dataset = self._session, self._session.dataset
        if not (dataset and dataset.trials) or session.jobs.running("load"):
            return
        options = trial_options(dataset)
        if self.form and options == self._options:  # the box in use keeps the keyboard
            self.form.show_values(dataset.trials.options)
            return
        self._options = options
        self.form = OptionForm(
            options, lambda name, value: bin_again(session, **{name: value}), len(options)
        )
        self.form.show_values(dataset.trials.options)
        words = label(
            "Check these against your experiment. Hover on one to see what it does.",
            "caption",
            wrap=True,
        )
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(boxed(column(self.form, words, STRETCH, margin=14, spacing=10), "scrolled"))


class DimensionPanel(Panel):
    """Cross-validation is slow, so it runs only while this page is in sight."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = DimensionPlot(session)
        self.adopt = button("", self._adopt)
        self.words = label(look="caption", wrap=True)
        top = row(self.adopt, STRETCH, export_button(session, lambda: self.view))
        self.stack(top, (self.view, 1), self.words)
        self.follow(self._update, lambda: cross_validating(session).state)

    def _update(self) -> None:
        latest = cross_validating(self._session)
        found = latest.ready
        waiting = "Cross-validating…" if latest.pending else "No answer"
        self.adopt.setText(f"Use {count(int(found.best), 'latent')}" if found else waiting)
        self.adopt.setEnabled(found is not None)
        self.words.setText(" ".join(found.notes) if found else latest.problem)

    def _adopt(self) -> None:
        if found := cross_validating(self._session).ready:
            set_latent_option(self._session, "k", int(found.best))


class LatentSettings(Panel):
    """The sidebar's controls for trajectories."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.steps = StepControls(session, "LATENTS", with_impute=False)
        self.form = OptionForm(OPTIONS, partial(set_latent_option, session))
        self.status = Outcome()
        self.setLayout(column(self.steps, self.form, self.status))
        self.follow(
            self._update, lambda: (session.document, fitting_latents(session).state, session.theme)
        )

    def _update(self) -> None:
        if document := self._session.document:
            found = fitting_latents(self._session).ready
            self.steps.show_recipe(document.recipe)
            self.form.show_values(document.latent_options)
            self.status.tell(
                found.status if found else "", not found or found.converged, self._session.theme
            )
