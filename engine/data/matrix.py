"""Chosen rows and columns of a data set's values, read block by block and never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from engine.core.arrays import Bools, Floats, Ints, Numbers
from engine.core.progress import Progress
from engine.core.threads import even_spans, in_threads
from engine.data.mapped import is_by_column, is_mapped, take

Value = TypeVar("Value")
Slab = tuple[slice, slice]

EVERY = slice(None)
CACHE_CELLS = 1 << 16
MAX_SLAB_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Fills:
    """Estimates for gaps. `cells` are ascending flat (C order) indices into the source."""

    cells: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class Matrix:
    """`source[rows][:, slots]`, with `fills` in its gaps.

    The "short side" is the columns of a tall matrix and the rows of a wide one. A "slab" holds all
    of the short side and a stretch of the long side.
    """

    source: Numbers
    rows: Ints
    slots: Ints
    fills: Fills | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.slots)

    @property
    def tall(self) -> bool:
        return len(self.rows) > len(self.slots)

    def keeping_rows(self, keep: Bools | Ints | slice) -> "Matrix":
        return replace(self, rows=self.rows[keep])

    def keeping_columns(self, keep: Bools | Ints) -> "Matrix":
        return replace(self, slots=self.slots[keep])

    def read(self, rows: slice | Ints = EVERY, columns: slice | Ints = EVERY) -> Numbers:
        """A block by position. It may be a view of the source, in the source's dtype."""
        source_rows, slots = self.rows[rows], self.slots[columns]
        block = take(self.source, source_rows, slots)
        if self.fills is None:
            return block
        block = np.array(block, np.float64, order="C")
        gaps = np.flatnonzero(np.isnan(block))
        cells = self.cell_numbers(source_rows[gaps // len(slots)], slots[gaps % len(slots)])
        block.reshape(-1)[gaps] = self.fills.values[np.searchsorted(self.fills.cells, cells)]
        return block

    def cell_numbers(self, source_rows: Ints, slots: Ints) -> Ints:
        """The flat indices by which `Fills` knows these cells."""
        return source_rows.astype(np.int64) * int(self.source.shape[1]) + slots

    def sweep(
        self, work: Callable[[Iterator[Slab]], Value], progress: Progress, depth: int = 1
    ) -> list[Value]:
        """Share all slabs among one call of `work` per core.

        Slabs fit in cache, unless `work` needs `depth` lines for its products to run at speed.
        """
        short, long = sorted(self.shape)
        short = max(short, 1)
        if is_mapped(self.source) and self.tall == is_by_column(self.source):
            depth = MAX_SLAB_CELLS  # each line of a slab lies elsewhere in the file
        depth = max(CACHE_CELLS // short, min(max(depth, 64), MAX_SLAB_CELLS // short), 1)
        cuts = even_spans(long, depth)
        slabs = [(cut, EVERY) if self.tall else (EVERY, cut) for cut in cuts]
        return in_threads(work, slabs, progress)


def gathered(matrix: Matrix, read: Callable[[slice, slice], Floats], progress: Progress) -> Floats:
    """What `read(rows, columns)` gives for each slab of `matrix`, as one array."""
    whole = np.empty(matrix.shape)

    def fill(slabs: Iterator[Slab]) -> None:
        for slab in slabs:
            whole[slab] = read(*slab)

    matrix.sweep(fill, progress)
    return whole
