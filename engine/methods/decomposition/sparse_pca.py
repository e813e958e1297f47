"""Sparse PCA: each axis is the few columns that add the most variance to the axes before it.

The truncated power method: Yuan and Zhang (2013), "Truncated power method for sparse eigenvalue
problems".
Schur complement deflation: Mackey (2008), "Deflation methods for sparse PCA".
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.core.wording import count
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.linalg.covariance import Covariance, stores_covariance
from engine.linalg.lanczos import leading_pairs
from engine.linalg.signs import signs_of
from engine.methods.method import Components, Method, Sizes, standalone

USUAL_COMPONENTS = 3
MAX_COMPONENTS = 50
STARTS = 4  # of each of two kinds
RACING_STEPS = 12
MAX_ROUNDS = 200
RESIDUAL = 1e-9
TIE = 1e-9
NOTHING_LEFT = 1e-12  # of the total variance

SPARSITY = Option(
    "sparsity",
    "Sparsity",
    "The share of the columns that each component leaves out. At 0 it is PCA.",
    0.7,
    least=0,
    most=0.999,
    decimals=3,
    slider=True,
)


@dataclass(frozen=True, eq=False)
class _Remainder:
    """What earlier scores leave of a covariance: `whole` less `taken.T @ taken`."""

    whole: Covariance
    taken: Floats

    def times(self, vectors: Floats, progress: Progress) -> Floats:
        progress(0)
        return self.whole.times(vectors, progress) - vectors @ self.taken.T @ self.taken

    def keeping(self, columns: Ints, progress: Progress) -> "_Remainder":
        return _Remainder(self.whole.keeping(columns, progress), self.taken[:, columns])


def fit_sparse_pca(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    n_rows, n_columns = data.shape
    most = min(MAX_COMPONENTS, n_rows - 1, n_columns)
    k = Sizes(1, USUAL_COMPONENTS, most).k_for(recipe)
    sparsity = float(settle_options([SPARSITY], recipe.options)[SPARSITY.name] or 0)
    n_kept = max(math.ceil(round((1 - sparsity) * n_columns, 6)), 1)
    covariance = Covariance.of(data, "Sparse PCA", progress.part(0, 0.1))
    variances = data.spread**2 * (n_columns / data.total_variance)
    with single_threaded_blas():
        axes, gains, converged = _sparse_axes(
            covariance, variances, k, n_kept, progress.part(0.1, 1)
        )
    axes = axes * signs_of(axes) + 0.0  # adding zero turns -0.0 into 0.0
    notes = [
        f"Each component uses at most {n_kept:,} of {count(n_columns, 'column')}. Its share counts "
        "only the variance that it adds to the components before it."
    ]
    if len(gains) < k:
        most = len(gains)
        notes.append(f"No variance is left after {count(most, 'component')}.")
    if not converged:
        notes.append("Sparse PCA did not converge: the choice of columns was still changing.")
    shares = gains / n_columns
    return standalone(
        data,
        Sizes(1, min(USUAL_COMPONENTS, most), most),
        loadings=axes * np.sqrt(shares * data.total_variance),
        weights=axes,
        explained_variance_ratio=shares,
        notes=tuple(notes),
        converged=converged,
    )


def _sparse_axes(
    covariance: Covariance, variances: Floats, k: int, n_kept: int, progress: Progress
) -> tuple[Floats, Floats, bool]:
    """Up to k unit axes (n_columns, k), the variance that each adds, and whether all settled."""
    n_columns = covariance.n_columns
    n_principal = min(k + STARTS - 1, len(covariance.cells))
    pairs, _ = covariance.leading(np.ones(n_columns), n_principal, None, 1e-3, progress.part(0, 0))
    principal = _unit(pairs.vectors)
    remainder = _Remainder(covariance, np.empty((0, n_columns)))
    axes, gains, converged = [], [], True
    for done in range(k):
        waiting = progress.part(done / k, done / k)
        left = variances - np.sum(remainder.taken**2, axis=0)
        if left.max() <= NOTHING_LEFT * n_columns:
            break
        starts = _starts(remainder, principal, pairs.values, left)
        axis = _race(remainder, starts, n_kept, waiting)
        axis, image, settled = _settle(remainder, axis, n_kept, waiting)
        axes.append(axis)
        gains.append(axis @ image)
        converged &= settled
        remainder = _Remainder(covariance, np.vstack([remainder.taken, image / gains[-1] ** 0.5]))
    return np.array(axes).T, np.array(gains), converged


def _starts(remainder: _Remainder, principal: Floats, values: Floats, left: Floats) -> Floats:
    """The remainder's first axes within the `principal` ones, and the column that leads each.

    One more is the column with the most variance `left`, so that some start always adds variance.
    """
    overlaps = remainder.taken @ principal.T
    turn = np.linalg.eigh(np.diag(values) - overlaps.T @ overlaps)[1]
    dense = turn.T[::-1][:STARTS] @ principal
    leaders = [_first_best(each) for each in (*np.abs(dense[: STARTS - 1]), left)]
    single = np.zeros((len(leaders), len(left)))
    single[np.arange(len(leaders)), leaders] = 1
    return np.vstack([dense, single])


def _race(remainder: _Remainder, axes: Floats, n_kept: int, progress: Progress) -> Floats:
    """The best of `axes` after a few power steps that keep only their largest entries."""
    images = remainder.times(axes, progress)
    for _ in range(RACING_STEPS):
        previous, axes = axes, _unit(_truncated(images, n_kept))
        images = remainder.times(axes, progress)
        if np.array_equal(previous == 0, axes == 0):
            break
    return np.asarray(axes[_first_best(np.sum(axes * images, axis=1))])


def _settle(
    remainder: _Remainder, axis: Floats, n_kept: int, progress: Progress
) -> tuple[Floats, Floats, bool]:
    """The best axis on its columns, once no other column would be chosen, and its image."""
    for _ in range(MAX_ROUNDS):
        columns = np.flatnonzero(axis)
        axis, solved = _best_on(remainder, axis, columns, progress)
        image = remainder.times(axis[None], progress)[0]
        proposal = _unit(_truncated(image[None], n_kept))[0]
        # Columns that only tie with those in use would be swapped for ever.
        if proposal @ image <= (1 + TIE) * (axis @ image):
            return axis, image, solved
        settled, axis = axis, _race(remainder, axis[None], n_kept, progress)
    return settled, image, False


def _best_on(
    remainder: _Remainder, guess: Floats, columns: Ints, progress: Progress
) -> tuple[Floats, bool]:
    part = remainder.keeping(columns, progress)
    pairs = leading_pairs(
        lambda rows: part.times(rows, progress), guess[None, columns], 1, RESIDUAL, progress
    )
    axis = np.zeros(len(guess))
    axis[columns] = pairs.vectors[0]
    return axis, pairs.converged


def _truncated(rows: Floats, n_kept: int) -> Floats:
    kept = np.argpartition(np.abs(rows), -n_kept, axis=1)[:, -n_kept:]
    truncated, each = np.zeros(rows.shape), np.arange(len(rows))[:, None]
    truncated[each, kept] = rows[each, kept]
    return truncated


def _unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.where(lengths > 0, lengths, 1)[:, None])


def _first_best(values: Floats) -> int:
    """Like argmax, but rounding does not decide a tie."""
    return int(np.argmax(values >= (1 - TIE) * values.max()))


SPARSE_PCA = Method(
    "SPC",
    fit_sparse_pca,
    stores_covariance,
    "Sparse PCA",
    "For axes that are easy to name: each uses only a few columns.",
    (SPARSITY,),
    described=(
        "Each unit axis was found by the truncated power method, with a fixed number of non-zero "
        "entries, after regressing out the earlier scores, and is signed so that its largest "
        "entry is positive. Variances are adjusted: each is what a component adds to earlier ones."
    ),
    caution="Its components are correlated, and a zero does not show that a column is irrelevant.",
    loadings_are="Sparse unit axes times the root of the variance that each adds.",
    share_of="the variance, adjusted for earlier components",
    on_principal=False,
)
