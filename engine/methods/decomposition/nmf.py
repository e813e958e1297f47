"""Non-negative matrix factorisation by scikit-learn, in bounded runs of iterations.

NMF: Lee and Seung (1999), "Learning the parts of objects by non-negative matrix factorization".
Coordinate descent: Cichocki and Phan (2009), "Fast local algorithms for large scale nonnegative
matrix and tensor factorizations".
NNDSVD: Boutsidis and Gallopoulos (2008), "SVD based initialization: a head start for nonnegative
matrix factorization".
Block principal pivoting: Kim and Park (2011), "Fast nonnegative matrix factorization: an
active-set-like method and comparisons".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.core.arrays import Bools, Floats
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_steps, spans
from engine.core.wording import count, listing
from engine.data.centred import Centred
from engine.data.matrix import CACHE_CELLS, Slab, gathered
from engine.data.recipe import Recipe
from engine.methods.decomposition.pca import PCA, fit_pca
from engine.methods.method import Components, Method, Sizes, standalone

BLOCK_CELLS = 1 << 18
RIDGE = 1e-12  # parts may be empty or repeat each other
BOLD_ROUNDS = 8
MAX_PARTS = 100
USUAL_PARTS = 10
RUN_LENGTH = 20
TOLERANCE = 4e-5  # of the squared error, gained in one iteration
NEGLIGIBLE = 1e-4  # of the variance: a smaller error is not held to that tolerance
OPTIONS = (
    Option(
        "max_iterations",
        "Iteration limit",
        "The search stops here, with a note, if it has not converged.",
        2000,
    ),
)


@dataclass(frozen=True, eq=False)
class Parts:
    """`axes` (n_columns, k) are unit parts. `offset` (n_columns,) puts the means back."""

    axes: Floats
    offset: Floats

    def place(self, centred: Floats) -> Floats:
        return amounts_of(self.axes, (centred + self.offset) @ self.axes)


def amounts_of(
    axes: Floats, products: Floats, guess: Bools | None = None, progress: Progress = SILENT
) -> Floats:
    """(n, k) non-negative least squares, for rows whose `products` (n, k) with `axes` are given.

    `guess` (n, k) marks the amounts that are probably above zero.
    """
    k = axes.shape[1]
    overlaps = axes.T @ axes + RIDGE * np.eye(k)
    used = products > 0 if guess is None else guess.copy()
    amounts = np.empty(products.shape)
    for rows in spans(len(products), max(BLOCK_CELLS // k**2, 1)):
        progress(rows.start / len(products))
        amounts[rows] = _by_pivoting(overlaps, products[rows], used[rows])
    return amounts


def _by_pivoting(overlaps: Floats, products: Floats, used: Bools) -> Floats:
    """Solve with the `used` parts, and swap those that break the conditions for an optimum.

    Swapping all at once is quick but can cycle; swapping only the first is sure to end.
    """
    k = len(overlaps)
    amounts, pending = np.zeros(products.shape), np.arange(len(products))
    slack = 1e-10 * np.abs(products).max(axis=1, keepdims=True)
    for attempt in range(BOLD_ROUNDS + 100 * k):
        own, targets = used[pending], products[pending]
        systems = np.where(own[:, :, None] & own[:, None, :], overlaps, np.eye(k))
        solved = amounts[pending] = np.linalg.solve(systems, (targets * own)[..., None])[..., 0]
        wrong = np.where(own, solved < 0, targets - solved @ overlaps > slack[pending])
        if attempt >= BOLD_ROUNDS:
            wrong &= np.cumsum(wrong, axis=1) == 1
        used[pending] ^= wrong
        if not len(pending := pending[wrong.any(axis=1)]):
            break
    return np.maximum(amounts, 0)


def fit_nmf(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    n_rows, n_columns = data.shape
    most = min(n_rows, n_columns, MAX_PARTS)
    sizes = Sizes(1, min(max(most // 3, 2), USUAL_PARTS, most), most)
    k = sizes.k_for(recipe)
    limit = int(settle_options(OPTIONS, recipe.options)["max_iterations"] or 0)
    n_bytes = 8 * (n_rows * n_columns + 6 * k * (n_rows + n_columns))
    require_memory(n_bytes, "NMF", "Use fewer rows, or use PCA.", (n_rows, "rows"))
    notes = _check_signs(data, progress.part(0, 0.01))
    offset = data.moments.mean / data.scale
    unit = float(np.abs(np.hypot(offset, data.spread)).mean())

    def read(rows: slice, columns: slice) -> Floats:
        block: Floats = data.matrix.read(rows, columns) / (data.scale[columns] * unit)
        return np.maximum(block, 0, out=block)

    values = gathered(data.matrix, read, progress.part(0.01, 0.03))
    principal = fit_pca(data, replace(recipe, k=k), progress.part(0.03, 0.1))
    directions = np.column_stack([offset / unit, principal.axes[:, :k]])
    variation = data.total_variance / unit**2 * (n_rows - 1)
    search = partial(_factorise, values, directions, k, limit, variation)
    amounts, axes, iterations, converged = in_steps(search, progress.part(0.1, 0.98))

    error = _squared_error(values, amounts, axes, progress.part(0.98, 1))
    products = amounts.T @ amounts
    held = (products * (axes.T @ axes)).sum(axis=1)
    order, total = np.argsort(-held, kind="stable"), float(held.sum()) + error
    if not converged:
        notes.append(
            f"NMF did not converge in {count(limit, 'iteration')}. Raise the limit, or lower K."
        )
    if n_empty := int(np.count_nonzero(held <= 0)):
        notes.append(f"{count(n_empty, 'part is', 'parts are')} empty: the data need a smaller K.")
    return standalone(
        data,
        sizes,
        scores=amounts[:, order] * unit,
        loadings=(axes * np.sqrt(np.diag(products) / (n_rows - 1)) * unit)[:, order],
        explained_variance_ratio=held[order] / total,
        metrics={
            "sum_of_squares_rebuilt": 100 * (1 - error / total),
            "variance_rebuilt": 100 * (1 - error / variation),
        },
        placer=Parts(axes[:, order], offset),
        notes=tuple(notes),
        converged=converged,
        iterations=iterations,
    )


def _check_signs(data: Centred, progress: Progress) -> list[str]:
    """Refuse negative cells, and word a note on negative estimates of gaps."""
    measured = replace(data.matrix, fills=None)

    def look(slabs: Iterator[Slab]) -> tuple[Floats, int]:
        negative, n_raised = np.zeros(data.shape[1]), 0
        for slab in slabs:
            if (below := measured.read(*slab) < 0).any():
                negative[slab[1]] += below.sum(axis=0)
            if data.matrix.fills is not None:
                n_raised += int(np.count_nonzero(data.matrix.read(*slab) < 0))
        return negative, n_raised

    negatives, raised = zip(*data.matrix.sweep(look, progress), strict=True)
    if len(columns := np.flatnonzero(np.sum(negatives, axis=0))):
        raise InputError(
            f"NMF cannot fit negative values, which are in {count(len(columns), 'column')}: "
            f"{listing([data.names[each] for each in columns])}. Ignore those columns, or use "
            "PCA or ICA."
        )
    if n_raised := sum(raised):
        return [f"Raised {count(n_raised, 'filled gap')} from a negative estimate to zero."]
    return []


def _factorise(
    values: Floats, directions: Floats, k: int, limit: int, variation: float, progress: Progress
) -> tuple[Floats, Floats, int, bool]:
    """Amounts (n_rows, k), unit or empty parts (n_columns, k), iterations, and convergence."""
    from sklearn import config_context
    from sklearn.decomposition import non_negative_factorization

    amounts, parts = _start(values, directions, k)
    total, error, converged = float(np.vdot(values, values)), np.inf, False
    for done in range(0, limit, RUN_LENGTH):
        progress(done / (done + 100))
        length = min(RUN_LENGTH, limit - done)
        with config_context(assume_finite=True):
            amounts, parts, _ = non_negative_factorization(
                values, amounts, parts, k, init="custom", tol=0, max_iter=length
            )
        rebuilt = np.vdot(amounts.T @ amounts, parts @ parts.T)
        products = values @ parts.T
        before, error = error, total - 2 * np.vdot(amounts, products) + rebuilt
        if converged := before - error <= TOLERANCE * length * max(error, NEGLIGIBLE * variation):
            break
    lengths = np.linalg.norm(parts, axis=1)
    lengths[lengths == 0] = 1
    axes = parts.T / lengths
    amounts = amounts_of(axes, products / lengths, amounts > 0, progress.part(1, 1))
    return amounts, axes * amounts.any(axis=0), done + length, bool(converged)


def _start(values: Floats, directions: Floats, k: int) -> tuple[Floats, Floats]:
    """NNDSVD: the stronger sign of each singular pair, found within the span of `directions`.

    The library's own start is random, and holds the GIL while it factorises.
    """
    basis = np.linalg.qr(directions).Q
    left, strengths, right = np.linalg.svd(values @ basis, full_matrices=False)
    amounts, parts = np.zeros((len(values), k)), np.zeros((k, values.shape[1]))
    for index in range(min(k, int(np.count_nonzero(strengths > 1e-9 * strengths[0])))):
        pair = left[:, index], basis @ right[index]
        halves = [[np.maximum(sign * each, 0) for each in pair] for sign in (1, -1)]
        down, across = max(halves, key=lambda half: (half[0] @ half[0]) * (half[1] @ half[1]))
        amounts[:, index], parts[index] = down * strengths[index], across
    # A part that starts empty would stay so, although sums of parts may need more than the rank.
    parts[~parts.any(axis=1)] = 1 / np.sqrt(values.shape[1])
    return amounts, parts


def _squared_error(values: Floats, amounts: Floats, axes: Floats, progress: Progress) -> float:
    """Cell by cell, since a difference of sums loses it when the means are large."""
    error, depth = 0.0, max(16 * CACHE_CELLS // values.shape[1], 1)
    for rows in spans(len(values), depth):
        progress(rows.start / len(values))
        residual = amounts[rows] @ axes.T
        residual -= values[rows]
        error += float(np.vdot(residual, residual))
    return error


NMF = Method(
    "Part",
    fit_nmf,
    PCA.wants_correlation,
    "NMF",
    "For counts, spectra or images that are sums of parts. The data are not centred.",
    OPTIONS,
    caution="The parts are not unique, and they all change with K.",
    described=(
        "The data were not centred. They were factorised into non-negative parts by scikit-learn's "
        "coordinate descent on the squared error, from an NNDSVD start. Parts have unit length, "
        "scores are the amounts of them, and both are sorted by their share of the sum of squares."
    ),
    loadings_are="Unit parts times the root mean square of their scores.",
    share_of="the sum of squares",
    centres=False,
    on_principal=False,
)
