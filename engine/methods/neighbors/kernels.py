"""Compiled loops of the neighbour search.

A candidate is one int64 key: the bits of its squared float32 distance, then its row number. Keys
therefore sort by distance with ties by row, whatever order they were found in. Each query keeps
its best keys in a heap, the worst first.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
Loop = TypeVar("Loop")
ZERO = np.float32(0)

# Sums may be reordered, but infinity, which marks an empty place, keeps its meaning.
kernel: Callable[[Loop], Loop] = njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})


@kernel
def _key(square: Any, row: int) -> Any:
    return (np.int64(np.float32(square).view(np.int32)) << 32) | row


@kernel
def _square(points: Array, a: int, b: int) -> Any:
    total = ZERO
    for column in range(points.shape[1]):
        gap = points[a, column] - points[b, column]
        total += gap * gap
    return total


@kernel
def measure(points: Array, queries: Array, keys: Array) -> None:
    """Put true distances, from differences, into `keys` (n_queries, m)."""
    for query in range(len(queries)):
        for place in range(keys.shape[1]):
            row = keys[query, place] & 0xFFFFFFFF
            keys[query, place] = _key(_square(points, queries[query], row), row)


@kernel
def choose(
    points: Array,
    queries: Array,
    heaps: Array,
    floors: Array,
    first: int,
    centre: Array,
    chosen: Array,
    offsets: Array,
    lengths: Array,
) -> int:
    """Count the queries that rows from `first` on, no nearer than their `floors`, could improve.

    They go in `chosen`, with their `offsets` from `centre` and those offsets' squared `lengths`.
    """
    n_chosen = 0
    for query in range(len(queries)):
        if _key(floors[query], first) < heaps[query, 0]:
            length, row = ZERO, queries[query]
            for column in range(len(centre)):
                offset = offsets[n_chosen, column] = points[row, column] - centre[column]
                length += offset * offset
            chosen[n_chosen], lengths[n_chosen] = query, length
            n_chosen += 1
    return n_chosen


@kernel
def offer(
    points: Array,
    queries: Array,
    heaps: Array,
    chosen: Array,
    lengths: Array,
    products: Array,
    rows: Array,
    row_lengths: Array,
    exactly: bool,
) -> None:
    """Offer `rows` to the `chosen` queries. Lengths plus `products` are under the true squares.

    With `exactly`, a row that passes is measured, and enters by its true distance.
    """
    size, passed = heaps.shape[1], np.empty(len(rows), np.uint32)
    for at in range(len(products)):
        query, length, n_passed = chosen[at], lengths[at], 0
        worst = np.int32(heaps[query, 0] >> 32).view(np.float32)
        for column in range(len(rows)):
            square = products[at, column] = products[at, column] + row_lengths[column] + length
            n_passed += square <= worst
        if n_passed == 0:
            continue
        n_passed = 0
        for column in range(len(rows)):
            passed[np.uint64(n_passed)] = column
            n_passed += products[at, column] <= worst
        for place in range(n_passed):
            square, row = products[at, passed[place]], rows[passed[place]]
            key = _key(square if square > 0 else ZERO, row)
            if exactly and key < heaps[query, 0]:
                key = _key(_square(points, queries[query], row), row)
            if key >= heaps[query, 0] or row == queries[query]:
                continue
            parent, child = 0, 1
            while child < size:
                other = np.uint64(child + (child + 1 < size))
                child += heaps[query, other] > heaps[query, np.uint64(child)]
                larger = heaps[query, np.uint64(child)]
                if larger <= key:
                    break
                heaps[query, np.uint64(parent)] = larger
                parent, child = child, 2 * child + 1
            heaps[query, parent] = key
