"""Compiled loops of the neighbour search.

A candidate is one int64 key: the bits of its squared float32 distance, then its row number. Keys
therefore sort by distance with ties by row, whatever order they were found in. Each query keeps
its best keys in a heap, the worst first.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
STRIDE = 32  # products that are tested at once, in vector registers


@njit(nogil=True, cache=True)
def _replace_worst(heaps: Array, query: int, square: Any, row: int) -> Any:
    """Offer `row` to a heap, and return the worst squared distance then in it."""
    key = (np.int64(np.float32(square).view(np.int32)) << 32) | row
    if key < heaps[query, 0]:
        size, at, child = heaps.shape[1], 0, 1
        while child < size:
            other = child + (child + 1 < size)
            child += heaps[query, other] > heaps[query, child]
            if heaps[query, child] <= key:
                break
            heaps[query, at] = heaps[query, child]
            at, child = child, 2 * child + 1
        heaps[query, at] = key
    return np.int32(heaps[query, 0] >> 32).view(np.float32)


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _square(points: Array, a: int, b: int) -> Any:
    total = np.float32(0)
    for column in range(points.shape[1]):
        gap = points[a, column] - points[b, column]
        total += gap * gap
    return total


@njit(nogil=True, cache=True)
def measure(points: Array, queries: Array, keys: Array) -> None:
    """Put true distances, from differences, into `keys` (n_queries, m)."""
    for query in range(len(queries)):
        for place in range(keys.shape[1]):
            row = keys[query, place] & 0xFFFFFFFF
            square = np.float32(_square(points, queries[query], row))
            keys[query, place] = (np.int64(square.view(np.int32)) << 32) | row


@njit(nogil=True, cache=True)
def offer(
    bounds: Array, points: Array, queries: Array, first: int, heaps: Array, exactly: bool
) -> None:
    """Offer rows from `first` on, by `bounds` (n_queries, n) under their squared distances.

    With `exactly`, those that pass are measured, and enter by their true distance.
    """
    for query in range(len(queries)):
        worst = np.int32(heaps[query, 0] >> 32).view(np.float32)
        for column in range(bounds.shape[1]):
            if bounds[query, column] <= worst and first + column != queries[query]:
                square = bounds[query, column] if bounds[query, column] > 0 else np.float32(0)
                if exactly:
                    if worst == 0:  # rows come in order, so no later one can win a tie
                        break
                    square = _square(points, queries[query], first + column)
                worst = _replace_worst(heaps, query, square, first + column)
