"""t-SNE: a map in which rows that are neighbours in the data lie together.

van der Maaten and Hinton (2008), "Visualizing data using t-SNE".
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable, in_threads, single_threaded_blas, spans
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.methods.decomposition.pca import PCA, fit_pca
from engine.methods.method import Components, Method, Sizes, standalone
from engine.methods.neighbors.nearest import ADVICE, Rows, Singles, nearest

BLOCK_CELLS = 1 << 16
HALVINGS = 22
LOG_PRECISION_RANGE = 40.0  # either way, with squared distances that run from 0 to 1
SMALLEST_EXPONENT = -60.0  # keeps weights clear of subnormal numbers, which are slow
SIZES = Sizes(2, 2, 3)
NEIGHBORS_PER_PERPLEXITY = 3
BYTES_PER_NEIGHBOR = 80
START_DEVIATION = 1e-4
JITTER = 0.01  # of the start's deviation; it also fills the axes that the data lack
EXAGGERATION = 12.0
EXAGGERATED_STEPS = 125
MOMENTUM = 0.8
LONGEST_MOVE = 5.0
REGROUP_STEPS = 15
JUDGED_STEPS = 25
SETTLED_FALL = 0.015  # of the divergence, over the judged steps
DRAFT_S = 0.075
ROWS_PER_REPORT = 30_000

OPTIONS = (
    Option(
        "perplexity",
        "Perplexity",
        "About how many neighbours each row is kept near. Larger values keep more of the whole.",
        default=30,
        least=2,
        most=500,
    ),
    Option(
        "max_iterations",
        "Steps",
        "How many times the rows are moved. More steps give tighter clusters.",
        default=625,
        least=250,
        most=10_000,
    ),
)


@dataclass(frozen=True, eq=False)
class Descent:
    """`rate` multiplies a quarter of the gradient; by default it is the rows over the exaggeration.

    `start` (n_rows, k) takes the place of the principal scores.
    """

    k: int
    perplexity: float
    n_steps: int
    exaggeration: float = EXAGGERATION
    rate: float | None = None
    start: Floats | None = None


def affinities(rows: Rows, distances: Singles, perplexity: float, progress: Progress) -> Any:
    """A symmetric sparse (n, n) that sums to 1, from each row's sorted neighbours (n, m)."""
    n_rows, n_neighbors = rows.shape
    weights = np.empty_like(distances)

    def fill(blocks: Iterator[slice]) -> None:
        for block in blocks:
            weights[block] = _gaussians(distances[block], perplexity) / (2 * n_rows)

    in_threads(fill, spans(n_rows, max(BLOCK_CELLS // n_neighbors, 1)), progress)

    def symmetrise() -> Any:
        from scipy.sparse import csr_array

        starts = np.arange(n_rows + 1) * n_neighbors
        directed = csr_array((weights.ravel(), rows.ravel(), starts), (n_rows, n_rows))
        return directed + directed.T

    return cancellable(symmetrise, progress.part(1, 1))


def _gaussians(distances: Singles, perplexity: float) -> Singles:
    """(n, m) weights that sum to 1 in each row, at the width that gives the perplexity."""
    squares = distances**2 - distances[:, :1] ** 2
    squares /= np.where(squares[:, -1:] > 0, squares[:, -1:], 1)
    log_precision = np.zeros(len(squares), np.float32)
    for halving in range(1, HALVINGS + 1):
        exponents = np.maximum(squares * -np.exp(log_precision)[:, None], SMALLEST_EXPONENT)
        weights: Singles = np.exp(exponents)
        totals = np.einsum("ij->i", weights)
        entropy = np.log(totals) - np.einsum("ij,ij->i", weights, exponents) / totals
        log_precision += np.sign(entropy - np.log(perplexity)) * (LOG_PRECISION_RANGE / 2**halving)
    weights /= totals[:, None]
    return weights


def fit_tsne(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options = settle_options(OPTIONS, recipe.options)
    perplexity, n_steps = (int(options[option.name] or 0) for option in OPTIONS)
    return embed(data, recipe, Descent(SIZES.k_for(recipe), perplexity, n_steps), progress)


def embed(data: Centred, recipe: Recipe, descent: Descent, progress: Progress) -> Components:
    k, asked, n_steps = descent.k, descent.perplexity, descent.n_steps
    graph = cancellable(
        lambda: import_module("engine.methods.neighbors.graph"), progress.part(0, 0)
    )
    rows = graph.distinct_rows(data, progress.part(0, 0.03))
    n_rows, notes, homes = len(rows.points), rows.notes(), rows.of_row
    perplexity = min(asked, max((n_rows - 1) / NEIGHBORS_PER_PERPLEXITY, 1))
    n_neighbors = min(int(NEIGHBORS_PER_PERPLEXITY * asked), n_rows - 1)
    require_memory(
        BYTES_PER_NEIGHBOR * n_rows * n_neighbors,
        f"t-SNE at perplexity {asked}",
        f"Lower the perplexity. {ADVICE}",
    )
    if perplexity < asked:
        notes.append(f"With only {n_rows:,} rows, the perplexity was lowered to {perplexity:.3g}.")

    kept = np.unique(homes, return_index=True)[1]
    if descent.start is None:
        start = _start(data, kept, k, recipe, progress.part(0.03, 0.06))
    else:
        start = np.zeros((n_rows, 3), np.float32)
        start[:, :k] = descent.start[kept]
    searching = progress.part(0.06, 0.3, "Finding neighbours")
    found = nearest(rows.points, n_neighbors, searching, notes=notes)
    wanted = affinities(*found, perplexity, progress.part(0.3, 0.33))
    del rows, found
    forces = cancellable(
        lambda: _forces(wanted, start, k), progress.part(0.33, 0.33, "Loading t-SNE")
    )

    def result(layout: Singles, **details: Any) -> Components:
        return standalone(data, SIZES, scores=layout[homes, :k], notes=tuple(notes), **details)

    moving = progress.part(0.33, 1, "Moving the rows")
    with single_threaded_blas():
        layout, before, after = _descend(
            forces, start, descent, moving, lambda layout: result(layout, draft=True)
        )
    converged = before - after <= SETTLED_FALL * max(after, 1)
    if not converged:
        notes.append(f"The t-SNE map was still settling after {n_steps:,} steps. Allow more steps.")
    return result(layout, converged=converged, metrics={"kl_divergence": after})


def _start(data: Centred, kept: Ints, k: int, recipe: Recipe, progress: Progress) -> Singles:
    """(n_kept, 3) the first K principal scores, shrunk and jittered; other columns are zero."""
    principal = fit_pca(data, replace(recipe, k=k, variance_target=None), progress.part(0, 0.8))
    axes = principal.axes[:, :k] / np.sqrt(principal.variances[0])
    start: Floats = np.zeros((len(kept), 3))
    start[:, : axes.shape[1]] = data.project(axes, progress.part(0.8, 1))[kept]
    start[:, :k] += np.random.default_rng(recipe.seed).normal(0, JITTER, (len(kept), k))
    return np.asarray((start - start.mean(axis=0)) * START_DEVIATION, np.float32)


def _forces(wanted: Any, start: Singles, k: int) -> Any:
    """The forces, with their kernels imported and compiled by a first use."""
    from engine.methods.manifold.tsne_gradient import Forces

    forces = Forces(wanted, k)
    forces.regroup(start, SILENT)
    forces.gradient(start, 1, SILENT)
    return forces


def _descend(
    forces: Any,
    start: Singles,
    descent: Descent,
    progress: Progress,
    draft: Callable[[Singles], Components],
) -> tuple[Singles, float, float]:
    """The layout, with its divergence `JUDGED_STEPS` before the end and at the end."""
    layout, move, gains = start.copy(), np.zeros_like(start), np.ones_like(start)
    n_rows, n_steps, drafted, before = len(layout), descent.n_steps, -np.inf, 0.0
    for step in range(n_steps):
        here = progress.part(step / n_steps, step / n_steps)
        if step % max(ROWS_PER_REPORT // max(n_rows, 1000), 1) == 0:
            due = progress.listener is not None and time.perf_counter() - drafted >= DRAFT_S
            drafted = time.perf_counter() if due else drafted
            here(0, draft(layout) if due else None)
        within = here if n_rows > ROWS_PER_REPORT else SILENT
        if step == EXAGGERATED_STEPS:
            # Exaggeration can squash an axis flat, and a flat axis would never open again.
            layout += start
            move[:], gains[:] = 0, 1
        if step % REGROUP_STEPS == 0:
            forces.regroup(layout, within)
        if step == n_steps - JUDGED_STEPS:
            before = forces.divergence(layout, here)
        exaggeration = descent.exaggeration if step < EXAGGERATED_STEPS else 1.0
        gradient = forces.gradient(layout, exaggeration, within)
        # A coordinate that is still going downhill speeds up; one that overshot slows down.
        gains += (gradient * move < 0) * (0.19 + 0.2 * gains) + (0.01 - 0.2 * gains)
        move *= MOMENTUM
        move -= (descent.rate or n_rows / exaggeration) * gains * gradient
        layout += np.clip(move, -LONGEST_MOVE, LONGEST_MOVE, out=move)
        layout -= np.einsum("ij->j", layout) / n_rows
    return layout, before, forces.divergence(layout, progress.part(1, 1))


TSNE = Method(
    "tSNE",
    fit_tsne,
    PCA.wants_correlation,
    "t-SNE",
    "For seeing clusters: it keeps each row near its neighbours.",
    OPTIONS,
    described=(
        "Gaussian affinities over three times as many Euclidean neighbours as the perplexity were "
        "matched by a Student's t kernel with one degree of freedom. The map started from the "
        "principal components, which set its orientation, and attraction was exaggerated "
        f"{EXAGGERATION:.0f}-fold for the first {EXAGGERATED_STEPS} steps. Repulsion was summed "
        "through a Barnes-Hut tree."
    ),
    caution="The distances between clusters, and their sizes, mean nothing.",
    on_principal=False,
)
