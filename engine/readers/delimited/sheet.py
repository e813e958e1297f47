"""A workbook's sheet as tab-separated text, a line for each row, with every digit kept."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.readers.delimited.spelling import NUMBER, DecimalMark, decimal_mark

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!"}
_ERRORS |= {"Ref": "#REF!", "Value": "#VALUE!"}
_ERROR_NAME = re.compile(r"Error\((\w+)\)")
_PLAIN_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_DAY = r"^\d{4}-\d\d-\d\d"
_EVIDENCE_CELLS = 1000
_CELLS_IN_A_PIECE = 50_000

Load = Callable[[str], Any]
"""The sheet from its first row on, with every column cast to the named type."""


def sheet_cells(load: Load) -> list[Any]:
    """An Arrow array of strings for each column."""
    texts, errors = load("string").to_arrow_with_errors()
    columns = list(map(_with_all_digits, texts.columns, load("float").to_arrow().columns))
    faults: dict[int, dict[int, str]] = defaultdict(dict)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        name = _ERROR_NAME.search(error.detail)
        faults[column][row] = _ERRORS.get(name[1] if name else "", "#ERROR!")
    for column, spellings in faults.items():
        marks = pa.array([spellings.get(row) for row in range(len(texts))], pa.string())
        columns[column] = pc.coalesce(marks, columns[column])
    return list(map(_plain_dates, columns))


def _with_all_digits(texts: Any, numbers: Any) -> Any:
    """The library rounds a number to nine decimals when it spells it, so 1e-20 becomes 0."""
    spelled = pc.if_else(pc.match_substring_regex(texts, _PLAIN_NUMBER), texts, None)
    rounded = pc.not_equal(spelled.cast(pa.float64()), numbers).fill_null(False)
    return pc.if_else(rounded, numbers.cast(pa.string()), texts)


def _plain_dates(cells: Any) -> Any:
    """Dates without a time of midnight, and times without the first day of the calendar."""
    is_dated = pc.match_substring_regex(cells, rf"{_DAY} \d\d:")
    if not pc.any(is_dated).as_py():
        return cells
    cells = pc.replace_substring_regex(cells, r"^1899-12-3[01] (\d\d:)", r"\1")
    if pc.all(pc.ends_with(cells.filter(is_dated), " 00:00:00")).as_py():
        return pc.replace_substring_regex(cells, f"({_DAY}) 00:00:00$", r"\1")
    return cells


def with_one_decimal_mark(
    columns: list[Any], load: Load, given: str | None
) -> tuple[list[Any], DecimalMark | None]:
    """Numbers that were typed as text may have commas. Only they can tell what a comma means,
    and true numbers are then spelled to match. The mark is None where no such text exists.
    """
    with_comma = f"(?:{NUMBER['.']})|(?:{NUMBER[',']})"
    suspects = (cells.filter(pc.match_substring(cells, ",")) for cells in columns)
    if not given and not any(
        pc.any(pc.match_substring_regex(cells, with_comma)).as_py() for cells in suspects
    ):
        return columns, None
    # Text that looks like a number can be cast to a float, but not to a truth value.
    are_numbers = [cells.is_valid() for cells in load("boolean").to_arrow().columns]
    typed = [
        cells.filter(pc.invert(true)).drop_null().unique()[:_EVIDENCE_CELLS].to_pylist()
        for cells, true in zip(columns, are_numbers, strict=True)
    ]

    def place(cell: str) -> str:
        rows = (pc.index(pc.utf8_trim_whitespace(cells), cell).as_py() for cells in columns)
        return f"in row {min((row for row in rows if row >= 0), default=0) + 1:,}"

    decimal = decimal_mark(([cell.strip() for cell in each] for each in typed), "\t", given, place)
    columns = [
        pc.if_else(true, pc.replace_substring(cells, ".", decimal.mark), cells)
        for cells, true in zip(columns, are_numbers, strict=True)
    ]
    return columns, decimal


def as_text(columns: list[Any]) -> list[bytes]:
    if not columns:
        return []
    lines = pc.binary_join_element_wise(*map(_field, columns), "\t")
    step = 1 + _CELLS_IN_A_PIECE // len(columns)
    starts = range(0, len(lines), step)
    return ["\n".join([*lines[start : start + step].to_pylist(), ""]).encode() for start in starts]


def _field(cells: Any) -> Any:
    cells = pc.replace_substring_regex(cells.fill_null(""), r"[\t\r\n]+", " ")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring(cells, '"'), quoted, cells)
