"""The one neighbour search. Importing this is cheap: its kernels load on first use."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints
from engine.data.centred import Centred
from engine.errors import InputError
from engine.memory import require_memory
from engine.parallel import cancellable, in_lanes, spans
from engine.progress import Progress

Singles = NDArray[np.float32]
Rows = NDArray[np.int32]
Keys = NDArray[np.int64]

MOST_ROWS = 500_000
SPARE = 8  # candidates kept beyond those asked for, so that rounding seldom forces a second look
BLOCK_CELLS = 1 << 20
TILE_WORK = 1 << 28
EMPTY = np.int64(np.float32(np.inf).view(np.int32)) << 32
ADVICE = "Use PCA, or fewer rows."


def points_of(data: Centred, progress: Progress) -> tuple[Singles, float]:
    """The centred, scaled rows (n, d) over `unit`, their root mean square length; and `unit`."""
    n_rows, n_columns = data.shape
    _require_few_enough(n_rows)
    require_memory(8 * n_rows * n_columns, "Finding neighbours", ADVICE, (n_rows, "rows"))
    largest = float(data.spread.max())
    unit = largest * float(np.linalg.norm(data.spread / largest))
    points = np.empty(data.shape, np.float32)

    def fill(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            np.multiply(data.read(rows), 1 / unit, out=points[rows])

    in_lanes(fill, spans(n_rows, max(BLOCK_CELLS // 8 // n_columns, 1)), progress)
    return points, unit


def distinct(points: Singles, progress: Progress) -> tuple[Ints, Ints]:
    """The first of each set of equal rows, in order; and (n,) each row's place among those."""
    n_rows, n_columns = points.shape
    mixers = np.random.default_rng(0).integers(1 << 63, size=n_columns, dtype=np.uint64) | 1
    hashes, firsts = np.empty(n_rows, np.uint64), np.arange(n_rows)
    blocks = spans(n_rows, max(BLOCK_CELLS // 4 // n_columns, 1))
    for rows in blocks:
        progress(rows.start / n_rows)
        hashes[rows] = np.einsum("ij,j->i", (points[rows] + 0).view(np.uint32), mixers)
    _, leaders, sets = np.unique(hashes, return_index=True, return_inverse=True)
    for rows in blocks:
        later = firsts[rows][leaders[sets[rows]] != firsts[rows]]
        equal = later[(points[later] == points[leaders[sets[later]]]).all(axis=1)]
        firsts[equal] = leaders[sets[equal]]
        progress(1)
    leads = firsts == np.arange(n_rows)
    return np.flatnonzero(leads), (np.cumsum(leads) - 1)[firsts]


def search_notes(points: Singles) -> tuple[str, ...]:
    """What to tell the user about `nearest` on all of `points`: nothing, where it is exact."""
    return ()


def nearest(
    points: Singles, n_neighbours: int, progress: Progress, queries: Ints | None = None
) -> tuple[Rows, Singles]:
    """Rows and distances (n_queries, n_neighbours) of the nearest other `points` (n, d).

    Exact, nearest first, with ties by row number. `queries` are row numbers; by default all.
    `n_neighbours` must be from 1 to n - 1.
    """
    n_rows = len(points)
    if not 0 < n_neighbours < n_rows:
        raise InputError(f"{n_rows:,} rows are too few for {n_neighbours:,} neighbours each.")
    if queries is None:
        _require_few_enough(n_rows)
    asked = np.arange(n_rows) if queries is None else np.array(queries, np.int64)
    points = np.require(points, np.float32, ["C", "W"])
    n_kept = min(n_neighbours + SPARE, n_rows - 1)
    require_memory(24 * len(asked) * n_kept + points.nbytes, "Finding neighbours", ADVICE)
    kernels = cancellable(_kernels, progress.part(0, 0))
    keys = _scan(points, asked, n_kept, False, progress.part(0, 0.9))
    unseen = keys[:, 0].copy()  # no row that was passed over has a smaller key

    def refine(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            kernels.measure(points, asked[rows], keys[rows])
            keys[rows].sort(axis=1)

    step = max(8 * BLOCK_CELLS // (n_kept * (points.shape[1] + 32)), 1)
    in_lanes(refine, spans(len(asked), step), progress.part(0.9, 0.95))
    keys = keys[:, :n_neighbours]
    if n_kept < n_rows - 1 and len(doubted := np.flatnonzero(keys[:, -1] > unseen)):
        again = _scan(points, asked[doubted], n_neighbours, True, progress.part(0.95, 1))
        keys[doubted] = np.sort(again, axis=1)
    return keys.astype(np.int32), np.sqrt((keys >> 32).astype(np.int32).view(np.float32))


def _require_few_enough(n_rows: int) -> None:
    if n_rows > MOST_ROWS:
        raise InputError(
            f"Neighbours are found for up to {MOST_ROWS:,} rows, and this has {n_rows:,}. {ADVICE}"
        )


def _kernels() -> Any:
    """Import the kernels and compile them, by running them on nothing."""
    kernels = import_module("engine.methods.neighbour_kernels")
    points, rows, keys = np.empty((0, 0), np.float32), np.arange(0), np.empty((0, 0), np.int64)
    kernels.measure(points, rows, keys)
    kernels.offer(points, points, rows, 0, keys, False)
    return kernels


def _scan(points: Singles, asked: Ints, size: int, exactly: bool, progress: Progress) -> Keys:
    """Heaps (n_asked, size) of the best keys, by lower bounds or else `exactly`."""
    from engine.methods.neighbour_kernels import offer

    n_rows, n_columns = points.shape
    # Shortened by the rounding of a float32 product, these make each square a lower bound.
    slack = np.finfo(np.float32).eps * (8 + 2 * np.sqrt(n_columns))
    lengths = (np.einsum("ij,ij->i", points, points, dtype=float) * (1 - slack)).astype(np.float32)
    heaps = np.full((len(asked), size), EMPTY)
    side = int(np.clip(np.sqrt(TILE_WORK / n_columns), 16, 512))

    def work(tiles: Iterator[slice]) -> None:
        for rows in tiles:
            left = -2 * points[asked[rows]]
            for others in spans(n_rows, side):
                bounds = left @ points[others].T
                bounds += lengths[others]
                bounds += lengths[asked[rows], None]
                offer(bounds, points, asked[rows], others.start, heaps[rows], exactly)
                progress(rows.start / len(asked))

    in_lanes(work, spans(len(asked), side), progress)
    return heaps
