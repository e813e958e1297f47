"""What a method gives to the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.data.matrix import Matrix
from engine.ica.fit import MOST_SOURCES
from engine.options import Option
from engine.progress import Progress
from engine.recipe import DEFAULT_VARIANCE_TARGET, Recipe

SHARE_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Components:
    """`axes` (n_columns, n_components) and their `variances`, largest first.

    `complete` is False if more could be computed. `scores` (n_rows, n_components) is set where
    they came for free. Components that do not nest are made from the first K `principal` ones.
    Their axes are oblique, so that scores come from `weights` (n_columns, n_components) instead.
    """

    axes: Floats
    variances: Floats
    total_variance: float
    complete: bool
    scores: Floats | None = None
    notes: tuple[str, ...] = ()
    weights: Floats | None = None
    principal: "Components | None" = None
    converged: bool = True

    @property
    def projection(self) -> Floats:
        """(n_columns, n_components) what the centred data are multiplied by to give scores."""
        return self.axes if self.weights is None else self.weights

    @property
    def most(self) -> int:
        """The largest K that needs no further principal components."""
        if self.principal is None:
            return len(self.variances)
        return min(self.principal.most, MOST_SOURCES)

    def k_for(self, recipe: Recipe) -> int:
        target = recipe.variance_target or DEFAULT_VARIANCE_TARGET
        return min(recipe.k or self.count_for(target) or self.most, self.most)

    def count_for(self, target: float) -> int | None:
        """The fewest components that hold `target` of the variance; None if more are needed."""
        if self.principal is not None:
            return self.principal.count_for(target)
        shares = np.cumsum(self.variances) / self.total_variance
        if target >= 1 or shares[-1] < target - SHARE_ROUNDING:
            return len(shares) if self.complete else None
        return int(np.searchsorted(shares, target - SHARE_ROUNDING)) + 1

    def suffice_for(self, recipe: Recipe) -> bool:
        """Whether the recipe asks for nothing that is still uncomputed."""
        if self.principal is not None:
            return self.principal.suffice_for(recipe) and self.k_for(recipe) == len(self.variances)
        if self.complete:
            return True
        if max(recipe.k or 0, recipe.at_least) > len(self.variances):
            return False
        target = recipe.variance_target
        return recipe.k is not None or target is None or self.count_for(target) is not None


@dataclass(frozen=True)
class Method:
    """`fit(data, recipe, progress, earlier)` is given its own earlier components when they fell
    short of the recipe. `wants_correlation` asks for that matrix from the first pass over the data.
    `summary` is one sentence for the window, and `described` states the method's own conventions
    in a methods paragraph.
    """

    prefix: str
    fit: Callable[[Centred, Recipe, Progress, Components | None], Components]
    wants_correlation: Callable[[Matrix], bool]
    title: str
    summary: str
    options: tuple[Option, ...] = ()
    described: str = ""
