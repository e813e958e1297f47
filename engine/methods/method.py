"""What a method gives to the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.data.matrix import Matrix
from engine.progress import Progress
from engine.recipe import Recipe

SHARE_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Components:
    """`axes` (n_columns, n_components) and their `variances`, largest first.

    `complete` is False if more could be computed. `scores` (n_rows, n_components) is set where
    they came for free.
    """

    axes: Floats
    variances: Floats
    total_variance: float
    complete: bool
    scores: Floats | None = None
    notes: tuple[str, ...] = ()

    def count_for(self, target: float) -> int | None:
        """The fewest components that hold `target` of the variance; None if more are needed."""
        shares = np.cumsum(self.variances) / self.total_variance
        if target >= 1 or shares[-1] < target - SHARE_ROUNDING:
            return len(shares) if self.complete else None
        return int(np.searchsorted(shares, target - SHARE_ROUNDING)) + 1

    def suffice_for(self, recipe: Recipe) -> bool:
        """Whether the recipe asks for nothing that is still uncomputed."""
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
    """

    prefix: str
    fit: Callable[[Centred, Recipe, Progress, Components | None], Components]
    wants_correlation: Callable[[Matrix], bool]
