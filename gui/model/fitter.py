"""Keeps the result in line with a document: reusing a fit, waiting for one, or starting one."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial

from engine.core.errors import Cancelled
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.methods.registry import METHODS
from engine.methods.result import Result
from gui.model.derive import explain
from gui.model.document import Document
from gui.model.jobs import Jobs

MAX_KEPT = 6
SLOW_S = 0.3
SLOT = "fit"


class RecentResults:
    """The last few slow fits of the open data, so that going back to one costs nothing."""

    def __init__(self) -> None:
        self._results: list[Result] = []

    def add(self, result: Result) -> None:
        if result.components.seconds >= SLOW_S:
            others = [each for each in self._results if each.components is not result.components]
            self._results = [result, *others][:MAX_KEPT]

    def fit_for(self, recipe: Recipe) -> Result | None:
        """One whose components are those that `recipe` asks for, though perhaps flipped."""
        for each in self._results:
            if each.shares_fit_with(recipe) and each.components.suffice_for(recipe):
                return each
        return None


def _leads_to(underway: Recipe, wanted: Recipe) -> bool:
    """Whether the fit under way is worth finishing: principal components serve any K."""
    names = {field.name for field in fields(Recipe)}
    names -= {"k", "variance_target"} if METHODS[wanted.method].on_principal else set()
    return all(getattr(underway, name) is getattr(wanted, name) for name in names)


class Fitter:
    """Serves one data set. Until it is `wanted`, it starts no fit.

    on_taken: a finished result replaced the one that is passed.
    on_ended: a fit finished; or it was cancelled, and the document on show is passed.
    on_change: there is a new draft, or a problem.
    """

    def __init__(
        self,
        jobs: Jobs,
        on_taken: Callable[[Result, Result | None], None],
        on_ended: Callable[[Document | None], None],
        on_change: Callable[[], None],
    ) -> None:
        self._jobs = jobs
        self._on_taken, self._on_ended, self._on_change = on_taken, on_ended, on_change
        self.start_afresh(wanted=False)

    def start_afresh(self, wanted: bool, result: Result | None = None) -> None:
        self._jobs.drop(SLOT)
        self.wanted = wanted or result is not None
        self.result = result
        self.problem = ""  # why there is no result
        self.recent = RecentResults()
        self._finished = result  # what drafts give way to if they are cancelled
        self._fitted: Document | None = None
        self._fitting: Document | None = None

    def follow(self, document: Document, at_least: int) -> None:
        """`at_least` components are to be drawn, whatever K is."""
        recipe = replace(document.recipe, at_least=at_least)
        underway = self._fitting if self._jobs.running(SLOT) else None
        serves = self.result and self.result.serves(recipe)
        reuse = self.result if serves else self.recent.fit_for(recipe) or self._finished
        if reuse and reuse.serves(recipe):
            self._jobs.drop(SLOT)
            self._take(reuse)
            self._fitted = document
        elif self.wanted and not (underway and _leads_to(underway.recipe, document.recipe)):
            self._fitting, self.problem = document, ""
            work = partial(reduce, document.dataset, recipe, reuse=reuse)
            self._jobs.start(SLOT, "Fitting", work, self._done, self._failed, self._show_draft)

    def _take(self, result: Result) -> None:
        before, self.problem = self.result, ""
        self.result = self._finished = result
        self.recent.add(result)
        if result is not before:
            self._on_taken(result, before)

    def _show_draft(self, draft: Result) -> None:
        self.result = draft
        self._on_change()

    def _done(self, result: Result) -> None:
        self._take(result)
        self._on_ended(None)

    def _failed(self, error: Exception) -> None:
        if isinstance(error, Cancelled) and self._fitted:
            self.result = self._finished
            self._on_ended(self._fitted)
        else:
            self.result = self._finished = self._fitted = None
            self.problem = explain(error)
            self._on_change()
