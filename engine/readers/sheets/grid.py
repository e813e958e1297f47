"""Cells laid out as lines of text: without strays far from the table, and with merges undone."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.core.arrays import Bools, Ints
from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.threads import spans
from engine.core.wording import count, listing
from engine.readers.sheets.cells import Cells, Span, column_letters

MAX_CELLS = 100_000_000
_FAR_ROWS, _FAR_COLUMNS = 100, 20
_MAX_STRAYS = 10  # in one place; more may be a table
_CELLS_IN_A_PIECE = 100_000
_BLANK = -1


def without_strays(cells: Cells) -> tuple[Cells, list[str]]:
    """Leave out the few cells that many empty rows or columns part from the rest, and say so."""
    is_stray = _are_apart(cells.rows, _FAR_ROWS) | _are_apart(cells.columns, _FAR_COLUMNS)
    # A number would add a row and a column, so one that touches neither need not be as far.
    if (is_alone := _are_apart(cells.rows, 1, 1) & cells.are_numbers).any():
        is_stray |= is_alone & _are_apart(cells.columns, 1, 1)
    if not is_stray.any():
        return cells, []
    strays = cells.only(is_stray)
    named = [
        f"{column_letters(column)}{row + 1} (“{text[:20]}”)"
        for row, column, text in zip(
            strays.rows, strays.columns, strays.texts.to_pylist(), strict=True
        )
    ]
    note = f"Left out {count(len(named), 'cell')} far from the table: {listing(named)}."
    return cells.only(~is_stray), [Note(note, About.READING)]


def _are_apart(places: Ints, far: int, most: int = _MAX_STRAYS) -> Bools:
    """Which lie in a small group of at `most` so many, over `far` from any other."""
    sizes = np.bincount(places)
    used = np.flatnonzero(sizes)
    bands = np.cumsum(np.diff(used, prepend=used[:1]) > far)
    totals = np.bincount(bands, sizes[used])
    is_small = totals <= min(most, totals.max(initial=0) / 4)
    if not is_small.any():
        return np.zeros(len(places), bool)
    return np.isin(places, used[is_small[bands]])


def as_text(cells: Cells) -> tuple[list[bytes], list[str]]:
    """Pieces of text with tabs, whose line numbers are the sheet's row numbers, and notes."""
    if not len(cells.rows):
        return [], []
    rows, down = _packed(cells.rows, 1)
    columns, across = _packed(cells.columns, _FAR_COLUMNS)
    height, width = len(rows), int(across.max()) + 1
    if height * width > MAX_CELLS:
        raise InputError(
            f"its {height:,} rows and {width:,} columns make over {MAX_CELLS:,} cells. "
            "Save the table as CSV."
        )
    grid = np.full((height, width), _BLANK, np.int32)
    grid[down, across] = np.arange(len(down), dtype=np.int32)
    notes = _spread(grid, cells.merged, rows, columns, np.flatnonzero(np.bincount(across)))
    texts = pa.concat_arrays([pa.array([""]), cells.texts])
    line_ends = pc.binary_repeat("\n", np.diff(rows, append=rows[-1] + 1))
    pieces = [b"\n" * int(rows[0])]
    for some in spans(height, 1 + _CELLS_IN_A_PIECE // width):
        fields = texts.take(grid[some].ravel() - _BLANK)
        starts = np.arange(0, len(fields) + 1, width, dtype=np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(starts, fields), "\t")
        lines = pc.binary_join_element_wise(lines, line_ends[some], "")
        piece = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
        pieces.append(piece[0].as_buffer().to_pybytes())
    return pieces, notes


def _packed(places: Ints, longest_step: int) -> tuple[Ints, Ints]:
    """The places in use, and where each of `places` lies once longer steps are cut to this."""
    moved = np.bincount(places)
    used = np.flatnonzero(moved)
    moved[used] = np.cumsum(np.minimum(np.diff(used, prepend=used[0]), longest_step))
    return used, moved[places]


def _spread(
    grid: NDArray[np.int32], merged: tuple[Span, ...], rows: Ints, columns: Ints, slots: Ints
) -> list[str]:
    """Give merged cells their value, in the sheet's `rows` and `columns` that have cells of their
    own: other merges only make a cell look larger. `slots` are those columns' places in `grid`.
    """
    merges_in_row = Counter(top for top, *_ in merged)
    filled = []
    for top, left, bottom, right in merged:
        # A merge across that is alone in its row is a title or a remark, not one of some groups.
        last = right if merges_in_row[top] > 1 else left
        down = slice(*rows.searchsorted([top, bottom + 1]))
        across = slots[slice(*columns.searchsorted([left, last + 1]))]
        block = grid[down, across]
        if block.size and block[0, 0] != _BLANK and _BLANK in block:
            grid[down, across] = np.where(block == _BLANK, block[0, 0], block)
            filled.append(f"{column_letters(left)}{top + 1}:{column_letters(right)}{bottom + 1}")
    note = f"Merged cells count for all that they span: {listing(filled)}." if filled else ""
    return [Note(note, About.READING)] if note else []
