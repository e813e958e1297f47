"""The filled cells of a sheet as text, with every digit of their numbers."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Bools, Ints
from engine.readers.delimited.spelling import NUMBER, DecimalMark, decimal_mark

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!"}
_ERRORS |= {"Ref": "#REF!", "Value": "#VALUE!"}
_ERROR_NAME = re.compile(r"Error\((\w+)\)")
_PLAIN_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_DAY = r"^\d{4}-\d\d-\d\d"
_EVIDENCE_CELLS = 1000

Span = tuple[int, int, int, int]
"""Merged cells: their top row, left column, bottom row and right column."""


@dataclass(frozen=True)
class Cells:
    """Four arrays (n_cells,). Rows and columns count from 0.

    texts: Arrow strings, each ready to be a field between tabs.
    are_numbers: which were stored as numbers, as opposed to typed as text.
    """

    rows: Ints
    columns: Ints
    texts: Any
    are_numbers: Bools
    merged: tuple[Span, ...] = ()

    def only(self, kept: Bools) -> "Cells":
        if kept.all():
            return self
        arrays = self.rows[kept], self.columns[kept], self.texts.filter(kept)
        return Cells(*arrays, self.are_numbers[kept], self.merged)

    def with_texts(self, where: Bools, texts: Any) -> "Cells":
        return replace(self, texts=pc.replace_with_mask(self.texts, pa.array(where), texts))


def column_letters(column: int) -> str:
    before, last = divmod(int(column), 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def flags(truths: Any) -> Bools:
    return np.asarray(truths.fill_null(False).to_numpy(zero_copy_only=False))


def loaded_cells(book: Any, name: str | int, has_numbers: bool = True) -> tuple[Cells, bool]:
    """A sheet as fastexcel reads it, and whether it is visible. Numbers take two more passes."""
    # Skipping no rows keeps the empty ones at the top, and so the sheet's own row numbers.
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    sheet = load(dtypes="string")
    batch, errors = sheet.to_arrow_with_errors()
    texts = pa.concat_arrays([pa.array([], pa.string()), *batch.columns])
    are_numbers = flags(pc.match_substring_regex(texts, _PLAIN_NUMBER)) & has_numbers
    if are_numbers.any():
        # Text that looks like a number can be cast to a float, but not to a truth value.
        are_numbers = are_numbers & flags(_stacked(load(dtypes="boolean")).is_valid())
        # The library rounds a number to nine decimals when it spells it, so 1e-20 becomes 0.
        numbers = _stacked(load(dtypes="float")).filter(are_numbers)
        texts = pc.replace_with_mask(texts, pa.array(are_numbers), spelled(numbers))
    if errors and errors.errors:
        marks = np.full(len(texts), None)
        for error in errors.errors:
            (row, column), fault = error.offset_position, _ERROR_NAME.search(error.detail)
            marks[column * len(batch) + row] = _ERRORS.get(fault[1] if fault else "", "#ERROR!")
        texts = pc.coalesce(pa.array(marks, pa.string()), texts)
    filled = np.flatnonzero(flags(pc.not_equal(pc.utf8_trim_whitespace(texts), "")))
    columns, rows = np.divmod(filled, max(1, len(batch)))
    columns += sheet.selected_columns[0].absolute_index if len(filled) else 0
    cells = Cells(rows, columns, _field(texts.take(filled)), are_numbers[filled])
    return cells, sheet.visible == "visible"


def _stacked(sheet: Any) -> Any:
    return pa.concat_arrays(sheet.to_arrow().columns)


def spelled(numbers: Any) -> Any:
    """The shortest text that gives each number back. Whole ones may be ids, so get no exponent."""
    values = numbers.to_numpy()
    is_whole = (np.abs(values) < 2.0**63) & (values == np.floor(values)) & (values != 0)
    wholes = pa.array(values[is_whole].astype(np.int64)).cast(pa.string())
    return pc.replace_with_mask(numbers.cast(pa.string()), pa.array(is_whole), wholes)


def _field(cells: Any) -> Any:
    cells = pc.replace_substring_regex(cells, r"[\t\r\n]+", " ")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring(cells, '"'), quoted, cells)


def with_plain_dates(cells: Cells) -> Cells:
    """Times lose the first day of the calendar, and columns of dates their time of midnight."""
    is_dated = ~cells.are_numbers
    is_dated[is_dated] = flags(
        pc.match_substring_regex(cells.texts.filter(is_dated), rf"{_DAY} \d\d:")
    )
    if not is_dated.any():
        return cells
    dates, columns = cells.texts.filter(is_dated), cells.columns[is_dated]
    dates = pc.replace_substring_regex(dates, r"^1899-12-3[01] (\d\d:)", r"\1")
    has_times = np.isin(columns, columns[~flags(pc.ends_with(dates, " 00:00:00"))])
    days = pc.utf8_slice_codeunits(dates, 0, -len(" 00:00:00"))
    return cells.with_texts(is_dated, pc.if_else(has_times, dates, days))


def with_one_decimal_mark(cells: Cells, given: str | None) -> tuple[Cells, DecimalMark | None]:
    """Numbers that were typed as text may have commas. Only they can tell what a comma means,
    and true numbers are then spelled to match. The mark is None where no such text exists.
    """
    typed = cells.only(~cells.are_numbers)
    suspects = typed.texts.filter(pc.match_substring(typed.texts, ","))
    with_comma = f"(?:{NUMBER['.']})|(?:{NUMBER[',']})"
    if not given and not (
        len(suspects) and pc.match_substring_regex(suspects, with_comma).true_count
    ):
        return cells, None
    texts = pc.utf8_trim_whitespace(typed.texts)
    order = np.argsort(typed.columns, kind="stable")
    by_column = np.split(order, np.flatnonzero(np.diff(typed.columns[order])) + 1)
    evidence = (texts.take(each).unique()[:_EVIDENCE_CELLS].to_pylist() for each in by_column)

    def place(cell: str) -> str:
        return f"in row {typed.rows[flags(pc.equal(texts, cell))].min() + 1:,}"

    decimal = decimal_mark(evidence, "\t", given, place)
    numbers = pc.replace_substring(cells.texts.filter(cells.are_numbers), ".", decimal.mark)
    return cells.with_texts(cells.are_numbers, numbers), decimal
