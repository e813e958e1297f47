"""The Q that fitted rows would have if each in turn had been left out of the fit.

Axes lean towards the rows that made them, so new rows have a larger Q than fitted ones: several
times larger when the rows are few for the columns.
"""

import numpy as np

from engine.analysis.outliers import Subspace, row_blocks
from engine.arrays import Floats
from engine.progress import Progress
from engine.result import Result

MOST_ROWS = 2000
FEWEST_ROWS = 100
BUDGET = 4_000_000  # rows times K times components
HALVINGS = 30


def left_out_q(result: Result, k: int, progress: Progress) -> Floats:
    """Q for all fitted rows, or for some that are spread evenly over them."""
    data, space = result.prepared.data, Subspace.of(result, len(result.spectrum))
    n_rows = data.shape[0]
    n_used = min(n_rows, int(np.clip(BUDGET // (k * space.k), FEWEST_ROWS, MOST_ROWS)))
    random = np.random.default_rng(result.recipe.seed)
    positions = np.sort(random.choice(n_rows, n_used, replace=False))
    # Components that were not computed act as one more, of their mean variance.
    unknown = max(min(n_rows - 1, data.shape[1]) - space.k, 1)
    rest = 0 if result.complete else max(1 - result.spectrum.sum(), 0) / unknown
    shares = np.append(result.spectrum, rest)
    stretch = n_rows / (n_rows - 1)  # the mean, too, moves away from a row that is left out
    q = np.empty(n_used)
    for span in row_blocks(n_used, max(data.shape[1], k * space.k)):
        step = progress.part(span.start / n_used, span.stop / n_used)
        scores, residuals = space.split(data.read(positions[span]))
        outside = np.sum(residuals**2, axis=1) / data.total_variance
        squares = np.column_stack([scores**2 * result.spectrum, outside])
        q[span] = _beyond_k(shares, squares * stretch / (n_rows - 1), k, step)
    return np.asarray(q * stretch * (n_rows - 1) * data.total_variance)


def _beyond_k(values: Floats, squares: Floats, k: int, progress: Progress) -> Floats:
    """For each vector z whose `squares` (n, m) are given, its squared length outside the first `k`
    eigenvectors of diag(values) - z z'. Each new eigenvalue lies between two of the old ones.
    """
    gaps = np.maximum(values[:k] - values[1 : k + 1], 1e-12 * values[:k])
    offsets = values - values[:k, None]
    # The search is for the logit of each eigenvalue's fall, to resolve falls near 0 and near 1.
    low, high = np.full((len(squares), k), -60.0), np.full((len(squares), k), 25.0)
    for done in range(HALVINGS):
        progress(done / HALVINGS)
        middle = (low + high) / 2
        inverse = 1 / (offsets + (gaps / (1 + np.exp(-middle)))[..., None])
        further = (inverse @ squares[..., None])[..., 0] > 1
        low, high = np.where(further, middle, low), np.where(further, high, middle)
    # The share of z that each new eigenvector holds, with its top and bottom from the same root.
    held = (inverse @ squares[..., None]) ** 2 / (inverse**2 @ squares[..., None] + 1e-300)
    plain = squares[:, k:].sum(axis=1)
    lost = squares.sum(axis=1) - held.sum(axis=(1, 2))
    return np.asarray(np.where(plain > 1e-6 * squares.sum(axis=1), np.maximum(lost, plain), plain))
