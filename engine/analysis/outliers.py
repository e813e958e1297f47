"""Rows that lie far out within the first K components (T²), or far from them (Q).

Both depend only on the span of the K components, which ICA and varimax share with PCA.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.analysis.limits import CONFIDENCE, fitted_q_limit, fitted_t2_limit, observed_limit
from engine.arrays import Bools, Floats, Numbers, read_only
from engine.data.mapped import is_mapped
from engine.parallel import in_lanes, spans
from engine.progress import SILENT, Progress
from engine.result import Result
from engine.words import count

BLOCK_CELLS = 1 << 17
FEWEST_BLOCK_ROWS = 16
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Outliers:
    """`t2`, `q` and `beyond` (either limit) are (n_fit,). Q is in the units of the scaled data.

    `q_limit` is None if the K components leave nothing over.
    """

    t2: Floats
    q: Floats
    t2_limit: float
    q_limit: float | None
    confidence: float
    beyond: Bools
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Subspace:
    """The first K principal `axes` (n_columns, k), and the `deviations` (k,) along them."""

    axes: Floats
    deviations: Floats

    @classmethod
    def of(cls, result: Result, k: int) -> "Subspace":
        return cls(result.principal.axes[:, :k], np.sqrt(result.principal.variances[:k]))

    @property
    def k(self) -> int:
        return len(self.deviations)

    def split(self, centred: Floats) -> tuple[Floats, Floats]:
        """Scores of unit variance (n, k), and residuals (n, n_columns)."""
        scores = centred @ self.axes
        if self.k == len(self.axes):
            return scores / self.deviations, np.zeros_like(centred)
        return scores / self.deviations, centred - scores @ self.axes.T

    def distances(self, centred: Floats) -> tuple[Floats, Floats]:
        """T² and Q, each (n,)."""
        scores, residuals = self.split(centred)
        return _squared_lengths(scores), _squared_lengths(residuals)


def find_outliers(result: Result, k: int, progress: Progress = SILENT) -> Outliers:
    space = Subspace.of(result, k)
    n_rows, k = len(result.rows), space.k
    t2, q = _fitted_distances(result, space, progress)
    notes = []
    q_limit = None
    if not leaves_residual(result, k):
        q = np.zeros(n_rows)
        notes.append(f"With {count(k, 'component')} nothing is left over, so Q has no limit.")
    elif result.complete:
        q_limit = fitted_q_limit(result.principal.variances[k:], n_rows, len(result.columns), k)
    else:
        q_limit = observed_limit(q)
        notes.append("Not every component was computed, so Q's limit comes from the spread of Q.")
    if n_rows - 1 - k < 3:
        notes.append(f"{count(n_rows, 'row')} are too few to tell outliers with K = {k}.")
    if len(result.filled_rows):
        notes.append("Filled cells fit the components well, so their rows have a smaller Q.")
    t2_limit = fitted_t2_limit(n_rows, k)
    beyond = beyond_limits(t2, q, t2_limit, q_limit)
    progress(1.0)
    return Outliers(read_only(t2), read_only(q), t2_limit, q_limit, CONFIDENCE, beyond, (*notes,))


def contributions(result: Result, k: int, values: Numbers) -> tuple[Floats, Floats]:
    """Each column's part of the mean T² and Q of `values` (n, n_columns), in original units.

    No part is negative: T² is split by turning the unit-variance scores back onto the columns.
    """
    space = Subspace.of(result, k)
    t2, q = np.zeros((2, len(result.columns)))
    for span in row_blocks(len(values), len(result.columns)):
        scores, residuals = space.split(result.prepared.data.centre(values[span]))
        t2 += _squared_lengths(space.axes @ scores.T) / len(values)
        q += _squared_lengths(residuals.T) / len(values)
    if not leaves_residual(result, k) and q.sum() < ROUNDING * space.deviations[-1] ** 2:
        q[:] = 0  # only rounding, which should not be blamed on any column
    return t2, q


def leaves_residual(result: Result, k: int) -> bool:
    """Whether the fitted rows vary in any direction beyond the first `k` components."""
    return not result.complete or k < len(result.spectrum)


def beyond_limits(t2: Floats, q: Floats, t2_limit: float, q_limit: float | None) -> Bools:
    beyond = t2 > (1 + ROUNDING) * t2_limit
    return read_only(beyond if q_limit is None else beyond | (q > (1 + ROUNDING) * q_limit))


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_rows, max(BLOCK_CELLS // n_columns, FEWEST_BLOCK_ROWS))


def _fitted_distances(result: Result, space: Subspace, progress: Progress) -> Floats:
    """(2, n_fit) T² and Q: from the scores if all are at hand, or else from the data."""
    data = result.prepared.data
    scores = result.scores if result.nested else result.principal.scores
    is_at_hand = result.complete and not is_mapped(result.scores)
    if scores is not None and is_at_hand and scores.shape[1] == len(result.spectrum):
        within = _squared_lengths(scores[:, : space.k] / space.deviations)
        return np.array([within, _squared_lengths(scores[:, space.k :])])
    distances = np.empty((2, data.shape[0]))

    def measure(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            distances[:, rows] = space.distances(data.read(rows))

    in_lanes(measure, row_blocks(*data.shape), progress)
    return distances


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
