"""The leading axes of perturbed copies of the data, and the space that they are found in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.threads import spans
from engine.data.mapped import take
from engine.data.recipe import Scale
from engine.methods.result import Result

CONSTANT_VARIANCE = 1e-13  # a standardised column that keeps less than this has become constant
SQUARABLE_SHARE = 1e-6  # eigenvalues below this share of the first lose small angles if squared
MAX_AXIS_CELLS = 1_500_000  # in one refit, so that the loadings of enough refits can be kept

Eigenpairs = tuple[Floats, Floats]  # variances (n_axes,), descending, and axes (width, n_axes)
Refit = Callable[[np.random.Generator], Eigenpairs]

LOADING_CELLS = 30_000_000
COLUMNS_AT_ONCE = 4096
LEVELS = (0.025, 0.975)
NORMAL_95 = 1.96
LOST_SHARE = 1e-8  # an axis that keeps less of its variance than this no longer exists


@dataclass(frozen=True, eq=False)
class Space:
    """Where `n_axes` axes are refitted: among the columns, or among the first `n_scores` scores."""

    result: Result
    n_axes: int
    n_scores: int | None = None

    @property
    def n_rows(self) -> int:
        return len(self.result.rows)

    @property
    def width(self) -> int:
        return self.n_scores or len(self.result.columns)

    @property
    def standardises(self) -> bool:
        return self.n_scores is None and self.result.recipe.scale == Scale.STANDARD

    @property
    def truncated(self) -> bool:
        """Whether some of the variance lies outside this space."""
        whole = self.result.complete and self.n_scores == self.result.n_components
        return self.n_scores is not None and not whole

    @property
    def max_width(self) -> int:
        return MAX_AXIS_CELLS // self.n_axes

    @property
    def graded(self) -> bool:
        return is_graded(self.result.variances[: self.n_axes])

    @property
    def cells_per_row(self) -> int:
        """What `read` has to touch."""
        return self.width if self._has_scores else len(self.result.columns)

    @cached_property
    def axes(self) -> Floats:
        """(width, n_axes) the original axes."""
        if self.n_scores is None:
            return np.ascontiguousarray(self.result.axes[:, : self.n_axes])
        return np.eye(self.n_scores, self.n_axes)

    def covariance(self) -> Floats:
        """(width, width) of all the rows."""
        if self.n_scores is None:
            return self.result.loadings @ self.result.loadings.T
        return np.diag(self.result.variances[: self.n_scores])

    def eigenvalue_slack(self) -> Floats:
        """(2, n_axes) how far intervals must reach, in logarithms, for what resampling misses."""
        return np.zeros((2, self.n_axes))

    def read(self, positions: Ints) -> Floats:
        """(len, width) centred rows."""
        if self._has_scores:
            return take(self.result.scores, positions, np.arange(self.width))
        block = self.result.preprocessed.data.read(positions)
        return block if self.n_scores is None else block @ self.result.axes[:, : self.n_scores]

    def fit_factor(self, factor: Floats) -> Eigenpairs:
        """The eigenpairs of `factor.T @ factor`. The factor (any, width) may be overwritten."""
        if len(factor) >= self.width and not self.graded:
            return self.fit_covariance(factor.T @ factor)
        if self.standardises:
            factor *= inverse_deviations(np.einsum("ij,ij->j", factor, factor))
        return factor_eigenpairs(factor, self.n_axes, self.graded)

    def fit_covariance(self, covariance: Floats) -> Eigenpairs:
        if self.standardises:
            inverse = inverse_deviations(covariance.diagonal())
            covariance = covariance * inverse * inverse[:, None]
        if not self.graded:
            return leading_eigenpairs(covariance, self.n_axes)
        # LAPACK keeps the small eigenvalues of columns in unlike units if the large come first.
        order = np.argsort(-covariance.diagonal())
        variances, axes = leading_eigenpairs(covariance[np.ix_(order, order)], self.n_axes)
        return variances, axes[np.argsort(order)]

    @property
    def _has_scores(self) -> bool:
        return self.n_scores is not None and self.n_scores <= self.result.scores.shape[1]


def is_graded(variances: Floats) -> bool:
    """Whether these descending variances span too much to be found from squared data."""
    return bool(variances[-1] < SQUARABLE_SHARE * variances[0])


def inverse_deviations(variances: Floats) -> Floats:
    """What standardises each column anew; 0 leaves out one that has become constant."""
    return np.asarray(1 / np.sqrt(np.where(variances > CONSTANT_VARIANCE, variances, np.inf)))


def leading_eigenpairs(symmetric: Floats, n_axes: int) -> Eigenpairs:
    values, vectors = np.linalg.eigh(symmetric)
    return np.maximum(values[::-1][:n_axes], 0), vectors[:, ::-1][:, :n_axes]


def factor_eigenpairs(factor: Floats, n_axes: int, graded: bool) -> Eigenpairs:
    """At most `n_axes` eigenpairs of `factor.T @ factor`, for a wide or ill-conditioned factor."""
    if graded:
        tall = len(factor) > factor.shape[1]
        square = np.asarray(np.linalg.qr(factor, mode="r")) if tall else factor
        axes, singular, _ = np.linalg.svd(square.T, full_matrices=False)
        return singular[:n_axes] ** 2, axes[:, :n_axes]
    variances, vectors = leading_eigenpairs(factor @ factor.T, n_axes)
    lengths = np.sqrt(np.where(variances > 0, variances, np.inf))
    return variances, (np.ascontiguousarray((vectors / lengths).T) @ factor).T


def variance_beyond(result: Result, n_components: int) -> Floats:
    """(n_columns,) what the first `n_components` leave of each column's variance."""
    axes, variances = result.axes[:, :n_components], result.variances[:n_components]
    held = np.einsum("ij,ij,j->i", axes, axes, variances)
    return np.asarray(np.maximum(result.preprocessed.data.spread**2 - held, 0))


class Replicates:
    """Filled in order, and never changed after, so that a first part can be read meanwhile.

    `fan[r, j]` is axis j of replicate r in the original axes. `outside[r]` holds the products of
    what those axes leave of the refitted ones: kept apart, tiny angles do not drown in 1 - cos².
    """

    def __init__(self, space: Space, capacity: int) -> None:
        self.space, n_axes = space, space.n_axes
        self.variances = np.zeros((capacity, n_axes))
        self.fan = np.zeros((capacity, n_axes, n_axes))
        self.outside = np.zeros((capacity, n_axes, n_axes))
        self.n_with_loadings = min(capacity, max(LOADING_CELLS // (n_axes * space.width), 2))
        # Shifts in units of the original deviation stay exact enough, and in range, as float32.
        self._shifts = np.empty((self.n_with_loadings, n_axes, space.width), np.float32)
        self._original = space.result.variances[:n_axes]
        held = space.result.variances[: space.width].sum()
        self._unseen = max(space.result.total_variance - held, 0) if space.truncated else 0.0

    def record(self, index: int, refitted: Eigenpairs) -> None:
        variances, original = self.variances[index], self.space.axes.T
        axes = np.zeros_like(original, order="C")
        variances[: len(refitted[0])], axes[: len(refitted[0])] = refitted[0], refitted[1].T
        lost = variances <= LOST_SHARE * self._original
        variances[lost], axes[lost] = 0, 0
        axes *= np.where(np.einsum("ij,ij->i", axes, original) < 0, -1.0, 1.0)[:, None]
        fan = axes @ original.T
        rest = axes - fan @ original
        # To first order, components outside the space tilt an axis by this squared tangent.
        tilt = self._unseen / (self.space.n_rows * np.where(lost, np.inf, variances))
        shrink = 1 / np.sqrt(1 + tilt)[:, None]
        self.fan[index] = fan * shrink
        self.outside[index] = (rest @ rest.T + np.diag(tilt + lost)) * shrink * shrink.T
        if index < self.n_with_loadings:
            self._shifts[index] = axes * np.sqrt(variances / self._original)[:, None] - original

    def loading_intervals(self, component: int, n_done: int) -> Floats:
        """(2, n_columns) the middle 95 % of a component's loadings."""
        space, result = self.space, self.space.result
        shifts: Floats = self._shifts[:n_done, component].T
        n_columns = len(result.columns)
        bounds = np.empty((2, n_columns))
        for span in spans(n_columns, COLUMNS_AT_ONCE):
            if space.n_scores is None:
                block = shifts[span]
            else:
                block = result.axes[span, : space.n_scores] @ shifts
            bounds[:, span] = percentile_interval(block.T)
        bounds *= np.sqrt(self._original[component])
        if space.truncated:
            unseen = NORMAL_95 * np.sqrt(variance_beyond(result, space.width) / space.n_rows)
            half = (bounds[1] - bounds[0]) / 2
            bounds += np.outer([-1, 1], np.hypot(half, unseen) - half)
        return np.asarray(bounds + result.loadings_on([component]).T)


def percentile_interval(values: Floats) -> Floats:
    """(2, n) bounds that a further draw like those in `values` (n_draws, n) meets 95 % of times."""
    return np.asarray(np.quantile(values, LEVELS, axis=0, method="weibull"))
