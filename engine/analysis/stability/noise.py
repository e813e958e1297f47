"""Refits under Gaussian noise, at a cost that does not grow with the number of rows.

Bartlett (1933), "On the theory of statistical regression".

Rotating the rows changes neither the covariance nor the law of the noise. So the data can be
their loadings (a row for each component) above rows of zeros, and the noise on those rows of zeros
can be its own triangular factor, whose law is known (Bartlett's decomposition).
"""

import numpy as np

from engine.analysis.stability.refit import (
    Eigenpairs,
    Space,
    factor_eigenpairs,
    inverse_deviations,
    is_graded,
    leading_eigenpairs,
    variance_beyond,
)
from engine.core.arrays import Floats

EXACT_SIDE = 400
FACTOR_CELLS = 500_000
MAX_COMPONENTS = 150
SPARE_COMPONENTS = 20


class Noise:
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
