"""Isomap: distances along the neighbour graph, and the flat map that keeps them.

Tenenbaum, de Silva and Langford (2000), "A global geometric framework for nonlinear dimensionality
reduction".
Landmarks: de Silva and Tenenbaum (2003), "Global versus local methods in nonlinear dimensionality
reduction".
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csgraph

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, single_threaded_blas, spans
from engine.linalg.spectrum import descending_eigh
from engine.methods.neighbors import graph
from engine.methods.neighbors.graph import Distinct, Sparse
from engine.methods.neighbors.nearest import nearest

SEARCHED_LINKS = 1 << 20  # in one call of scipy's search, which holds the GIL
BLOCK_WORK = 1 << 28
SUBSPACE = 60
# The last few are each the row farthest from the others: an outlier is misplaced unless it is one.
FARTHEST_LANDMARKS = 5
NEGLIGIBLE_SHARE = 1e-6  # of the top eigenvalue; distances have float32's digits
SHORTEST = 1e-30  # a sparse matrix takes a length of zero for no link


def unroll(
    rows: Distinct, k: int, n_neighbors: int, n_landmarks: int, seed: int, progress: Progress
) -> tuple[Floats, list[str]]:
    """A place (n, k) for each distinct row, in the units of the data; and notes."""
    n, notes = len(rows.points), rows.notes()
    n_landmarks = min(n_landmarks, n)
    needed = 4 * n * (n_landmarks + 4 * SUBSPACE) + 64 * n_landmarks**2
    require_memory(needed, "Isomap", "Use fewer landmarks.")
    n_neighbors = graph.capped(n_neighbors, n - 1, notes)
    neighbors, distances = nearest(rows.points, n_neighbors, progress.part(0, 0.3), notes=notes)
    lengths, parts = cancellable(partial(_graph, neighbors, distances), progress.part(0.3, 0.3))
    if parts.any():
        joining = progress.part(0.3, 0.5)
        notes.append(
            graph.parts_note(
                parts[rows.of_row], rows.points, n_neighbors, graph.connected_parts, joining
            )
        )
    if np.bincount(parts).max() > n_landmarks:
        notes.append(
            f"The map is approximate: it keeps the distances to {n_landmarks:,} landmark rows."
        )
    flatten = partial(_flatten, k, n_landmarks, np.random.default_rng(seed))
    with single_threaded_blas():
        layout = graph.map_parts(lengths, parts, k, flatten, progress.part(0.5, 1))
    if (n_used := np.count_nonzero(layout.any(axis=0))) < k:
        notes.append(f"Components after the first {n_used} are negligible, and set to zero.")
    return layout * rows.unit, notes


def _graph(neighbors: Ints, distances: Floats) -> tuple[Sparse, Ints]:
    lengths = graph.links(neighbors, np.maximum(distances, SHORTEST, dtype=np.float64))
    return lengths.maximum(lengths.T), graph.connected_parts(neighbors)


def _flatten(
    k: int, n_landmarks: int, random: np.random.Generator, lengths: Sparse, progress: Progress
) -> Floats:
    """(n, up to k) for one connected graph."""
    n = lengths.shape[0]
    # Rows that are close in the graph become close in memory, which speeds up every search.
    order = csgraph.reverse_cuthill_mckee(lengths, symmetric_mode=True)
    place = np.argsort(order)
    lengths = cancellable(lambda: lengths[order][:, order], progress.part(0, 0))
    landmarks = place[random.permutation(n)[:n_landmarks]]
    squares = np.empty((len(landmarks), n), np.float32)
    longest, gaps = lengths.data.max(), np.full(n, np.inf)
    n_random = len(landmarks) - (FARTHEST_LANDMARKS if n_landmarks < n else 0)
    batches = spans(n_random, max(SEARCHED_LINKS // lengths.nnz, 1))
    for some in batches + [slice(at, at + 1) for at in range(n_random, len(landmarks))]:
        progress(0.9 * some.start / len(landmarks))
        if some.start >= n_random:
            landmarks[some] = gaps.argmax()
        found = np.square(csgraph.dijkstra(lengths, indices=landmarks[some]) / longest)
        np.minimum(gaps, found.min(axis=0), out=gaps)
        squares[some] = found - found.mean(axis=1, keepdims=True)
    layout: Floats = _scale(squares, landmarks, k, progress.part(0.9, 1))[place] * longest
    return layout


def _scale(squares: Floats, landmarks: Ints, k: int, progress: Progress) -> Floats:
    """Classical scaling (n, up to k) from squared distances (n_landmarks, n) with centred rows.

    Centred both ways, these are rows of the matrix of inner products. Their leading singular
    vectors span its leading eigenvectors, and the small problem in that span is solved exactly.
    """
    size, n = squares.shape
    blocks = spans(n, max(BLOCK_WORK // size**2, 16))

    def products(columns: slice) -> Floats:
        block = squares[:, columns].astype(np.float64)
        return np.asarray((block.mean(axis=0) - block) / 2)

    def add_up(some: Iterator[slice]) -> Floats:
        total = np.zeros((size, size))
        for block in map(products, some):
            total += block @ block.T
        return total

    first, *others = in_threads(add_up, blocks, progress.part(0, 0.7))
    values, left = descending_eigh(sum(others, first), progress.part(0.7, 0.7))
    rank = min(SUBSPACE, int(np.count_nonzero(values > NEGLIGIBLE_SHARE**2 * values[0])))
    singular, left = np.sqrt(values[:rank]), left[:, :rank]
    basis = np.empty((n, rank))
    for columns in blocks:
        progress(0.7 + 0.3 * columns.start / n)
        basis[columns] = products(columns).T @ (left / singular)
    # Each vector is scaled at the landmarks, where the products are known on both sides.
    at_landmarks = basis[landmarks] - basis[landmarks].mean(axis=0)
    small = np.linalg.lstsq(at_landmarks, left * singular)[0]
    values, vectors = descending_eigh((small + small.T) / 2, progress.part(1, 1))
    k = min(k, int(np.count_nonzero(values > NEGLIGIBLE_SHARE * values[0])))
    return np.asarray(basis @ (vectors[:, :k] * np.sqrt(values[:k])))
