"""What a method gives to the pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.options import Option
from engine.core.progress import Progress
from engine.data.centred import Centred
from engine.data.matrix import Matrix
from engine.data.recipe import DEFAULT_VARIANCE_TARGET, Recipe
from engine.ica.fit import MAX_SOURCES

SHARE_ROUNDING = 1e-12


@dataclass(frozen=True)
class Sizes:
    """The values of K that a method offers for the data at hand, and the one that it starts at."""

    least: int
    usual: int
    most: int

    def k_for(self, recipe: Recipe) -> int:
        return min(max(recipe.k or self.usual, self.least), self.most)


class Placer(Protocol):
    def place(self, centred: Floats) -> Floats:
        """(n, k) scores of new rows (n, n_columns), centred and scaled as the fitted ones."""


@dataclass(frozen=True, eq=False)
class UnitGrid:
    """Units on a map. `distances` (height, width) are from each to those around it, in the data.

    `homes` (n_rows,) is each row's best unit, counted in C order.
    """

    distances: Floats
    homes: Ints


@dataclass(frozen=True, eq=False)
class Components:
    """`axes` (n_columns, n_components) and their `variances`, largest first.

    `complete` is False if more could be computed. `scores` (n_rows, n_components) is set where
    they came for free. Components that do not nest are made from the first K `principal` ones.
    Their axes are oblique, so that scores come from `weights` (n_columns, n_components) instead.

    A method that stands apart from the principal components builds these with `standalone`.
    explained_variance_ratio: each component's share of the method's `share_of`, if it has one.
    metrics: numbers that judge the fit, by their ids in `METRICS`.
    per_column: further (n_columns,) results, by their ids in `PER_COLUMN_TITLES`.
    clusters: (n_rows,) from 0, largest first.
    placer: gives scores to new rows, where `weights` cannot.
    draft: a layout that is still moving.
    seconds: how long the preparation and the fit took.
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
    iterations: int | None = None
    sizes: Sizes | None = None
    explained_variance_ratio: Floats | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    per_column: Mapping[str, Floats] = field(default_factory=dict)
    clusters: Ints | None = None
    placer: Placer | None = None
    grid: UnitGrid | None = None
    draft: bool = False
    seconds: float = 0.0

    @property
    def projection(self) -> Floats:
        """(n_columns, n_components) what the centred data are multiplied by to give scores."""
        return self.axes if self.weights is None else self.weights

    @property
    def most(self) -> int:
        """The largest K that needs no further principal components."""
        if self.sizes:
            return self.sizes.most
        if self.principal is None:
            return len(self.variances)
        return min(self.principal.most, MAX_SOURCES)

    def k_for(self, recipe: Recipe) -> int:
        if self.sizes:
            return self.sizes.k_for(recipe)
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
        if self.sizes:
            return self.k_for(recipe) == len(self.variances) and not self.draft
        if self.principal is not None:
            return self.principal.suffice_for(recipe) and self.k_for(recipe) == len(self.variances)
        if self.complete:
            return True
        if max(recipe.k or 0, recipe.at_least) > len(self.variances):
            return False
        target = recipe.variance_target
        return recipe.k is not None or target is None or self.count_for(target) is not None


def standalone(
    data: Centred,
    sizes: Sizes,
    *,
    scores: Floats | None = None,
    loadings: Floats | None = None,
    **details: Any,
) -> Components:
    """Exactly K components, for which any other K is a new fit. `details` are further fields.

    A linear method gives `loadings` (n_columns, k), and either `weights` or `scores`. A map has
    only `scores` (n_rows, k). Passed to `progress` as a preview, with `draft`, it is drawn live.
    """
    if loadings is None:
        assert scores is not None
        axes, variances = np.empty((data.shape[1], 0)), scores.var(axis=0, ddof=1, dtype=np.float64)
    else:
        variances = np.sum(loadings**2, axis=0)
        axes = loadings / np.sqrt(np.where(variances > 0, variances, 1))
    if scores is not None:
        scores = scores.astype(np.float64)
    return Components(axes, variances, data.total_variance, True, scores, sizes=sizes, **details)


Fit = TypeVar("Fit", covariant=True)
TableFit = Callable[[Centred, Recipe, Progress, Components | None], Components]
"""It is given its own earlier components when they fell short of the recipe."""


@dataclass(frozen=True)
class Method(Generic[Fit]):
    """A method for tables, whose `fit` is a `TableFit`, or for trials, whose `fit` is a `Solver`.

    `wants_correlation` asks for that matrix from the first pass over the data.

    summary, caution: a sentence each on when to use it, and on what not to read into it.
    described: its own conventions, for a methods paragraph.
    loadings_are, share_of: what its loadings and its shares mean.
    supervised: it is given `data.groups`, from the label that its option `GROUPS` names.
    centres: False if it fits `data.matrix / data.scale`, with the means left in.
    on_principal: its K counts principal components; False if it builds on `standalone`.
    """

    prefix: str
    fit: Fit
    wants_correlation: Callable[[Matrix], bool]
    title: str
    summary: str = ""
    options: tuple[Option, ...] = ()
    described: str = ""
    caution: str = ""
    loadings_are: str = "Unit axes times the root of their variance."
    share_of: str = "the variance"
    supervised: bool = False
    centres: bool = True
    on_principal: bool = True


GROUPS = Option(
    "groups",
    "Groups",
    "The label column that holds the groups. Default: the likeliest one.",
    free_text=True,
)
