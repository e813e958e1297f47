"""The Q that fitted rows would have if each in turn had been left out of the fit.

Axes lean towards the rows that made them, so new rows have a larger Q than fitted ones: several
times larger when the rows are few for the columns.
"""

from collections.abc import Iterator

import numpy as np

from engine.analysis.outliers import Subspace, row_blocks
from engine.arrays import Floats, Ints
from engine.parallel import in_lanes
from engine.progress import Progress
from engine.result import Result

MOST_ROWS = 2000
FEWEST_ROWS = 100
BUDGET = 4_000_000  # rows times K times components
HALVINGS = 30


def left_out_q(result: Result, k: int, progress: Progress) -> Floats:
    """Q for all fitted rows, or for some that are spread evenly over them."""
    data, n_known = result.prepared.data, len(result.spectrum)
    n_rows = data.shape[0]
    n_used = min(n_rows, int(np.clip(BUDGET // (k * n_known), FEWEST_ROWS, MOST_ROWS)))
    random = np.random.default_rng(result.recipe.seed)
    positions = np.sort(random.choice(n_rows, n_used, replace=False))
    # Components that were not computed act as one more, of their mean variance.
    unknown = max(min(n_rows - 1, data.shape[1]) - n_known, 1)
    rest = 0 if result.complete else max(1 - result.spectrum.sum(), 0) / unknown
    shares = np.append(result.spectrum, rest)
    stretch = n_rows / (n_rows - 1)  # the mean, too, moves away from a row that is left out
    q = np.empty(n_used)

    def solve(blocks: Iterator[slice]) -> None:
        for span in blocks:
            squares = _squared_scores(result, positions[span]) / data.total_variance
            step = progress.part(span.start / n_used, span.start / n_used)
            q[span] = _beyond_k(shares, squares * stretch / (n_rows - 1), k, step)

    in_lanes(solve, row_blocks(n_used, max(data.shape[1], k * n_known)), progress)
    return np.asarray(q * stretch * (n_rows - 1) * data.total_variance)


def _squared_scores(result: Result, positions: Ints) -> Floats:
    """(n, n_components + 1) on each principal component, and then on all that were not computed."""
    if result.complete and result.principal.scores is not None:
        return np.pad(result.principal.scores[positions] ** 2, ((0, 0), (0, 1)))
    space = Subspace.of(result, len(result.spectrum))
    scores, residuals = space.split(result.prepared.data.read(positions))
    return np.column_stack([(scores * space.deviations) ** 2, np.sum(residuals**2, axis=1)])


def _beyond_k(values: Floats, squares: Floats, k: int, progress: Progress) -> Floats:
    """For each vector z whose `squares` (n, m) are given, its squared length outside the first `k`
    eigenvectors of diag(values) - z z'. Each new eigenvalue lies between two of the old ones.
    """
    squares = np.maximum(squares, 1e-9 * values)  # an entry of zero would have no root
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
    # An eigenvector is z times `inverse`, so taking it out shrinks each entry of z by a factor.
    along = (inverse @ squares[..., None]) / (inverse**2 @ squares[..., None])
    return np.asarray(np.sum(squares * (1 - np.sum(along * inverse, axis=1)) ** 2, axis=1))
