"""The last few slow fits of the open data, so that going back to one costs nothing."""

from engine.recipe import Recipe
from engine.result import Result

MOST_KEPT = 6
SLOW_S = 0.3


class RecentResults:
    def __init__(self) -> None:
        self._results: list[Result] = []

    def add(self, result: Result) -> None:
        if result.components.seconds >= SLOW_S:
            others = [each for each in self._results if each.components is not result.components]
            self._results = [result, *others][:MOST_KEPT]

    def fit_for(self, recipe: Recipe) -> Result | None:
        """One whose components are those that `recipe` asks for, though perhaps flipped."""
        for each in self._results:
            if each.shares_fit_with(recipe) and each.components.suffice_for(recipe):
                return each
        return None
