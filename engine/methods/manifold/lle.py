"""Locally linear embedding (LLE): each row as a blend of its neighbours, kept in the map.

Roweis and Saul (2000), "Nonlinear dimensionality reduction by locally linear embedding".
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import coo_array, csgraph, eye_array
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from engine.core.arrays import Bools, Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, single_threaded_blas, spans
from engine.methods.neighbors import graph
from engine.methods.neighbors.graph import Distinct, Sparse
from engine.methods.neighbors.nearest import nearest

USUAL_LANDMARKS = 5_000
QUICK_SEARCH = 1e11  # rows squared, times columns
RIDGE = 1e-3  # of a patch's summed squared distances
BLOCK_CELLS = 1 << 18
DENSE_SIZE = 100
WEAK_ANCHOR = 1e-4
RESIDUAL = 1e-10


def unroll(
    rows: Distinct, k: int, n_neighbors: int, asked: int | None, seed: int, progress: Progress
) -> tuple[Floats, list[str]]:
    """A place (n, k) for each distinct row, from the landmarks `asked` for; and notes."""
    n, notes, random = len(rows.points), rows.notes(), np.random.default_rng(seed)
    n_landmarks = min(asked or USUAL_LANDMARKS, n)
    # At worst, the factors of the sparse matrix are dense.
    require_memory(12 * n_landmarks**2, "LLE", "Use fewer landmarks.")
    found = None
    if asked is None and n > n_landmarks:
        found = _thin_graph(rows.points, n_neighbors, progress.part(0, 0.1))
        n_landmarks = n_landmarks if found is None else n
    drawn = random.permutation(n)
    landmarks, others = np.sort(drawn[:n_landmarks]), drawn[n_landmarks:]
    points = rows.points[landmarks]
    n_neighbors = graph.capped(n_neighbors, n_landmarks - 1, notes)
    if found is None:
        found, _ = nearest(points, n_neighbors, progress.part(0.1, 0.15))
    parts = graph.closed_parts(found)
    neighbors = _keeping(found, parts[found] == parts[:, None])
    weights = _weights(rows.points, landmarks, points, neighbors, progress.part(0.15, 0.2))
    solve = partial(_flattest, k, n_landmarks, random)
    with single_threaded_blas():
        blends = graph.links(neighbors, weights)
        placed = graph.map_parts(blends, parts, k, solve, progress.part(0.2, 0.5))
    layout, part_of = np.empty((n, k)), np.empty(n, np.intp)
    layout[landmarks], part_of[landmarks] = placed, parts
    for some in spans(len(others), max(n_landmarks // 2, 256)):
        step = progress.part(
            0.5 + 0.4 * some.start / len(others), 0.5 + 0.4 * some.stop / len(others)
        )
        batch = others[some]
        near = _nearest_landmarks(points, rows.points[batch], n_neighbors, step.part(0, 0.8))
        part_of[batch] = parts[near[:, 0]]
        near = _keeping(near, parts[near] == parts[near[:, :1]])
        weights = _weights(rows.points, batch, points, near, step.part(0.8, 1))
        layout[batch] = np.einsum("ij,ijk->ik", weights, placed[near])
    if parts.any():
        of_row, joining = part_of[rows.of_row], progress.part(0.9, 1)
        notes.append(graph.parts_note(of_row, points, n_neighbors, graph.closed_parts, joining))
    if len(others):
        notes.append(
            f"The map is approximate: it was fitted to {n_landmarks:,} landmark rows, drawn at "
            "random, and the other rows were placed among them."
        )
    return layout, notes


def _thin_graph(points: Floats, n_neighbors: int, progress: Progress) -> Ints | None:
    """Every row's neighbours, if fitting them all is no more work than the usual landmarks can be.

    That holds for a true sheet. The work of factorising is bounded by the graph's squared widths.
    """
    n = len(points)
    if n * points.size > QUICK_SEARCH:
        return None
    neighbors, _ = nearest(points, n_neighbors, progress)

    def work() -> float:
        one_way = graph.links(neighbors)
        both_ways = one_way + one_way.T
        place = np.argsort(csgraph.reverse_cuthill_mckee(both_ways, symmetric_mode=True))
        first = np.minimum.reduceat(place[both_ways.indices], both_ways.indptr[:-1])
        return float(np.sum(np.maximum(place - first, 0.0) ** 2))

    return neighbors if cancellable(work, progress.part(1, 1)) <= USUAL_LANDMARKS**3 / 3 else None


def _keeping(neighbors: Ints, allowed: Bools) -> Ints:
    """Each row's first allowed neighbour stands in for those that are not allowed."""
    first = np.take_along_axis(neighbors, allowed.argmax(axis=1)[:, None], axis=1)
    return np.where(allowed, neighbors, first)


def _nearest_landmarks(landmarks: Floats, points: Floats, k: int, progress: Progress) -> Ints:
    """(n_points, k). The search sees the points too, so it widens until it has k landmarks."""
    pool = np.vstack([landmarks, points])
    result = np.empty((len(points), k), np.int32)
    pending, width = np.arange(len(points)), k * len(pool) // len(landmarks) + k
    while len(pending):
        found, _ = nearest(pool, min(width, len(pool) - 1), progress, pending + len(landmarks))
        order = np.argsort(found >= len(landmarks), axis=1, kind="stable")[:, :k]
        result[pending] = np.take_along_axis(found, order, axis=1)
        pending = pending[result[pending, -1] >= len(landmarks)]
        width, progress = 2 * width, progress.part(1, 1)
    return result


def _weights(
    points: Floats, rows: Ints, landmarks: Floats, neighbors: Ints, progress: Progress
) -> Floats:
    """(n, k), summing to 1, that best rebuild `points[rows]` from `landmarks[neighbours]`."""
    n, k = neighbors.shape
    weights = np.empty((n, k))

    def solve(blocks: Iterator[slice]) -> None:
        for some in blocks:
            patches = landmarks[neighbors[some]].astype(np.float64)
            patches -= points[rows[some], None]
            grams = patches @ patches.transpose(0, 2, 1)
            grams /= np.trace(grams, axis1=1, axis2=2)[:, None, None]
            weights[some] = np.linalg.solve(grams + RIDGE * np.eye(k), np.ones(k))

    in_threads(solve, spans(n, max(BLOCK_CELLS // (k * (k + points.shape[1])), 1)), progress)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _flattest(
    k: int, n_all: int, random: np.random.Generator, blends: Sparse, progress: Progress
) -> Floats:
    """(n, up to k): the centred vectors that `blends` changes least, for one closed part.

    All `n_all` rows together would get a variance of 1; a part gets its share of that.
    """
    n = blends.shape[0]
    k = min(k, n - 1)
    errors = eye_array(n) - blends
    if n <= DENSE_SIZE:
        centred = np.linalg.qr(np.ones((n, 1)), mode="complete").Q[:, 1:]
        vectors = centred @ np.linalg.svd(errors @ centred).Vh[::-1][:k].T
    else:
        solve = partial(_least_singular, errors, k, _likely_anchor(blends), random.normal(size=n))
        vectors = cancellable(solve, progress)
    return np.asarray(vectors * np.sqrt((n - 1) * n / n_all))


def _likely_anchor(blends: Sparse) -> int:
    """The row that most others lean on, among those that all rows lead to."""
    _, closed = graph.closed_groups(blends)
    return int(np.argmax(np.bincount(blends.indices, minlength=len(closed)) * closed))


def _least_singular(errors: Sparse, k: int, anchor: int, start: Floats) -> Floats:
    """(n, k) by Lanczos on the pseudo-inverse of `errors.T @ errors`, from factors of `errors`.

    `errors` is far sparser than that product, and maps a constant to zero. Adding 1 to the
    anchor's diagonal cell makes it invertible and changes no solution, provided that the anchor
    has a share in the left null vector.
    """
    for _ in range(2):
        pin = coo_array(([1.0], ([anchor], [anchor])), shape=errors.shape)
        # The default ordering is kept: scipy holds the GIL for it, and the others can be slow.
        pinned = (errors + pin).tocsc()
        factors = splu(pinned, diag_pivot_thresh=0.01, options={"SymmetricMode": True})
        null = factors.solve(pin.diagonal(), "T")
        if abs(null[anchor]) >= WEAK_ANCHOR * np.abs(null).max():
            break
        anchor = int(np.abs(null).argmax())
    null /= np.linalg.norm(null)

    def apply(vector: Floats) -> Floats:
        half = factors.solve(vector - vector.mean(), "T")
        whole = factors.solve(half - null * (null @ half))
        return np.asarray(whole - whole.mean())

    inverse = LinearOperator(errors.shape, apply, dtype=np.float64)
    vectors: Floats = eigsh(inverse, k, v0=start, ncv=2 * k + 6, tol=RESIDUAL)[1]
    factors = None  # scipy frees their memory only on the thread that made them
    return vectors[:, ::-1]
