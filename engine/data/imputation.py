"""Impute missing cells: learn a factor model on a sample, then apply it slab by slab.

Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM algorithm".

A fill is a conditional mean, so it varies less than the value that it stands for. What is lacking,
the conditional covariance, is added back as in EM.
A "line" is a row of a tall matrix or a column of a wide one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas, spans
from engine.data.censoring import Limits, positions_in, possible_range, truncated_normal
from engine.data.centred import Centred
from engine.data.factor_model import LINES_AT_ONCE, Model, learn
from engine.data.matrix import EVERY, Fills, Matrix, Slab
from engine.data.moments import Moments, Survey

SAMPLE_CELLS = 1 << 19
MIN_SAMPLE_LINES, MAX_SAMPLE_LINES = 400, 20_000
GAP_BYTES = 56  # a place and an estimate, each held several times while they are sorted
MAX_JOINT_COLUMNS = 300  # with more, a row's factors are so well known that its gaps vary apart
CENSORED_ROUNDS = 20
USUAL_GAP_PERCENT = 50


@dataclass(frozen=True, eq=False)
class Imputation:
    """`matrix` has its fills, from `model`; `n_censored` obey a limit.

    What the fills leave out, in squares of `unit` (n_columns,) and over n - 1: `variances`
    (n_columns,) down the columns and, for a narrow table, `covariance` (n_columns, n_columns).
    For a wide one, `row_shares` (n_rows,) say how that is spread over the rows.
    """

    matrix: Matrix
    model: Model
    n_censored: int
    unit: Floats
    variances: Floats
    covariance: Floats | None
    row_shares: Floats | None

    def expected(self, filled: Moments) -> Moments:
        """The moments that the whole table is expected to have, from those of the filled one."""
        deviation = np.hypot(filled.deviation, self.unit * np.sqrt(self.variances))
        if (correlation := filled.correlation) is not None:
            kept, unit = filled.deviation / deviation, self.unit / deviation
            correlation = correlation * np.outer(kept, kept)
            if self.covariance is not None:
                correlation += self.covariance * np.outer(unit, unit)
            np.fill_diagonal(correlation, 1)
        return replace(filled, deviation=deviation, correlation=correlation)

    def unseen(self, scale: Floats) -> Floats:
        """`Centred.unseen` for this scale."""
        unit = self.unit / scale
        if self.covariance is not None:
            return self.covariance * np.outer(unit, unit)
        variances = self.variances * unit**2
        return variances if self.row_shares is None else self.row_shares * variances.sum()

    def modelled(self, scale: Floats) -> Floats | None:
        """`Centred.modelled` for this scale."""
        if self.covariance is None:
            return None
        unit = self.unit / scale
        loadings = self.model.loadings * unit[:, None]
        return loadings @ loadings.T + np.diag(self.model.noise * unit**2)


def automatic_gap_percent(shares: Floats, n_rows: int) -> int:
    """The most gaps that a column may have: half, if two columns are clearly better than that.

    Otherwise gaps are this table's nature, and only a column that stands out from the better
    quarter, by more than chance would make it, is too gappy.
    """
    ordered = np.sort(shares)
    error = 0.5 / np.sqrt(n_rows)
    second = ordered[:2][-1]
    if second <= max(0.5 - 3 * error, 0.25):
        return USUAL_GAP_PERCENT
    usual = max(second, ordered[len(ordered) // 4])
    return int(np.clip(np.ceil(100 * (usual + max(4 * error, 0.1))), USUAL_GAP_PERCENT, 100))


def sample_lines(shape: tuple[int, int]) -> int:
    """How many lines the model of such a matrix is learnt from."""
    wanted = max(SAMPLE_CELLS // min(shape), MIN_SAMPLE_LINES)
    return min(max(shape), wanted, MAX_SAMPLE_LINES)


def impute(matrix: Matrix, found: Survey, limits: Limits | None, progress: Progress) -> Imputation:
    """Every column must vary. Columns are standardised here whatever the fit does, so the
    estimates do not depend on units.
    """
    n_gaps = int(found.row_gaps.sum())
    advice = "Drop the rows that have gaps, or ignore the columns that have most."
    require_memory(GAP_BYTES * n_gaps, "Filling the gaps", advice, (n_gaps, "gaps"))
    moments = _observed_moments(matrix, found, progress.part(0, 0.1))
    gaps = _Gaps(
        Centred(matrix, moments, moments.deviation), found, limits, progress.part(0.1, 0.1)
    )
    lines = _sampled(gaps.data, progress.part(0.1, 0.2))
    n_rows, n_columns = matrix.shape

    def estimate(slabs: Iterator[Slab]) -> tuple[list[Fills], Floats]:
        pieces, sums = [], np.zeros(n_columns + (0 if matrix.tall else n_rows))
        for rows, columns in slabs:
            fills, variances = gaps.estimate(model, rows, columns)
            pieces.append(fills)
            sums[:n_columns][columns] += variances.sum(axis=0)
            if not matrix.tall:
                sums[n_columns:] += variances.sum(axis=1)
        return pieces, sums

    with single_threaded_blas():
        learning = progress.part(0.2, 0.7)
        if gaps.n_censored:  # guesses from the column alone weaken its correlations
            gaps.guess_from(
                learn(gaps.lines(lines), learning.part(0, 0.4)), learning.part(0.4, 0.6)
            )
            learning = learning.part(0.6, 1)
        sample = gaps.lines(lines)
        model = learn(sample, learning)
        workers, sums = zip(*matrix.sweep(estimate, progress.part(0.7, 0.95)), strict=True)
        variances, by_row = np.split(np.sum(sums, axis=0) / (n_rows - 1), [n_columns])
        covariance = None
        if is_narrow(matrix):
            covariance = model.shared_doubt(sample, progress.part(0.95, 1))
            # A sample may overstate a column, which must not leave a negative variance.
            cut = np.sqrt(variances / np.maximum(covariance.diagonal(), variances + 1e-300))
            covariance *= np.outer(cut, cut)
            np.fill_diagonal(covariance, variances)
    cells = np.concatenate([piece.cells for worker in workers for piece in worker])
    order = np.argsort(cells, kind="stable")
    values = np.concatenate([piece.values for worker in workers for piece in worker])[order]
    return Imputation(
        replace(matrix, fills=Fills(cells[order], values)),
        model,
        gaps.n_censored,
        moments.deviation,
        variances,
        covariance,
        None if matrix.tall else by_row / max(by_row.sum(), 1e-300),
    )


def is_narrow(matrix: Matrix) -> bool:
    return matrix.tall and matrix.shape[1] <= MAX_JOINT_COLUMNS


class _Gaps:
    """Standardised blocks. That a cell is censored says much about it, so the model sees it as
    known, at the mean of its column's normal law within its bounds.
    """

    def __init__(
        self, data: Centred, found: Survey, limits: Limits | None, progress: Progress
    ) -> None:
        self.data, self._found, self._limits, self.n_censored = data, found, limits, 0
        if limits is None:
            return
        matrix = data.matrix
        source_rows, slots = np.divmod(limits.cells, matrix.source.shape[1])
        columns = positions_in(matrix.slots, matrix.source.shape[1])[slots]
        fitted = (columns >= 0) & np.isin(source_rows, matrix.rows)
        columns, self.n_censored = columns[fitted], int(fitted.sum())
        low, high = self._standardised(self._bounds(limits.cells[fitted], columns), columns)
        # Cells of one column with the same bounds are worked out once.
        kinds, kind_of, sizes = np.unique(
            np.array([columns, low, high]), axis=1, return_inverse=True, return_counts=True
        )
        columns, width = kinds[0].astype(np.intp), matrix.shape[1]
        n_known = matrix.shape[0] - found.column_gaps
        n_all = n_known + np.bincount(columns, sizes, width)
        mean, variance = np.zeros(width), np.ones(width)
        for _ in range(CENSORED_ROUNDS):
            progress(0)
            centres, spreads = truncated_normal(mean[columns], variance[columns], *kinds[1:])
            mean = np.bincount(columns, sizes * centres, width) / n_all
            squares = n_known - 1 + np.bincount(columns, sizes * (centres**2 + spreads), width)
            variance = (squares - n_all * mean**2) / (n_all - 1)
        self._guesses = np.zeros(len(limits.cells))
        self._guesses[fitted] = centres[kind_of.ravel()]

    def read(self, rows: slice | Ints, columns: slice | Ints) -> tuple[Floats, Ints, Ints, Ints]:
        """The block, and for each gap its row and column there and its number in the source."""
        block, matrix = self.data.read(rows, columns), self.data.matrix
        down, across = np.nonzero(np.isnan(block))
        cells = matrix.cell_numbers(matrix.rows[rows][down], matrix.slots[columns][across])
        if self._limits is not None:
            censored, places = self._limits.find(cells)
            block[down[censored], across[censored]] = self._guesses[places]
        return block, down, across, cells

    def lines(self, chosen: Ints) -> Floats:
        tall = self.data.matrix.tall
        return self.read(chosen, EVERY)[0] if tall else self.read(EVERY, chosen)[0].T

    def guess_from(self, model: Model, progress: Progress) -> None:
        """Move each censored cell to where the rest of its line puts it."""
        matrix, limits, width = self.data.matrix, self._limits, self.data.matrix.source.shape[1]
        assert limits is not None
        columns = positions_in(matrix.slots, width)

        def guess(slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                fills = self.estimate(model, *slab)[0]
                found, places = limits.find(fills.cells)
                own = columns[fills.cells[found] % width]
                self._guesses[places] = self._standardised(fills.values[found], own)

        matrix.sweep(guess, progress)

    def estimate(self, model: Model, rows: slice, columns: slice) -> tuple[Fills, Floats]:
        """A slab's fills in original units, and its cells' standardised conditional variances."""
        block, down, across, cells = self.read(rows, columns)
        tall = self.data.matrix.tall
        lines, gappy = (block, np.unique(down)) if tall else (block.T, np.unique(across))
        predicted = np.empty((2, *lines.shape))
        for span in spans(len(gappy), LINES_AT_ONCE):
            predicted[:, gappy[span]] = model.predict(lines[gappy[span]])
        means, variances = predicted[:, down, across] if tall else predicted[:, across, down]
        own = np.arange(self.data.shape[1])[columns][across]
        bounds = self._bounds(cells, own)
        if self._limits is not None:
            at = self._limits.find(cells)[0]
            low, high = self._standardised(bounds[:, at], own[at])
            means[at], variances[at] = truncated_normal(means[at], variances[at], low, high)
        values = means * self.data.scale[own] + self.data.moments.mean[own]
        doubt = np.zeros(block.shape)
        doubt[down, across] = variances
        return Fills(cells, np.clip(values, *bounds)), doubt

    def _bounds(self, cells: Ints, columns: Ints) -> Floats:
        low, high = self._found.low[columns], self._found.high[columns]
        return np.array(possible_range(self._limits, cells, low, high))

    def _standardised(self, values: Floats, columns: Ints) -> Floats:
        return np.asarray((values - self.data.moments.mean[columns]) / self.data.scale[columns])


def _observed_moments(matrix: Matrix, found: Survey, progress: Progress) -> Moments:
    extent = found.high - found.low

    def add_up(slabs: Iterator[Slab]) -> Floats:
        totals = np.zeros((3, matrix.shape[1]))
        for rows, columns in slabs:
            block = (matrix.read(rows, columns) - found.low[columns]) / extent[columns]
            totals[0, columns] += np.count_nonzero(block == block, axis=0)
            np.fmax(block, 0, out=block)
            totals[1, columns] += block.sum(axis=0)
            totals[2, columns] += np.einsum("ij,ij->j", block, block)
        return totals

    counts, sums, squares = np.sum(matrix.sweep(add_up, progress), axis=0)
    variance = (squares - sums**2 / counts) / (counts - 1)
    mean = found.low + extent * (sums / counts)
    return Moments(mean, np.zeros_like(mean), extent * np.sqrt(variance), None)


def _sampled(data: Centred, progress: Progress) -> Ints:
    """The lines to learn from, spread evenly by content, so that their order does not matter."""
    n_lines, wanted, tall = max(data.shape), sample_lines(data.shape), data.matrix.tall
    if wanted == n_lines:
        return np.arange(n_lines)
    keys = np.empty(n_lines)

    def add_up(slabs: Iterator[Slab]) -> None:
        for rows, columns in slabs:
            sizes = np.fmax(np.abs(data.read(rows, columns)), 0)
            keys[rows if tall else columns] = sizes.sum(axis=1 if tall else 0)

    data.matrix.sweep(add_up, progress)
    return np.sort(np.argsort(keys)[((np.arange(wanted) + 0.5) * n_lines / wanted).astype(np.intp)])
