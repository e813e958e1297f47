"""A finished fit, as views and writers see it. Rows and components count from 0."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers, read_only
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import duration, percent
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.preprocessing import Preprocessed, chosen_steps
from engine.data.recipe import AFTER_FIT, Recipe
from engine.methods.method import Components, Method, TableFit
from engine.methods.metrics import METRICS
from engine.methods.registry import METHODS


@dataclass(frozen=True, eq=False)
class Result:
    """`scores` (n_fit, n_scored) may cover fewer components than `axes`; see `scores_for`.

    `weights` turn centred data into scores, and the unit `axes` turn scores back. Both are
    (n_columns, n_components), and equal for PCA. All three have the recipe's flips applied, while
    `preprocessed` and `components` are the fit before flips, which later results share. Arrays are
    read-only. Unless the data set `has_points`, `scores` hold the loadings, to be plotted.
    """

    dataset: Dataset
    recipe: Recipe
    prefix: str
    preprocessed: Preprocessed
    components: Components
    axes: Floats
    weights: Floats
    scores: Floats
    notes: tuple[str, ...]

    @property
    def rows(self) -> Ints:
        """(n_fit,) the data set's rows that were fitted, ascending."""
        return read_only(self.preprocessed.data.matrix.rows)

    @property
    def filled_rows(self) -> Ints:
        """The data set's rows in which a gap was filled, ascending."""
        return self.preprocessed.filled_rows

    @property
    def columns(self) -> tuple[str, ...]:
        return self.preprocessed.columns

    @property
    def variances(self) -> Floats:
        return read_only(self.components.variances)

    @property
    def total_variance(self) -> float:
        """Of all the fitted data, even when not every component was computed."""
        return self.components.total_variance

    @property
    def n_components(self) -> int:
        return len(self.components.variances)

    @property
    def complete(self) -> bool:
        return self.components.complete

    @property
    def nested(self) -> bool:
        """Whether a smaller K is the first part of a larger one. If not, each K is a new fit."""
        return self.components.principal is None and self.on_principal

    @property
    def on_principal(self) -> bool:
        """Whether it is, or is made from, principal components. Only then is there a `spectrum`."""
        return self.components.sizes is None

    @property
    def has_axes(self) -> bool:
        """False for a map, whose `axes` and `weights` have no components."""
        return bool(self.axes.size)

    @property
    def has_explained_variance(self) -> bool:
        return self.on_principal or self.components.explained_variance_ratio is not None

    @property
    def places_new_rows(self) -> bool:
        own = self.components
        if self.dataset.pairwise:
            return False
        return self.on_principal or own.placer is not None or own.weights is not None

    def lacks_samples(self, what: str) -> str:
        """Why `what` cannot be had from a matrix of pairs; empty for a table of samples."""
        kind = self.dataset.pairwise
        return f"{what} needs the samples' own values, and this is a {kind} matrix." if kind else ""

    def require_samples(self, what: str) -> None:
        if lack := self.lacks_samples(what):
            raise InputError(lack)

    @property
    def method(self) -> Method[TableFit]:
        return METHODS[self.recipe.method]

    @property
    def principal(self) -> Components:
        """The principal components behind any method, before flips."""
        return self.components.principal or self.components

    @property
    def converged(self) -> bool:
        return self.components.converged

    @property
    def most_components(self) -> int:
        """The largest K on offer."""
        return self.components.most

    @cached_property
    def spectrum(self) -> Floats:
        """The principal components' shares of the variance, which K is chosen from."""
        if not self.on_principal:
            return np.empty(0)
        return read_only(self.principal.variances / self.total_variance)

    @cached_property
    def explained_variance_ratio(self) -> Floats:
        """Each component's share. They add up to what the components rebuild together."""
        if not self.on_principal:
            return (
                np.empty(0)
                if self.components.explained_variance_ratio is None
                else self.components.explained_variance_ratio
            )
        if self.nested:
            return self.spectrum
        held = self.spectrum[: self.n_components].sum()
        return read_only(np.asarray(self.variances / self.variances.sum() * held))

    @cached_property
    def loadings(self) -> Floats:
        """(n_columns, n_components) axes times the root of their variance."""
        return read_only(self.axes * np.sqrt(self.variances))

    @cached_property
    def cluster_column(self) -> Column | None:
        """The clusters, if there are any, as a label for every row of the data set."""
        if (clusters := self.components.clusters) is None:
            return None
        codes = np.full(self.dataset.n_rows, -1, np.int32)
        codes[self.rows] = clusters
        names = tuple(str(each + 1) for each in range(clusters.max() + 1))
        return Column("Cluster", Role.LABEL, text=Categories(read_only(codes), names))

    @property
    def time_text(self) -> str:
        return f"Fitted in {duration(self.components.seconds)}"

    @property
    def metrics_text(self) -> str:
        """The numbers that judge the fit, in a sentence each."""
        pairs = self.components.metrics.items()
        return " ".join(f"{METRICS[name].caption}: {value:,.4g}." for name, value in pairs)

    def loadings_on(self, components: Sequence[int]) -> Floats:
        """(n_columns, len) a few of `loadings`, without working out the rest."""
        return self.axes[:, list(components)] * np.sqrt(self.variances[list(components)])

    def component_name(self, index: int) -> str:
        return f"{self.prefix}{index + 1}"

    def component_label(self, index: int) -> str:
        if not self.has_explained_variance:
            return self.component_name(index)
        return (
            f"{self.component_name(index)} ({percent(float(self.explained_variance_ratio[index]))})"
        )

    def k_for_variance(self, target: float) -> int | None:
        """The fewest components that hold this share; None if those computed do not."""
        return self.components.count_for(target)

    def k_for(self, recipe: Recipe) -> int:
        """The K that `recipe` asks for. Unless `nested`, that may exceed `n_components`."""
        return self.components.k_for(recipe)

    def shares_fit_with(self, recipe: Recipe) -> bool:
        """Whether `recipe` fits the same cells in the same way."""
        return fit_key(self.recipe) == fit_key(recipe)

    def serves(self, recipe: Recipe) -> bool:
        """Whether this result can be drawn for `recipe` with no further work."""
        return (
            recipe.roles == self.recipe.roles
            and recipe.flipped == self.recipe.flipped
            and self.shares_fit_with(recipe)
            and self.components.suffice_for(recipe)
            and min(recipe.at_least, self.n_components) <= self.scores.shape[1]
        )

    def scores_for(self, k: int, progress: Progress = SILENT) -> Floats:
        """(n_fit, k) scores, projected now if `scores` has fewer."""
        if min(k, self.n_components) <= self.scores.shape[1]:
            return self.scores[:, :k]
        return read_only(self.preprocessed.data.scores(self.weights[:, :k], progress))

    def transform(self, values: Numbers, k: int) -> Floats:
        """(n, k) scores of `values` (n, n_columns) in original units."""
        return read_only(self.place(self.preprocessed.transform(values), k))

    def place(self, centred: Floats, k: int) -> Floats:
        """Like `transform`, for rows that are already centred and scaled."""
        if placer := self.components.placer:
            return flipped_columns(placer.place(centred)[:, :k], self.recipe.flipped)
        return centred @ self.weights[:, :k]

    def inverse(self, scores: Floats, positions: slice | Ints | None = None) -> Floats:
        """(n, n_columns) values in original units, rebuilt from the first k `scores` (n, k).

        Only for a result that is `on_principal`. If they are fitted rows, `positions` index `rows`.
        """
        assert self.on_principal
        rebuilt = scores @ self.axes[:, : scores.shape[-1]].T
        return read_only(self.preprocessed.inverse_transform(rebuilt, positions))

    def measurements(self, positions: Ints) -> Floats:
        """(len, n_columns) values in original units, gaps filled; `positions` index `rows`."""
        matrix, positions = self.preprocessed.data.matrix, np.asarray(positions, np.intp)
        return read_only(
            matrix.undo(matrix.read(positions).astype(np.float64, copy=False), positions)
        )


def flipped_columns(columns: Floats, flipped: frozenset[int]) -> Floats:
    reverse = np.isin(np.arange(columns.shape[1]), list(flipped))
    return read_only(columns * np.where(reverse, -1.0, 1.0) if reverse.any() else columns)


@lru_cache(maxsize=32)
def fit_key(recipe: Recipe) -> Hashable:
    """Equal for two recipes if they fit the same cells of a data set in the same way.

    Every field counts unless it is marked `AFTER_FIT`, so a new setting cannot be forgotten.
    What is not read is left out: the options of other methods and of steps that are off, and
    whether a column is a label or ignored.
    """
    parts = {f.name: getattr(recipe, f.name) for f in fields(recipe) if f.metadata != AFTER_FIT}
    parts["steps"] = chosen_steps(recipe)
    if method := METHODS.get(recipe.method):
        parts["options"] = {o.name: recipe.options.get(o.name, o.default) for o in method.options}
        if not method.supervised:
            parts["roles"] = bytes(role == Role.MEASUREMENT for role in recipe.roles)
    return _hashable(parts)


def _hashable(value: object) -> Hashable:
    if isinstance(value, Mapping):
        return frozenset((name, _hashable(each)) for name, each in value.items())
    if isinstance(value, np.ndarray):
        return tuple(value.tolist())
    return value
