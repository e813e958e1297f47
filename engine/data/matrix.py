"""Chosen rows and columns of a data set's values, read block by block and never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from engine.core.arrays import Bools, Floats, Ints, Numbers
from engine.core.progress import Progress
from engine.core.threads import even_spans, in_threads, spans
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
class Place:
    """Where a block lies. `columns` (n_columns,) count among those that the step was fitted to,
    and `row_terms` (n_rows, n_terms) are what it asked to know of the whole rows.
    """

    columns: Ints
    row_terms: Floats


class Mapper(Protocol):
    """What a matrix needs of a fitted `Transform`."""

    @property
    def has_inverse(self) -> bool: ...
    def row_terms(self, rows: Floats) -> Floats: ...
    def transform(self, values: Floats, at: Place) -> Floats: ...
    def inverse_transform(self, values: Floats, at: Place) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Link:
    """A step, tied to a source. `columns` (n_source_columns,) give each slot's place among the
    step's columns, or -1. `row_terms` are (n_source_rows, n_terms).
    """

    step: Mapper
    columns: Ints
    row_terms: Floats

    def transform(self, values: Numbers, source_rows: Ints, slots: Ints) -> Floats:
        """A value that the step cannot take becomes infinite, so that it never passes for a gap."""
        at = Place(self.columns[slots], self.row_terms[source_rows])
        with np.errstate(all="ignore"):
            mapped = self.step.transform(values.astype(np.float64, copy=False), at)
        lost = np.isnan(mapped)
        return np.where(lost & ~np.isnan(values), np.inf, mapped) if lost.any() else mapped


@dataclass(frozen=True, eq=False)
class Matrix:
    """`source[rows][:, slots]`, taken through the steps of `chain`, with `fills` in its gaps.

    The "short side" is the columns of a tall matrix and the rows of a wide one. A "slab" holds all
    of the short side and a stretch of the long side.
    """

    source: Numbers
    rows: Ints
    slots: Ints
    fills: Fills | None = None
    chain: tuple[Link, ...] = ()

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
        for link in self.chain:
            block = link.transform(block, source_rows, slots)
        if self.fills is None:
            return block
        block = np.array(block, np.float64, order="C")
        gaps = np.flatnonzero(np.isnan(block))
        cells = self.cell_numbers(source_rows[gaps // len(slots)], slots[gaps % len(slots)])
        block.reshape(-1)[gaps] = self.fills.values[np.searchsorted(self.fills.cells, cells)]
        return block

    def through(self, step: Mapper, progress: Progress, columns: Ints | None = None) -> "Matrix":
        """With one more step. `columns` (n_columns,) place these among the step's, if it has more.

        Only a step that has row terms costs a pass.
        """
        places = np.full(self.source.shape[1], -1)
        places[self.slots] = np.arange(len(self.slots)) if columns is None else columns

        def terms_of(rows: slice) -> Floats:
            with np.errstate(all="ignore"):
                return step.row_terms(self.read(rows).astype(np.float64, copy=False))

        def fill(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                terms[self.rows[rows]] = terms_of(rows)

        terms = np.full((len(self.source), terms_of(slice(1)).shape[1]), np.nan)
        if terms.size:
            in_threads(
                fill, spans(len(self.rows), max(CACHE_CELLS // len(self.slots), 1)), progress
            )
        return replace(self, chain=(*self.chain, Link(step, places, terms)))

    @property
    def needed_slots(self) -> Ints:
        """Those that its values depend on: a row's total counts columns left out later."""
        whole = (np.flatnonzero(link.columns >= 0) for link in self.chain if link.row_terms.size)
        return next(whole, self.slots)

    def over(self, source: Numbers, moved: Ints, progress: Progress) -> "Matrix":
        """The same columns and steps on all rows of another source.

        `moved` (n_source_columns,) is where that has each of the `needed_slots`.
        """
        other, needed = Matrix(source, np.arange(len(source)), moved[self.slots]), self.needed_slots
        for link in self.chain:
            slots = needed[link.columns[needed] >= 0]
            slots = slots[np.argsort(link.columns[slots])]
            other = replace(other, slots=moved[slots])
            other = other.through(link.step, progress, link.columns[slots])
        return replace(other, slots=moved[self.slots])

    @property
    def undoable(self) -> tuple[Link, ...]:
        """The steps that come after the last one that has no inverse."""
        stuck = [at for at, link in enumerate(self.chain) if not link.step.has_inverse]
        return self.chain[max(stuck, default=-1) + 1 :]

    def undo(self, values: Floats, rows: slice | Ints | None = None) -> Floats:
        """`values` (..., n_columns) back through `undoable`, as these `rows` or an average one."""
        for link in reversed(self.undoable):
            if rows is None:
                terms = np.nanmean(link.row_terms[self.rows], axis=0, keepdims=True)
            else:
                terms = link.row_terms[self.rows[rows]]
            at = Place(link.columns[self.slots], terms)
            values = link.step.inverse_transform(np.atleast_2d(values), at).reshape(values.shape)
        return values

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
