"""The one neighbour search. Importing this is cheap: its kernels load on first use."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, spans
from engine.data.centred import Centred
from engine.methods.neighbors.cells import Cells
from engine.methods.neighbors.cells import Singles as Singles

Rows = NDArray[np.int32]

MAX_ROWS = 500_000
BLOCK_CELLS = 1 << 17
ADVICE = "Use PCA, or fewer rows."
CELL_ROWS = 256
MIN_CELLS, MAX_CELLS = 8, 1024
QUERIES_FOR_A_CELL = 16  # with fewer, a cell costs more to make than it saves
# Up to either of these, exact answers are quick. Work is rows squared, times columns.
EXACT_COLUMNS, EXACT_WORK = 10, 1e11
CHECKED_ROWS = 500
RECALL = 0.997
SHORTEST_REACH = 1e-3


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

    in_threads(fill, spans(n_rows, max(BLOCK_CELLS // n_columns, 1)), progress)
    return points, unit


def nearest(
    points: Floats,
    n_neighbors: int,
    progress: Progress,
    queries: Ints | None = None,
    notes: list[str] | None = None,
) -> tuple[Rows, Singles]:
    """Rows and distances (n_queries, n_neighbours) of the nearest other `points` (n, d).

    Nearest first, with ties by row number. `queries` are row numbers; by default all.
    `n_neighbors` must be from 1 to n - 1. The answer is exact, unless the caller gives `notes`:
    then a large search may miss a few neighbours, and appends a sentence that says so.
    """
    n_rows, n_columns = points.shape
    if not 0 < n_neighbors < n_rows:
        raise InputError(f"{n_rows:,} rows are too few for {n_neighbors:,} neighbours each.")
    asked = np.arange(n_rows) if queries is None else np.array(queries, np.intp)
    _require_few_enough(len(asked))
    needed = 8 * len(asked) * n_neighbors + 4 * points.size
    require_memory(needed, "Finding neighbours", ADVICE)
    if not len(asked):
        return np.empty((0, n_neighbors), np.int32), np.empty((0, n_neighbors), np.float32)
    cancellable(_load, progress.part(0, 0))
    from engine.methods.neighbors.search import search

    n_cells = min(n_rows // CELL_ROWS, len(asked) // QUERIES_FOR_A_CELL, MAX_CELLS)
    singles = np.require(points, np.float32, ["C", "W"])
    cells = Cells(singles, n_cells if n_cells >= MIN_CELLS else 1, progress.part(0, 0.1))
    reach, large = 1.0, len(asked) * points.size > EXACT_WORK and n_columns > EXACT_COLUMNS
    if notes is not None and large and len(cells.centres) > 1:
        reach = _reach(cells, asked, n_neighbors, progress.part(0.1, 0.2))
        if reach < 1:
            notes.append(
                f"The neighbours are approximate. In a check on {CHECKED_ROWS} rows drawn at "
                f"random, at least {100 * RECALL:.1f} % were the true ones."
            )
    return search(cells, asked, n_neighbors, reach, progress.part(0.2, 1))


def _require_few_enough(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(
            f"Neighbours are found for up to {MAX_ROWS:,} rows, and this has {n_rows:,}. {ADVICE}"
        )


def _load() -> None:
    import_module("engine.methods.neighbors.search").compile_kernels()


def _reach(cells: Cells, asked: Ints, n_neighbors: int, progress: Progress) -> float:
    """The least reach that takes in `RECALL` of the true neighbours of a sample."""
    from engine.methods.neighbors.search import search

    sample = np.random.default_rng(0).choice(asked, CHECKED_ROWS, replace=len(asked) < CHECKED_ROWS)
    rows, distances = search(cells, sample, n_neighbors, 1.0, progress)
    ratios = []
    for some in spans(len(sample), cells.side):
        progress(1)
        floors = np.take_along_axis(cells.floors(sample[some]).T, cells.homes[rows[some]], axis=1)
        ratios.append(floors / np.maximum(distances[some, -1:] ** 2, np.finfo(np.float32).tiny))
    least = np.quantile(np.concatenate(ratios), RECALL, method="higher")
    return float(np.clip(least, SHORTEST_REACH, 1))
