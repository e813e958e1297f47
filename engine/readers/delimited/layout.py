"""Where the table starts, what its columns are called, and which of them hold numbers."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.wording import count
from engine.data.names import LEVEL_SEPARATOR
from engine.readers.delimited.header import first_data_row, found_header, given_header, too_wide
from engine.readers.delimited.rows import Row
from engine.readers.delimited.separator import Split
from engine.readers.delimited.spelling import Kind, is_code

_GROUP_ROW = {"class", "group", "label", "condition", "treatment", "batch", "type"}


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. `numeric` ones may still turn out to be text further down.

    names: one for each column; empty where the file gives none.
    header: the rows that the names came from.
    sample: the first rows of data, which starts on `sample[0].line`.
    coded: numeric columns whose spelling matters.
    """

    separator: str
    names: list[str]
    header: list[Row]
    sample: list[Row]
    numeric: list[int]
    coded: list[int]
    notes: list[str]

    def sample_cells(self, column: int) -> list[str]:
        return _cells(self.sample, column)


def find_layout(split: Split, header_row: int | None) -> Layout:
    """With a `header_row` above 0, `split` starts on that line."""
    width = len(split.typical[0].cells)
    rows = [row for row in split.rows if any(row.cells)]
    measured = _columns_of_numbers(split.typical[1:] or split.typical, width)
    notes: list[str] = []
    if header_row is None:
        header, start = found_header(rows, split, measured, notes)
    elif header_row:
        header, start = given_header(rows, split, measured, header_row)
        if header_row > 1:
            notes.append(f"Skipped {count(header_row - 1, 'line')} above the header.")
    else:
        header, start = [], first_data_row(rows, split.typical, measured)
    while header and start + 1 < len(rows) and _names_groups(rows[start], measured):
        header, start = [*header, rows[start]], start + 1
    if header and start + 1 < len(rows) and set(rows[start].filled) == {"-"}:
        start += 1  # a row of units, for columns that have none
    if len(header) > 1:
        notes.append(f"The column names join {len(header)} header rows.")
    used = {row.line for row in header}
    above = [row for row in rows[:start] if row.line not in used]
    if above := [row for row in above if not row.cells[0].startswith("sep=")]:
        notes.append(f"Skipped {count(len(above), 'line')} above the data: {above[0].excerpt}.")

    sample = rows[start:]
    typical = [row for row in split.typical if row.line >= sample[0].line] or sample
    names = _names(header, typical, width)
    numeric = [column for column in range(len(names)) if _word_share(typical, column) <= 0.5]
    coded = [column for column in numeric if _is_coded(_cells(typical, column))]
    return Layout(split.separator, names, header, sample, numeric, coded, notes)


def _cells(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells)]


def _word_share(rows: list[Row], column: int) -> float:
    kinds = [row.kinds[column] for row in rows if column < len(row.cells)]
    words = kinds.count(Kind.WORD)
    return words and words / (words + kinds.count(Kind.NUMBER))


def _is_coded(cells: list[str]) -> bool:
    return any(map(is_code, cells)) and all(cell.isalnum() for cell in cells if cell)


def _columns_of_numbers(rows: list[Row], width: int) -> list[int]:
    by_column = zip(range(width), zip(*(row.kinds for row in rows), strict=True), strict=True)
    return [
        column
        for column, kinds in by_column
        if kinds.count(Kind.NUMBER) >= max(1, kinds.count(Kind.WORD))
    ]


def _names_groups(row: Row, measured: list[int]) -> bool:
    return 0 not in measured and row.cells[0].lower() in _GROUP_ROW


def _names(header: list[Row], typical: list[Row], width: int) -> list[str]:
    if not header:
        return [""] * width
    levels: list[list[str]] = []
    for row in header:
        cells = row.cells
        if len(cells) == width - 1 and any(data.cells[-1] for data in typical):
            # R leaves out the name above its row names, which are distinct.
            first_cells = _cells(typical, 0)
            if len(set(first_cells)) < len(first_cells):
                raise InputError(too_wide(typical[0], len(cells), ""))
            cells = ["", *cells]
        # Below the first row, a dash says that the column has no unit.
        levels.append(["" if levels and cell == "-" else cell for cell in cells])
    width = max(width, *map(len, levels))
    return [
        LEVEL_SEPARATOR.join(
            " ".join(cells[column].split()) for cells in levels if any(cells[column : column + 1])
        )
        for column in range(width)
    ]
