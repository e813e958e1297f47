"""What is done to the data before each refit, and the refits under noise and rounding."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from engine.analysis.stability.refit import (
    Eigenpairs,
    Refit,
    Space,
    factor_eigenpairs,
    inverse_deviations,
    is_graded,
    leading_eigenpairs,
    variance_beyond,
)
from engine.analysis.stability.resampling import EXACT_SECONDS, refit_seconds
from engine.core.arrays import Bools, Floats, Numbers
from engine.core.errors import InputError
from engine.core.wording import count, listing
from engine.data.matrix import Matrix
from engine.data.moments import EPSILON

Kind = Literal["noise", "rounding", "resampling"]

SMALLEST_NOISE = 1e-8
LARGEST_NOISE = 1.0
MAX_DECIMALS = 30

EXACT_SIDE = 400
FACTOR_CELLS = 500_000
MAX_COMPONENTS = 150
SPARE_COMPONENTS = 20

INSPECTED_CELLS = 2_000_000
NUDGE = 1e-7  # of a value, for a finite difference


@dataclass(frozen=True)
class Perturbation:
    """Noise is `size` times each column's deviation; rounding keeps `decimals` of its units."""

    kind: Kind
    size: float = 1e-2
    decimals: int = 2

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"The perturbations are {listing(get_args(Kind))}, not {self.kind!r}.")
        # The slack admits the end of a log slider, whose power of ten may be a hair off.
        if not SMALLEST_NOISE * (1 - 1e-9) <= self.size <= LARGEST_NOISE * (1 + 1e-9):
            raise InputError(
                f"The noise must be from {SMALLEST_NOISE:g} to {LARGEST_NOISE:g} of each column's "
                f"deviation, not {self.size:g}."
            )
        if abs(self.decimals) > MAX_DECIMALS:
            raise InputError(
                f"The decimals must be from -{MAX_DECIMALS} to {MAX_DECIMALS}, not {self.decimals}."
            )

    @property
    def description(self) -> str:
        """'resampling', 'rounding to 2 decimals' and so on."""
        if self.kind == "noise":
            return f"noise of {self.size:.2g} of each column's deviation"
        if self.kind == "resampling":
            return "resampling"
        if self.decimals < 0:
            return f"rounding to multiples of {10**-self.decimals:,}"
        return f"rounding to {count(self.decimals, 'decimal')}"


class Noise:
    """Refits under Gaussian noise, at a cost that does not grow with the number of rows.

    Bartlett (1933), "On the theory of statistical regression".

    Rotating the rows changes neither the covariance nor the law of the noise. So the data can be
    their loadings (a row for each component) above rows of zeros, and the noise on those rows of
    zeros can be its own triangular factor, whose law is known (Bartlett's decomposition).
    """

    def __init__(self, space: Space) -> None:
        result, self._space = space.result, space
        side = min(space.n_rows, space.width)
        self._exact = result.complete and side <= EXACT_SIDE and side * space.width <= FACTOR_CELLS
        n_kept = result.n_components
        self.notes: tuple[str, ...] = ()
        if not self._exact:
            affordable = min(FACTOR_CELLS // space.width, MAX_COMPONENTS)
            n_kept = min(n_kept, max(affordable, space.n_axes + SPARE_COMPONENTS))
            self._beyond = variance_beyond(result, n_kept)
            self.notes = (
                f"Approximate: the noise acts exactly on the first {n_kept:,} components and by "
                "its average on the rest, so angles may be somewhat too small.",
            )
        self._loadings = np.ascontiguousarray(result.loadings_on(range(n_kept)).T)
        self._n_empty = space.n_rows - 1 - n_kept

    def refit(self, deviations: Floats, random: np.random.Generator) -> Eigenpairs:
        """`deviations` (n_columns,) of the noise are in the units of the scaled data."""
        n_kept, width = self._loadings.shape
        n_triangle = min(self._n_empty, width) if self._exact else 0
        per_row = deviations / np.sqrt(self._space.n_rows - 1)
        factor = random.standard_normal((n_kept + n_triangle, width))
        if n_triangle:
            factor[n_kept:] = np.triu(factor[n_kept:])
            lengths = np.sqrt(random.chisquare(self._n_empty - np.arange(n_triangle)))
            np.fill_diagonal(factor[n_kept:], lengths)
        factor *= per_row
        factor[:n_kept] += self._loadings
        if self._exact:
            return self._space.fit_factor(factor)
        return self._fit_truncated(factor, per_row, random)

    def _fit_truncated(
        self, factor: Floats, per_row: Floats, random: np.random.Generator
    ) -> Eigenpairs:
        """The eigenpairs of the factor's products plus the variance of the noise left out of it."""
        added = self._n_empty * per_row**2
        if self._space.standardises:
            beyond = (np.sqrt(self._beyond) + per_row * random.standard_normal(len(added))) ** 2
            inverse = inverse_deviations(np.einsum("ij,ij->j", factor, factor) + beyond + added)
            factor *= inverse
            added *= inverse**2
        kept = self._space.result.variances[: len(factor)]
        variances, basis = factor_eigenpairs(factor, len(factor), is_graded(kept))
        within = np.diag(variances) + (basis.T * added) @ basis
        variances, turn = leading_eigenpairs(within, self._space.n_axes)
        axes = basis @ turn
        pull = axes * added[:, None]
        axes += (pull - basis @ (basis.T @ pull)) / variances
        return variances, axes @ np.linalg.inv(np.linalg.cholesky(axes.T @ axes)).T


class Rounding:
    """Refits after rounding. Each shifts every column's grid at random, which gives a spread.

    Data too large to refit many times get noise of the rounding error's variance instead.
    """

    def __init__(self, space: Space, noise: Callable[[], Noise]) -> None:
        self._space = space
        exact = refit_seconds(space.n_rows, space.width) <= EXACT_SECONDS
        exact &= space.result.preprocessed.data.unseen is None  # filled rows alone give other axes
        self._noise = None if exact else noise()
        n_read = space.n_rows if exact else min(INSPECTED_CELLS // space.width, space.n_rows)
        positions = np.linspace(0, space.n_rows - 1, n_read).round().astype(np.intp)
        matrix = space.result.preprocessed.data.matrix
        self._transformed = matrix.read(positions).astype(np.float64, copy=False)
        self._values: Floats = self._transformed
        self._slopes: Floats | None = None
        if matrix.chain:
            self._values, self._slopes = _untransformed(matrix.keeping_rows(positions))

    def to(self, decimals: int) -> tuple[Refit, tuple[str, ...]]:
        """The refit at this many decimals, and its notes."""
        result, step = self._space.result, 10.0**-decimals
        data = result.preprocessed.data
        coarse = _on_grid(self._values, step, data.matrix.source)
        notes = []
        if coarse.all():
            notes.append("The data are already this coarse, so rounding changes nothing.")
        elif coarse.any():
            names = [result.columns[index] for index in np.flatnonzero(coarse)]
            notes.append(f"Already this coarse, and so unchanged: {listing(names)}.")
        steps: float | Floats = step
        if self._slopes is not None:
            steps = step * np.sqrt(np.mean(self._slopes**2, axis=0))
            notes.append(
                "Approximate: rounding errors pass through the transforms by their slopes."
            )
        if n_swamped := int(np.count_nonzero(~coarse & (steps > 4 * data.moments.deviation))):
            notes.append(f"Rounding this coarse leaves little of {count(n_swamped, 'column')}.")
        if self._noise is None:
            return partial(self._refit, step, coarse), tuple(notes)
        # A column much narrower than the step is seldom split by the grid, which bounds the error.
        variances = np.minimum(steps**2 / 12, steps * data.moments.deviation / np.sqrt(np.pi))
        notes.append(
            f"Approximate: with {'this much data' if data.unseen is None else 'filled gaps'}, "
            "rounding is modelled as noise of the same variance, and how coarse the columns are is "
            f"judged from {count(len(self._values), 'row')}."
        )
        deviations = np.where(coarse, 0, np.sqrt(variances) / data.scale)
        return partial(self._noise.refit, deviations), (*notes, *self._noise.notes)

    def _refit(self, step: float, coarse: Bools, random: np.random.Generator) -> Eigenpairs:
        factor = self._values / step
        factor += (shifts := random.random(len(coarse)))
        np.rint(factor, out=factor)
        if self._slopes is not None:
            factor = self._transformed / step + self._slopes * (
                factor - shifts - self._values / step
            )
        factor[:, coarse] = self._transformed[:, coarse]
        factor -= factor[0].copy()  # so that a column left constant is exactly zero
        factor -= factor.mean(axis=0)
        scale = self._space.result.preprocessed.data.scale
        factor *= np.where(coarse, 1, step) / (scale * np.sqrt(len(factor) - 1))
        return self._space.fit_factor(factor)


def _untransformed(matrix: Matrix) -> tuple[Floats, Floats]:
    """The values as they were read, and the chain's slope at each. Both are 0 in a gap."""
    values = replace(matrix, chain=(), fills=None).read().astype(np.float64)
    nudges = NUDGE * np.where(values == 0, 1, np.abs(values))
    both: list[Floats] = [values, values + nudges]
    for link in matrix.chain:
        both = [link.transform(each, matrix.rows, matrix.slots) for each in both]
    return np.nan_to_num(values), np.nan_to_num((both[1] - both[0]) / nudges, posinf=0, neginf=0)


def _on_grid(values: Floats, step: float, source: Numbers) -> Bools:
    """Which columns hold only multiples of `step`, as nearly as the source's type can."""
    epsilon = (
        max(float(np.finfo(source.dtype).eps), EPSILON) if source.dtype.kind == "f" else EPSILON
    )

    def fits(block: Floats) -> Bools:
        with np.errstate(over="ignore", invalid="ignore"):
            steps = block / step
            off_grid = np.abs(steps - np.rint(steps)) > 2 * epsilon * np.abs(steps)
        return np.asarray(~off_grid.any(axis=0))

    coarse = fits(values[:16])  # this settles most columns
    coarse[coarse] = fits(values[:, coarse])
    return coarse
