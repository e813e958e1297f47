"""Estimate a matrix's gaps: learn a low-rank model on a sample, then apply it slab by slab."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.data.iterative_pca import learn
from engine.data.matrix import EVERY, Fills, Matrix, Slab
from engine.data.moments import Moments, Survey
from engine.memory import require_memory
from engine.parallel import single_threaded_blas
from engine.progress import Progress

SAMPLE_CELLS = 1 << 19
FEWEST_SAMPLE_LINES = 400
GAP_BYTES = 56  # a place and an estimate, each held several times while they are sorted


def fill_gaps(matrix: Matrix, found: Survey, seed: int, progress: Progress) -> tuple[Matrix, int]:
    """`matrix` with its fills, and the number of components behind them (0 for column means).

    Every column must vary. Columns are standardised here whatever the fit does, so the estimates
    do not depend on units. A "line" is a row of a tall matrix or a column of a wide one.
    """
    n_gaps = int(found.row_gaps.sum())
    advice = "Drop the rows that have gaps, or ignore the columns that have most."
    require_memory(GAP_BYTES * n_gaps, "Filling the gaps", advice, (n_gaps, "gaps"))
    moments = _observed_moments(matrix, found, progress.part(0, 0.1))
    data = Centred(matrix, moments, moments.deviation)
    row_order, column_order = _order_by_content(data, progress.part(0.1, 0.2))
    across, along = (column_order, row_order) if matrix.tall else (row_order, column_order)
    n_lines = min(len(along), max(SAMPLE_CELLS // len(across), FEWEST_SAMPLE_LINES))
    lines = along[np.linspace(0, len(along) - 1, n_lines).round().astype(np.intp)]
    sample = data.read(lines, EVERY) if matrix.tall else data.read(EVERY, lines).T
    with single_threaded_blas():
        model = learn(sample[:, across], np.random.default_rng(seed), progress.part(0.2, 0.7))
    model = model.reordered(np.argsort(across))

    def estimate(slabs: Iterator[Slab]) -> list[Fills]:
        pieces = []
        for rows, columns in slabs:
            block = data.read(rows, columns)
            gap_rows, gap_columns = np.nonzero(np.isnan(block))
            model.fill(block if matrix.tall else block.T)
            values = block[gap_rows, gap_columns] * data.scale[columns][gap_columns]
            cells = matrix.cell_numbers(
                matrix.rows[rows][gap_rows], matrix.slots[columns][gap_columns]
            )
            pieces.append(Fills(cells, values + moments.mean[columns][gap_columns]))
        return pieces

    pieces = [piece for lane in matrix.sweep(estimate, progress.part(0.7, 1)) for piece in lane]
    cells = np.concatenate([piece.cells for piece in pieces])
    order = np.argsort(cells, kind="stable")
    fills = Fills(cells[order], np.concatenate([piece.values for piece in pieces])[order])
    return replace(matrix, fills=fills), model.rank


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


def _order_by_content(data: Centred, progress: Progress) -> tuple[Ints, Ints]:
    """An order of the rows and of the columns that does not depend on their order in the file.

    Cells are sampled and held out in this order, so shuffling a table changes no estimate.
    """

    def add_up(slabs: Iterator[Slab]) -> tuple[Floats, Floats]:
        row_keys, column_keys = np.zeros(data.shape[0]), np.zeros(data.shape[1])
        for rows, columns in slabs:
            sizes = np.fmax(np.abs(data.read(rows, columns)), 0)
            row_keys[rows] += sizes.sum(axis=1)
            column_keys[columns] += sizes.sum(axis=0)
        return row_keys, column_keys

    row_keys, column_keys = zip(*data.matrix.sweep(add_up, progress), strict=True)
    return np.argsort(np.sum(row_keys, axis=0)), np.argsort(np.sum(column_keys, axis=0))
