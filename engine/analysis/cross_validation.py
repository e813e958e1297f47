"""How well K components predict cells that they have not seen, for every K at once.

Bro, Kjeldahl, Smilde and Kiers (2008), "Cross-validation of component models: a critical look at
current methods".
Racine (2000), "Consistent cross-validatory model-selection for dependent data: hv-block
cross-validation".

Axes are fitted without a fold of rows. Each cell of those rows is then hidden in turn and predicted
by least squares from the rest of its row, so no cell has any part in its own prediction. Rows in
time are held out by trial, or in stretches with a margin (hv-block cross-validation).
"""

from dataclasses import dataclass

import numpy as np

from engine.analysis.serial import Serial
from engine.core.arrays import Bools, Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import cancellable, spans
from engine.data.centred import Centred
from engine.linalg.spectrum import descending_eigh

MAX_SIDE = 800
MAX_CELLS = 1 << 22
MANY_CELLS = 200_000  # past this, half as many folds do
FOLDS = 10
MAX_K = 200
RESOLUTION = 1e-12  # of the largest eigenvalue or error; anything less is rounding
READ_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """`errors[k]` is the squared error with k components, as a share of that of the column means.

    `shape` is that of the rows and columns that were used.
    """

    errors: Floats
    shape: tuple[int, int]

    @property
    def best(self) -> int:
        return int(np.argmax(self.errors <= self.errors.min() + RESOLUTION))


def held_out_errors(
    data: Centred, random: np.random.Generator, progress: Progress, serial: Serial | None = None
) -> HeldOutErrors:
    rows, table = _sample(data, random, progress.part(0, 0.1))
    n_folds = FOLDS if table.size <= MANY_CELLS else FOLDS // 2
    folds, curves = _folds(table, rows, n_folds, serial), []
    for fold, (is_training, is_held) in enumerate(folds):
        step = progress.part(0.1, 1).part(fold / len(folds), fold / len(folds))
        step(0)
        training, held = table[is_training], table[is_held]
        mean = training.mean(axis=0)
        training -= mean
        axes = _axes(training, step)
        step(0)
        curves.append(_errors(held - mean, axes))
    length = min(map(len, curves))
    errors = np.sum([curve[:length] for curve in curves], axis=0)
    return HeldOutErrors(errors / max(errors[0], 1e-300), (len(table), table.shape[1]))


def _folds(
    table: Floats, rows: Ints, n_folds: int, serial: Serial | None
) -> list[tuple[Bools, Bools]]:
    """For each fold, the rows to fit and the rows to predict. `rows` are their places in time."""
    fold_of: Ints
    if serial is None:
        # Dealt by the rows' lengths, so that their order in the file does not matter.
        fold_of = np.argsort(np.argsort(np.einsum("ij,ij->i", table, table))) % n_folds
    elif serial.by_trial:
        fold_of = serial.units[rows] % n_folds
    else:
        margin = min(serial.memory, len(serial.units) / FOLDS)
        return [
            ((rows < part[0] - margin) | (rows > part[-1] + margin), np.isin(rows, part))
            for part in np.array_split(rows, n_folds)
        ]
    return [(fold_of != fold, fold_of == fold) for fold in np.unique(fold_of)]


def _sample(data: Centred, random: np.random.Generator, progress: Progress) -> tuple[Ints, Floats]:
    """Rows, and their cells scaled to a variance of about 1: all if few, or else a random part."""
    short = min(*data.shape, MAX_SIDE)
    sizes = (MAX_CELLS // short, short)[:: 1 if data.matrix.tall else -1]

    def some(length: int, most: int) -> Ints:
        return np.sort(random.choice(length, min(length, most), replace=False))

    rows, columns = map(some, data.shape, sizes)
    table = np.empty((len(rows), len(columns)))
    for span in progress.each(spans(len(rows), max(READ_CELLS // data.shape[1], 1))):
        table[span] = data.read(rows[span], columns) / np.sqrt(data.total_variance)
    return rows, table


def _axes(centred: Floats, progress: Progress) -> Floats:
    """(n_columns, k) the leading axes; fewer than the columns, as one cell is always hidden."""
    tall = len(centred) > centred.shape[1]
    lines = centred if tall else centred.T
    values, vectors = descending_eigh(cancellable(lambda: lines.T @ lines, progress), progress)
    k = min(int(np.sum(values > RESOLUTION * values[0])), centred.shape[1] - 1, MAX_K)
    return vectors[:, :k] if tall else lines @ (vectors[:, :k] / np.sqrt(values[:k]))


def _errors(rows: Floats, axes: Floats) -> Floats:
    """(k + 1,) hiding a cell divides its residual by one minus its column's leverage."""
    scores = rows @ axes
    overlaps = scores.T @ scores
    earlier = np.triu(overlaps) + np.triu(overlaps, 1)
    squares = np.einsum("ij,ij->j", rows, rows)
    left = squares[:, None] + np.cumsum(axes * (axes @ earlier - 2 * (rows.T @ scores)), axis=1)
    freedom = np.maximum(1 - np.cumsum(axes**2, axis=1), RESOLUTION)
    left = np.maximum(left, 1e-16 * squares[:, None])
    return np.concatenate([[squares.sum()], np.sum(left / freedom**2, axis=0)])
