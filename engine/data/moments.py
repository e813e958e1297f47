"""What one pass over a matrix tells about its columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.progress import Progress
from engine.data.matrix import Matrix, Slab

EPSILON = float(np.finfo(np.float64).eps)
CORRELATION_DEPTH = 640  # rows enough for full speed, and few enough for pixels to sum in float32
MIN_COLUMNS_FOR_FLOAT32 = 300  # below this, checking the cells costs more than it saves


@dataclass(frozen=True, eq=False)
class Moments:
    """`mean` and `deviation` (n_columns,), and `correlation` (n_columns, n_columns) if asked for.

    `mean_residue` is what rounding took off `mean`, which matters under a huge offset.
    A gap, an infinity or an overflow makes its column's figures non-finite, and no other's.
    """

    mean: Floats
    mean_residue: Floats
    deviation: Floats
    correlation: Floats | None

    def keeping(self, keep: Bools) -> "Moments":
        whole = self.correlation
        correlation = whole if whole is None or keep.all() else whole[np.ix_(keep, keep)]
        return Moments(self.mean[keep], self.mean_residue[keep], self.deviation[keep], correlation)


@dataclass(frozen=True, eq=False)
class Survey:
    """Each column's extremes, ignoring gaps (NaN if it has no value), and the counts of gaps."""

    low: Floats
    high: Floats
    row_gaps: Ints
    column_gaps: Ints


def measure(
    matrix: Matrix, with_correlation: bool, progress: Progress, unit: Floats | None = None
) -> Moments:
    """Moments in one pass. Only a tall matrix can give its correlation.

    Sums are taken about a value from each column, so offsets cancel before anything is squared
    and a constant column gives exactly zero. `unit` brings extreme columns into range first.
    """
    n_rows, n_columns = matrix.shape
    shift = _typical_values(matrix)

    def add_up(slabs: Iterator[Slab]) -> tuple[Floats, Floats]:
        sums = np.zeros(n_columns)
        squares = np.zeros((n_columns, n_columns) if with_correlation else n_columns)
        maybe_whole = n_columns >= MIN_COLUMNS_FOR_FLOAT32
        with np.errstate(all="ignore"):
            for rows, columns in slabs:
                block = matrix.read(rows, columns) - shift[columns]
                if unit is not None:
                    block /= unit[columns]
                sums[columns] += np.dot(np.ones(len(block)), block)
                if with_correlation:
                    exact = _whole_number_products(block) if maybe_whole else None
                    maybe_whole = exact is not None
                    squares += block.T @ block if exact is None else exact
                else:
                    squares[columns] += np.einsum("ij,ij->j", block, block)
        return sums, squares

    workers = matrix.sweep(add_up, progress, depth=CORRELATION_DEPTH if with_correlation else 1)
    with np.errstate(all="ignore"):
        offset = sum(sums for sums, _ in workers) / np.float64(n_rows)
        squares = workers[0][1]
        for _, more in workers[1:]:
            squares += more
        squares -= np.outer(n_rows * offset, offset) if with_correlation else n_rows * offset**2
        length = np.sqrt(np.maximum(squares.diagonal() if with_correlation else squares, 0))
        scale = 1.0 if unit is None else unit
        mean = shift + offset * scale
        return Moments(
            mean,
            (shift - mean) + offset * scale,
            length / np.sqrt(n_rows - 1) * scale,
            squares / np.outer(length, length) if with_correlation else None,
        )


def survey(matrix: Matrix, progress: Progress) -> Survey:
    """The slower look that explains moments which are not plainly sound."""
    n_rows, n_columns = matrix.shape

    def look(slabs: Iterator[Slab]) -> Survey:
        low, high = np.full((2, n_columns), np.nan)
        row_gaps, column_gaps = np.zeros(n_rows, np.int32), np.zeros(n_columns, np.intp)
        for rows, columns in slabs:
            block = matrix.read(rows, columns)
            low[columns] = np.fmin(low[columns], np.fmin.reduce(block))
            high[columns] = np.fmax(high[columns], np.fmax.reduce(block))
            missing = np.isnan(block)
            row_gaps[rows] += np.count_nonzero(missing, axis=1)
            column_gaps[columns] += np.count_nonzero(missing, axis=0)
        return Survey(low, high, row_gaps, column_gaps)

    workers = matrix.sweep(look, progress)
    return Survey(
        np.fmin.reduce([worker.low for worker in workers]),
        np.fmax.reduce([worker.high for worker in workers]),
        np.sum([worker.row_gaps for worker in workers], axis=0),
        np.sum([worker.column_gaps for worker in workers], axis=0),
    )


def _whole_number_products(block: Floats) -> Floats | None:
    """`block.T @ block` at twice the speed where float32 makes no error at all, as for pixels.

    It holds whole numbers exactly up to 2**24, and no partial sum exceeds the largest diagonal.
    """
    whole = block.astype(np.int16)
    if not (whole == block).all():
        return None
    narrow = whole.astype(np.float32)
    products = narrow.T @ narrow
    return products if products.diagonal().max() < 2**24 else None


def _typical_values(matrix: Matrix) -> Floats:
    """The median of a few rows: close to the mean, and a value that the column really holds."""
    n_rows = matrix.shape[0]
    middle = min(15, n_rows // 512)
    sample = matrix.read(np.linspace(0, n_rows - 1, 2 * middle + 1).astype(np.intp))
    typical: Floats = np.sort(sample, axis=0)[middle].astype(np.float64)
    return typical
