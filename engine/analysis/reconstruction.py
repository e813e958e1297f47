"""Rows rebuilt from K components, and what that loses and saves.

An error is the root mean square over the fitted columns, in the units of the fit: the data's own,
or deviations if the columns were standardised.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.data.mapped import from_rows, in_memory, spills
from engine.data.recipe import Scale
from engine.methods.result import Result

BLOCK_CELLS = 500_000
ROUNDING = 1e-11  # an error under this share of the data's spread is rounding


@dataclass(frozen=True, eq=False)
class Trial:
    """One row of the data set, and the same with noise: both (n_columns,), in original units.

    `errors` (n_principal + 1,) are those of `noisy` rebuilt from 0, 1, ... principal components.
    They and `noisy_error` are measured against `original`. `transformed` (2, n_columns) holds both
    rows as they are before they are centred, which is where the noise is added.
    """

    result: Result
    row: int
    original: Floats
    noisy: Floats
    noisy_error: float
    errors: Floats
    transformed: Floats

    @property
    def position(self) -> Ints:
        return np.searchsorted(self.result.rows, [self.row])


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """`values` rebuilt from `k` components of the trial's noisy row, in original units."""

    trial: Trial
    k: int
    values: Floats
    difference: Floats  # rebuilt less original
    error: float
    transformed: Floats


def start_trial(result: Result, row: int, noise: float = 0.0) -> Trial:
    """Add Gaussian noise to a fitted `row`, with `noise` times the columns' typical deviation.

    A row always gets the same pattern of noise, so that only its strength follows a slider.
    """
    data = result.preprocessed.data
    position = np.searchsorted(result.rows, [row])
    own = data.matrix.read(position)[0].astype(np.float64)
    pattern = np.random.default_rng([result.recipe.seed, row]).standard_normal(len(own))
    added = pattern * (noise * _typical_deviation(result))
    axes = result.principal.axes
    clean = data.centre(own)
    scores, passed = np.stack([clean, added]) @ axes
    outside = np.sum((clean - axes @ scores) ** 2)
    squares = outside + _tail_sums(scores**2) + np.r_[0, np.cumsum(passed**2)]
    errors = np.sqrt(squares / len(own))
    both = np.stack([own, own + added * data.scale])
    original, noisy = data.matrix.undo(both, position)
    return Trial(result, row, original, noisy, _rms(added), errors, both)


def rebuild_trial(trial: Trial, k: int) -> Rebuilt:
    result, (own, noisy) = trial.result, trial.transformed
    data = result.preprocessed.data
    scores = result.place(data.centre(noisy[None]), k)
    rebuilt = data.uncentre(scores @ result.axes[:, : scores.shape[1]].T)[0]
    values = data.matrix.undo(rebuilt, trial.position)
    difference, error = values - trial.original, _rms((rebuilt - own) / data.scale)
    if error < ROUNDING * _typical_deviation(result):
        difference, error = np.zeros_like(difference), 0.0
    return Rebuilt(trial, min(k, result.n_components), values, difference, error, rebuilt)


def rebuild_rows(result: Result, k: int, progress: Progress = SILENT) -> Floats:
    """(n_fit, n_columns) every fitted row in original units."""
    scores = result.scores_for(k, progress.part(0, 0.5))
    shape = (len(scores), len(result.columns))
    return from_rows(
        shape,
        np.dtype(np.float64),
        lambda rows: result.inverse(in_memory(scores[rows]), rows),
        progress.part(0.5, 1),
        spills(result.dataset.values, shape[0] * shape[1]),
    )


def predicted_errors(result: Result) -> Floats:
    """(n_principal + 1,) the error over all rows for K = 0, 1, ..., from the eigenvalues alone."""
    variances = result.principal.variances
    uncomputed = 0.0 if result.complete else max(result.total_variance - variances.sum(), 0.0)
    n_rows, n_columns = result.preprocessed.data.shape
    discarded = _tail_sums(variances) + uncomputed
    return np.asarray(np.sqrt(discarded * (n_rows - 1) / (n_rows * n_columns)))


def compression_ratio(result: Result, k: int) -> float:
    """Numbers in the fitted table, for each number in the scores, axes, means and scales."""
    n_rows, n_columns = result.preprocessed.data.shape
    per_column = 2 if result.recipe.scale == Scale.STANDARD else 1
    return n_rows * n_columns / (k * (n_rows + n_columns) + per_column * n_columns)


def walk(result: Result, row: int | None, k: int, steps: Sequence[float]) -> Floats:
    """(n_columns,) the mean, or `row` rebuilt, moved by `steps` deviations along each component."""
    steps = steps[: result.n_components]
    scores = np.zeros(min(max(k, len(steps)), result.n_components))
    position = None if row is None else np.searchsorted(result.rows, [row])
    if position is not None:
        scores[:k] = result.place(result.preprocessed.data.read(position), k)
    scores[: len(steps)] += np.multiply(steps, np.sqrt(result.variances[: len(steps)]))
    return result.inverse(scores, position)


def nearest_rows(
    result: Result, row: int, k: int, most: int, progress: Progress = SILENT
) -> tuple[Ints, Floats]:
    """Up to `most` other rows, nearest first, and their distances over the first `k` scores."""
    data, is_scored = result.preprocessed.data, k <= result.scores.shape[1]

    def scores_of(block: slice) -> Floats:
        """Projected a block at a time, as all the scores could be as large as the data."""
        if is_scored:
            return in_memory(result.scores[block, :k])
        return data.read(block) @ result.weights[:, :k]

    position = int(np.searchsorted(result.rows, row))
    own = scores_of(slice(position, position + 1))
    squares = np.empty(len(result.rows))
    for block in progress.each(row_blocks(len(squares), k if is_scored else len(result.columns))):
        offsets = scores_of(block) - own
        squares[block] = np.einsum("ij,ij->i", offsets, offsets)
    squares[position] = np.inf
    most = min(most, len(squares) - 1)
    nearest = np.argpartition(squares, most - 1)[:most]
    nearest = nearest[np.lexsort((nearest, squares[nearest]))]
    return result.rows[nearest], np.sqrt(squares[nearest])


def in_deviations(rebuilt: Rebuilt) -> Floats:
    """(3, n_columns) the original, noisy and rebuilt row, in deviations from the columns' means."""
    moments = rebuilt.trial.result.preprocessed.data.moments
    values = np.vstack([rebuilt.trial.transformed, rebuilt.transformed])
    return np.asarray((values - moments.mean) / moments.deviation)


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_rows, max(1, BLOCK_CELLS // n_columns))


def _typical_deviation(result: Result) -> float:
    return float(np.sqrt(result.total_variance / len(result.columns)))


def _tail_sums(values: Floats) -> Floats:
    """The sum of all but the first 0, 1, ... len values, without cancellation."""
    return np.append(np.cumsum(values[::-1])[::-1], 0.0)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
