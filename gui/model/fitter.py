"""Which fit a document shows: one that there is already, or one asked of the scheduler."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from engine.data.recipe import Recipe
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.tasks.reduce import Reduce
from gui.model.document import Document
from gui.model.scheduler import Scheduler

MAX_KEPT = 6
SLOW_S = 0.3


class Fitter:
    """Serves one data set. Until it is `wanted`, it asks for no fit.

    on_taken: a finished result replaced the one that is passed.
    on_ended: a fit finished; or it was cancelled, and the document on show is passed.
    on_failed: there is no result.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        on_taken: Callable[[Result, Result | None], None],
        on_ended: Callable[[Document | None], None],
        on_failed: Callable[[], None],
    ) -> None:
        self._scheduler = scheduler
        self._on_taken, self._on_ended, self._on_failed = on_taken, on_ended, on_failed
        self.start_afresh(wanted=False)

    def start_afresh(self, wanted: bool, result: Result | None = None) -> None:
        self._scheduler.adopt(Reduce.slot, None, result)
        self.wanted = wanted or result is not None
        self._recent: list[Result] = []
        self._finished = result  # what drafts give way to if they are cancelled
        self._fitted: Document | None = None

    def remember(self, result: Result) -> None:
        """The last few slow fits are kept, so that going back to one costs nothing."""
        if result.components.seconds >= SLOW_S:
            others = [each for each in self._recent if each.components is not result.components]
            self._recent = [result, *others][:MAX_KEPT]

    def recent(self, recipe: Recipe) -> Result | None:
        """One whose components are those that `recipe` asks for, though perhaps flipped."""
        for each in self._recent:
            if each.shares_fit_with(recipe) and each.components.suffice_for(recipe):
                return each
        return None

    def follow(self, document: Document, at_least: int) -> None:
        """`at_least` components are to be drawn, whatever K is."""
        recipe = replace(document.recipe, at_least=at_least)
        shown = self._scheduler.latest(Reduce.slot)
        reuse = shown if shown and shown.serves(recipe) else self.recent(recipe) or self._finished
        if reuse and reuse.serves(recipe):
            self._scheduler.adopt(Reduce.slot, None, reuse)
            self._take(reuse, shown)
            self._fitted = document
        elif self.wanted:
            work = partial(Reduce(document.dataset, recipe).run, earlier=reuse)
            self._scheduler.derive(Reduce.slot, _key(document), work, Reduce.doing, then=self._end)

    def _take(self, result: Result, shown: Result | None) -> None:
        self._finished = result
        self.remember(result)
        if result is not shown:
            self._on_taken(result, shown)

    def _end(self, shown: Result | None) -> None:
        fit = self._scheduler[Reduce.slot]
        if fit.value:
            self._take(fit.value, shown)
            self._on_ended(None)
        elif fit.cancelled and self._fitted:
            self._scheduler.adopt(Reduce.slot, None, self._finished)
            self._on_ended(self._fitted)
        else:
            self._finished = self._fitted = None
            self._on_failed()


def _key(document: Document) -> object:
    """A fit of principal components is worth finishing for any K."""
    recipe = document.recipe
    if METHODS[recipe.method].on_principal:
        recipe = replace(recipe, k=None, variance_target=None)
    return Reduce(document.dataset, recipe).key
