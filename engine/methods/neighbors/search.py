"""Searching cells with float32 products, which only pick candidates: distances are measured."""

import threading
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Ints
from engine.core.progress import SILENT, Progress
from engine.core.threads import even_spans, in_threads, spans
from engine.methods.neighbors import kernels
from engine.methods.neighbors.cells import TILE_WORK, Cells, Singles

Keys = NDArray[np.int64]

SPARE = 6  # candidates kept beyond those asked for, so that rounding seldom forces a second look
EMPTY = np.int64(np.float32(np.inf).view(np.int32)) << 32
MIN_FOR_EACH_CELL = 32  # with fewer queries than this, a block mixes those of several cells
CLEARED_CELLS = 1 << 20
PAIR_WORK = 32  # what handling one pair costs, in multiplications


@cache
def compile_kernels() -> None:
    search(Cells(np.eye(2, dtype=np.float32), 1, SILENT), np.arange(2), 1, 1.0, SILENT)


def search(
    cells: Cells, queries: Ints, n_neighbors: int, reach: float, progress: Progress
) -> tuple[NDArray[np.int32], Singles]:
    """Sorted rows and distances (n_queries, n_neighbours).

    A cell is searched if its floor is within `reach` times the squared distance to beat. At 1 the
    answer is exact.
    """
    points, progress = cells.points, _never_falling(progress)
    n_kept = min(n_neighbors + SPARE, len(points) - 1)
    rows = np.empty((len(queries), n_neighbors), np.int32)
    distances = np.empty(rows.shape, np.float32)
    # Otherwise the first block's scattered writes would claim every page in one long pause.
    for some in spans(len(rows), CLEARED_CELLS // n_neighbors + 1):
        progress(0)
        rows[some], distances[some] = 0, 0

    def work(blocks: Iterator[Ints]) -> None:
        for block in blocks:
            asked = queries[block]
            floors = cells.floors(asked) / np.float32(reach)
            keys = _scan(cells, asked, floors, n_kept, False, progress)
            unseen = keys[:, 0].copy()  # no row that was passed over has a smaller key
            kernels.measure(points, asked, keys)
            keys = np.sort(keys, axis=1)[:, :n_neighbors]
            if n_kept < len(points) - 1 and (doubted := keys[:, -1] > unseen).any():
                floors = np.ascontiguousarray(floors[:, doubted])
                again = _scan(cells, asked[doubted], floors, n_neighbors, True, progress)
                keys[doubted] = np.sort(again, axis=1)
            rows[block], distances[block] = keys, np.sqrt(_squares_in(keys))

    most = int(np.clip(TILE_WORK // (n_kept * (points.shape[1] + 8 * PAIR_WORK)), 1, cells.side))
    if len(cells.centres) > 1 and len(queries) >= MIN_FOR_EACH_CELL * len(cells.centres):
        blocks = cells.by_home(queries, most)
    else:
        order = np.argsort(cells.homes[queries], kind="stable")
        blocks = [order[span] for span in even_spans(len(queries), most)]
    in_threads(work, blocks, progress)
    return rows, distances


def _scan(
    cells: Cells, asked: Ints, floors: Singles, size: int, exactly: bool, progress: Progress
) -> Keys:
    """Heaps (n_asked, size) of the best keys, by lower bounds or else `exactly`."""
    points, heaps = cells.points, np.full((len(asked), size), EMPTY)
    chosen, lengths = np.empty(len(asked), np.intp), np.empty(len(asked), np.float32)
    offsets = np.empty((len(asked), points.shape[1]), np.float32)
    # Near cells come first, so that the distances to beat fall early.
    order = np.argsort(floors.mean(axis=1)[cells.tile_cells], kind="stable")
    lowest, unreported = floors.min(axis=1)[cells.tile_cells], 0
    while len(order):
        tile, order = cells.tiles[order[0]], order[1:]
        n_chosen = kernels.choose(
            points, asked, heaps, floors[tile.cell], tile.rows[0], cells.centres[tile.cell],
            chosen, offsets, lengths,
        )  # fmt: skip
        if n_chosen == 0:
            order = order[lowest[order] <= _squares_in(heaps[:, 0]).max()]
            continue
        products = offsets[:n_chosen] @ tile.doubled.T
        kernels.offer(
            points, asked, heaps, chosen, lengths[:n_chosen] * (1 - cells.slack), products,
            tile.rows, tile.lengths, exactly,
        )  # fmt: skip
        unreported += (n_chosen + PAIR_WORK) * len(tile.rows) * (points.shape[1] + PAIR_WORK)
        if unreported >= TILE_WORK:
            unreported = 0
            progress(0)
    return heaps


def _squares_in(keys: Keys) -> Singles:
    return (keys >> 32).astype(np.int32).view(np.float32)


def _never_falling(progress: Progress) -> Progress:
    """Lets any thread call with 0, only to learn whether it was cancelled."""
    lock, reached = threading.Lock(), 0.0

    def listen(fraction: float, *_: object) -> None:
        nonlocal reached
        with lock:
            reached = max(reached, fraction)
            progress(reached)

    return Progress(listen)
