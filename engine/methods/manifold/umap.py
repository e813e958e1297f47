"""UMAP: a weighted neighbour graph, a spectral start, and stochastic descent.

McInnes, Healy and Melville (2018), "UMAP: uniform manifold approximation and projection for
dimension reduction".
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit
from scipy.optimize import curve_fit
from scipy.sparse.linalg import LinearOperator, eigsh

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, single_threaded_blas, spans
from engine.methods.neighbors import graph
from engine.methods.neighbors.graph import Distinct, Sparse
from engine.methods.neighbors.nearest import nearest

PUSHES = 5  # away from random rows, for each pull along a link
RATE_STEPS = 256
DROPPED_BITS = 18  # a squared distance finds its force by its exponent and five more bits
EPOCHS_FEW_ROWS, EPOCHS_MANY_ROWS, MANY_ROWS = 1000, 400, 10_000
START_WIDTH = 10
START_RESIDUAL = 1e-4
DENSE_SIZE = 100
LONGEST_MOVE = 4
BISECTIONS = 24
BLOCK_CELLS = 1 << 16
EDGES_A_CALL = 1 << 19
BYTES_A_LINK = 150
DRAFT_S = 0.07


def _move(
    layout: Any, edges: Any, due: Any, pull: Any, push: Any, epoch: int, step: Any, state: Any
) -> None:
    """Move `layout` (n, 3) in place, along those `edges` (head, tail, rate, phase) that are due.

    An edge is due in `rate` of every RATE_STEPS epochs. `due` is room for their numbers. `pull`
    and `push` are tables of force over distance. `state` (1,) is the random generator's.
    """
    n_due = np.uint64(0)
    for edge in range(len(edges)):  # without a branch, which could not be predicted
        due[n_due] = edge
        rate = edges[edge, 2]
        n_due += np.uint64((epoch * rate + edges[edge, 3]) & (RATE_STEPS - 1) < rate)
    n_rows, random = np.uint64(len(layout)), state[0]
    for turn in range(n_due):
        head, tail = edges[due[turn], 0], edges[due[turn], 1]
        x, y, z = layout[head, 0], layout[head, 1], layout[head, 2]
        dx, dy, dz = layout[tail, 0] - x, layout[tail, 1] - y, layout[tail, 2] - z
        bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32)
        force = step * pull[bits >> np.uint32(DROPPED_BITS)]
        layout[tail, 0] -= force * dx
        layout[tail, 1] -= force * dy
        layout[tail, 2] -= force * dz
        x, y, z = x + force * dx, y + force * dy, z + force * dz
        away_x = away_y = away_z = np.float32(0)
        for _ in range(PUSHES):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((random >> np.uint64(32)) * n_rows) >> np.uint64(32)
            dx, dy, dz = x - layout[other, 0], y - layout[other, 1], z - layout[other, 2]
            bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32)
            force = push[bits >> np.uint32(DROPPED_BITS)] * np.float32(other != head)
            away_x, away_y, away_z = away_x + force * dx, away_y + force * dy, away_z + force * dz
        layout[head, 0] = x + step * away_x
        layout[head, 1] = y + step * away_y
        layout[head, 2] = z + step * away_z
    state[0] = random


# With a signature it compiles on import, which the caller can wait for or walk away from.
move = njit(
    "void(f4[:, ::1], u4[:, ::1], u4[::1], f4[::1], f4[::1], i8, f4, u8[::1])",
    nogil=True,
    cache=True,
    fastmath={"contract"},
)(_move)


def lay_out(
    rows: Distinct,
    k: int,
    n_neighbors: int,
    min_distance: float,
    seed: int,
    draft: Callable[[Floats], object],
    progress: Progress,
) -> tuple[Floats, list[str]]:
    """A place (n, k) for each distinct row; and notes. `draft` makes a preview of such places."""
    n, notes, random = len(rows.points), rows.notes(), np.random.default_rng(seed)
    n_others = graph.capped(n_neighbors, n, notes) - 1
    require_memory(BYTES_A_LINK * n * n_others, "UMAP", "Use fewer neighbours.")
    searching = progress.part(0, 0.4, "Finding neighbours")
    neighbors, distances = nearest(rows.points, n_others, searching, notes=notes)
    progress = progress.part(0.4, 1, "Laying out the rows")
    waiting = progress.part(0, 0)
    strengths = np.empty(distances.shape, np.float32)
    for some in spans(n, max(BLOCK_CELLS // n_others, 1)):
        waiting(0)
        strengths[some] = memberships(distances[some])
    rates = cancellable(partial(_rates, neighbors, strengths), waiting)
    parts = cancellable(partial(graph.connected_parts, neighbors), waiting)
    if parts.any():
        sentence = graph.parts_sentence(parts[rows.of_row])
        notes.append(f"{sentence} No link joins them, so the gaps between them mean nothing.")
    with single_threaded_blas():
        start = graph.map_parts(rates, parts, k, partial(_spectral, k, n, random), waiting)
    layout = np.zeros((n, 3), np.float32)  # a flat map feels no force along its third axis
    layout[:, :k] = start * (START_WIDTH / np.ptp(start)) + random.normal(0, 1e-3, (n, k))
    edges = cancellable(partial(_edges, rates, random), waiting)
    _descend(layout, edges, min_distance, random, lambda: draft(layout[:, :k]), progress)
    return layout[:, :k], notes


def memberships(distances: Floats) -> Floats:
    """(n, k) strengths that fall from 1 at the nearest row, and sum to log2(k + 1)."""
    beyond = (distances - distances[:, :1]).T.copy()
    beyond /= -np.maximum(distances.mean(axis=1), np.finfo(np.float32).tiny)
    target = np.log2(len(beyond) + 1)
    # The rate of the fall is bisected as a power of two, from 2^-10 to 2^10 over the mean distance.
    power = np.zeros(len(distances), np.float32)
    for halving in range(BISECTIONS):
        total = np.exp(beyond * np.exp2(power)).sum(axis=0)
        power += np.sign(total - np.float32(target)) * (5 / 2**halving)
    return np.asarray(np.exp(beyond * np.exp2(power)).T)


def curve_for(min_distance: float) -> tuple[float, float]:
    """a and b, such that 1 / (1 + a d^2b) is near 1 up to `min_distance`, then falls as e^-d."""
    distances = np.linspace(0, 3, 300)[1:]
    wanted = np.exp(np.minimum(min_distance - distances, 0))
    (a, b), _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distances, wanted)
    return float(a), float(b)


def _rates(neighbors: Ints, strengths: Floats) -> Sparse:
    """(n, n) the chance that either row names the other, in whole steps of 1 / RATE_STEPS.

    The descent is chaotic. Whole steps keep nearly all rounding errors in the data out of it.
    """
    one_way = graph.links(neighbors, np.maximum(strengths, 1e-6))
    rates = one_way + one_way.T - one_way * one_way.T
    rates.data = np.maximum(np.rint(RATE_STEPS * rates.data, dtype=np.float64), 1)
    return rates


def _spectral(
    k: int, n_all: int, random: np.random.Generator, rates: Sparse, progress: Progress
) -> Floats:
    """(n, up to k) the smoothest vectors on one connected graph, sized by its share of rows."""
    n = rates.shape[0]
    scale = rates.sum(axis=1) ** -0.5

    def smooth(vector: Floats) -> Floats:
        progress(0)
        return np.asarray(scale * (rates @ (scale * vector)))

    if n <= DENSE_SIZE:
        vectors = np.linalg.eigh(rates.toarray() * np.outer(scale, scale))[1]
    else:
        operator, start = LinearOperator((n, n), smooth, dtype=float), random.standard_normal(n)
        vectors = eigsh(operator, k + 1, which="LA", v0=start, ncv=24, tol=START_RESIDUAL)[1]
    vectors = vectors[:, ::-1][:, 1 : k + 1]
    return np.asarray(vectors / np.ptp(vectors, axis=0) * np.sqrt(n / n_all))


def _edges(rates: Sparse, random: np.random.Generator) -> Ints:
    """(n_edges, 4) head, tail, rate and phase. Shuffled, so that no move waits for the last."""
    cells = rates.tocoo()
    phases = random.integers(RATE_STEPS, size=cells.nnz)
    edges = np.empty((cells.nnz, 4), np.uint32)
    for column, values in enumerate((cells.row, cells.col, cells.data, phases)):
        edges[:, column] = values
    return edges.take(random.permutation(cells.nnz), axis=0)


def _forces(min_distance: float) -> tuple[Floats, Floats]:
    """Pull and push over distance, for the middle of each range of float32 squared distances."""
    a, b = curve_for(min_distance)
    codes = (2 * np.arange(1 << 32 - DROPPED_BITS, dtype=np.uint32) + 1) << DROPPED_BITS - 1
    largest = np.float32(1e20).view(np.uint32)
    squares = np.maximum(np.minimum(codes, largest).view(np.float32), 1e-20, dtype=np.float64)
    closeness, most = 1 / (1 + a * squares**b), LONGEST_MOVE / np.sqrt(squares)
    pull = np.minimum(2 * a * b * squares ** (b - 1) * closeness, most)
    push = np.minimum(2 * b * closeness / (squares + 1e-3), most)
    return pull.astype(np.float32), push.astype(np.float32)


def _descend(
    layout: Floats,
    edges: Ints,
    min_distance: float,
    random: np.random.Generator,
    draft: Callable[[], object],
    progress: Progress,
) -> None:
    """Move `layout` (n, 3) in place. One thread does it all, so a seed gives one result."""
    n_epochs = EPOCHS_FEW_ROWS if len(layout) <= MANY_ROWS else EPOCHS_MANY_ROWS
    pull, push = _forces(min_distance)
    due = np.empty(min(len(edges), EDGES_A_CALL), np.uint32)
    state = random.integers(1 << 63, size=1, dtype=np.uint64)
    next_draft = 0.0
    for epoch in range(n_epochs):
        step = 1 - epoch / n_epochs
        for some in spans(len(edges), EDGES_A_CALL):
            preview = None
            if progress.listener is not None and time.perf_counter() >= next_draft:
                next_draft, preview = time.perf_counter() + DRAFT_S, draft()
            progress(epoch / n_epochs, preview)
            move(layout, edges[some], due, pull, push, epoch, step, state)
