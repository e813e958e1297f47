"""The gradient of t-SNE: attraction along the affinities, and repulsion through a k-d tree.

Barnes-Hut: Barnes and Hut (1986), "A hierarchical O(N log N) force-calculation algorithm".
Its use in t-SNE: van der Maaten (2014), "Accelerating t-SNE using tree-based algorithms".
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.core.arrays import Ints
from engine.core.progress import Progress
from engine.core.threads import even_spans, in_threads, spans
from engine.methods.manifold import tsne_kernels as kernels
from engine.methods.manifold.tsne_kernels import BRANCHES, GROUP, MASS, PADDING
from engine.methods.neighbors.nearest import Singles

REACH = 0.02  # the most variance, over 1 + d^2, at which a cell acts as one body
BLOCK_EDGES = 1 << 19
MIN_ROWS_FOR_THREADS = 3000  # under this, starting threads costs more than it saves


class Forces:
    """Forces on layouts (n, 3) that use `k` axes, for sparse symmetric `affinities` (n, n)."""

    def __init__(self, affinities: Any, k: int) -> None:
        n_rows = affinities.shape[0]
        self._starts = affinities.indptr.astype(np.uint64)
        self._columns = affinities.indices.astype(np.uint32)
        self._weights = affinities.data.astype(np.float32)
        self._bend = np.float32(4 / k)
        self._order = np.arange(n_rows, dtype=np.uint32)
        self._runs = _runs(n_rows)
        self._children, masses = _tree(n_rows)
        self._cells = np.zeros((len(masses), 5), np.float32)
        self._cells[:, MASS] = masses
        self._blocks = _blocks(n_rows, len(self._columns))

    def regroup(self, layout: Singles, progress: Progress) -> None:
        """Put rows that lie together into one cell. A stale grouping is slower, but as right."""
        for level in self._runs:
            kernels.split(layout, self._order, level)
            progress(0)

    def gradient(self, layout: Singles, exaggeration: float, progress: Progress) -> Singles:
        """(n, 3) a quarter of the gradient of the divergence."""
        pull, push, total = self._sums(layout, progress)
        pull *= exaggeration
        push *= 1 / total
        pull -= push
        return pull

    def divergence(self, layout: Singles, progress: Progress) -> float:
        """The Kullback-Leibler divergence of the layout's affinities from the data's, in nats."""
        axes, counts = layout.T.copy(), np.diff(self._starts).astype(np.intp)

        def add_up(blocks: Iterator[slice]) -> float:
            total = 0.0
            for rows in blocks:
                edges = slice(self._starts[rows.start], self._starts[rows.stop])
                others, weights = self._columns[edges].astype(np.intp), self._weights[edges]
                gaps = (axis[rows].repeat(counts[rows]) - axis[others] for axis in axes)
                ratios = weights * (1 + sum(gap**2 for gap in gaps))
                total += np.sum(weights * np.log(ratios), dtype=float)
            return total

        pulled = sum(in_threads(add_up, self._blocks, progress))
        return max(float(pulled + np.log(self._sums(layout, progress)[2])), 0.0)

    def _sums(self, layout: Singles, progress: Progress) -> tuple[Singles, Singles, float]:
        pull, push = np.empty_like(layout), np.empty_like(layout)
        totals = np.zeros(len(self._blocks))
        kernels.summarise(layout, self._order, self._children, self._cells)

        def work(blocks: Iterator[slice]) -> None:
            room = len(self._cells) + PADDING
            queues, sources = np.empty((2, room), np.uint32), np.zeros((5, room), np.float32)
            for rows in blocks:
                kernels.attract(
                    layout, self._starts, self._columns, self._weights, pull[rows], rows.start
                )
                totals[rows.start // self._blocks[0].stop] = kernels.repel(
                    self._cells, self._children, self._order, rows.start, rows.stop,
                    np.float32(REACH), self._bend, queues, sources, push,
                )  # fmt: skip

        in_threads(work, self._blocks, progress)
        return pull, push, float(totals.sum())


def _blocks(n_rows: int, n_edges: int) -> list[slice]:
    """Whole groups of rows, as many for each thread."""
    most = BLOCK_EDGES * n_rows // n_edges
    if n_rows >= MIN_ROWS_FOR_THREADS:
        most = min(most, n_rows - 1)
    size = even_spans(n_rows, most)[0].stop
    return spans(n_rows, size + -size % GROUP)


def _runs(n_rows: int) -> list[Ints]:
    """For each level from the top, (m, 3) the start, middle and stop of the runs to halve."""
    runs, half = [], BRANCHES
    while half < n_rows:
        middles = np.arange(half, n_rows, 2 * half)
        runs.append(np.column_stack([middles - half, middles, np.minimum(middles + half, n_rows)]))
        half *= 2
    return runs[::-1]


def _tree(n_rows: int) -> tuple[Ints, Ints]:
    """Each cell's first child (-1 for none) and mass, level by level from the rows to the root."""
    children, masses, start = [np.full(n_rows, -1)], [np.ones(n_rows, np.int64)], 0
    while len(masses[-1]) > 1:
        padding = (0, -len(masses[-1]) % BRANCHES)
        children[-1] = np.pad(children[-1], padding, constant_values=-1)
        below = masses[-1] = np.pad(masses[-1], padding)
        children.append(np.arange(start, start + len(below), BRANCHES))
        masses.append(below.reshape(-1, BRANCHES).sum(axis=1))
        start += len(below)
    return np.concatenate(children).astype(np.int32), np.concatenate(masses)
