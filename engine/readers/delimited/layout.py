"""Where the table starts, what its columns are called, and which of them hold numbers."""

import re
from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.wording import count
from engine.data.names import LEVEL_SEPARATOR
from engine.readers.delimited.rows import NO_NUMBERS, SPACE, NoTable, Row, Split
from engine.readers.delimited.spelling import Kind, is_code

_GROUP_ROW = {"class", "group", "label", "condition", "treatment", "batch", "type"}

_COMMENT_MARK = re.compile(r"^(#+|%+|//|!+)\s*")
_MAX_HEADER_ROWS = 60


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
    while header and start + 1 < len(rows):
        row, below = rows[start], rows[start + 1 : start + 50]
        if _numbers_below_names(row, header[-1], below, measured):
            header[-1] = _merged_groups(header[-1], width, measured) or header[-1]
        elif not _names_groups(row, measured):
            break
        header, start = [*header, row], start + 1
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
    return all(cell.isalnum() for cell in cells if cell) and any(map(is_code, cells))


def _columns_of_numbers(rows: list[Row], width: int) -> list[int]:
    by_column = zip(range(width), zip(*(row.kinds for row in rows), strict=True), strict=True)
    return [
        column
        for column, kinds in by_column
        if kinds.count(Kind.NUMBER) >= max(1, kinds.count(Kind.WORD))
    ]


def _names_groups(row: Row, measured: list[int]) -> bool:
    return 0 not in measured and row.cells[0].lower() in _GROUP_ROW


def _numbers_below_names(row: Row, above: Row, below: list[Row], measured: list[int]) -> bool:
    """Whether a row of numbers, such as years or doses, is one more level of the header."""
    if len(measured) < 2 or len(below) < 2 or not len(row.cells) == len(above.cells) > measured[-1]:
        return False
    cells = [row.cells[column] for column in measured]
    if not all(cells):
        return False
    names = [above.cells[column] for column in measured]
    needs_a_level = len(set(names)) < len(names)
    if measured[0] > 0 and row.cells[0] in ("", above.cells[0]):
        is_alone = row.cells[0] not in _cells(below, 0)
        if is_alone and needs_a_level and len(set(zip(names, cells, strict=True))) == len(cells):
            # A total may have no label either, but its numbers neither repeat nor run in order.
            steps = np.diff([_rough(cell) for cell in cells])
            if row.cells[0] or len(set(cells)) < len(cells) or (steps > 0).all():
                return True
    if _are_years(row, below, measured):
        return needs_a_level or len(cells) > 2
    # Wavelengths or doses: whole numbers in even steps, above decimals.
    steps = np.diff([_rough(cell) if cell.isdecimal() else np.nan for cell in cells])
    is_even = len(cells) > 3 and steps[0] > 0 and np.ptp(steps) == 0
    whole = [cell.isdecimal() for column in measured[:50] for cell in _cells(below, column)]
    return bool(is_even and 10 * sum(whole) < len(whole))


def _are_years(row: Row, below: list[Row], measured: list[int]) -> bool:
    if not all(_is_year(row.cells[column]) for column in measured):
        return False
    others = [cell for column in measured for cell in _cells(below, column)]
    return 10 * sum(map(_is_year, others)) < len(others)


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and 1900 <= int(cell) <= 2100


def _names(header: list[Row], typical: list[Row], width: int) -> list[str]:
    if not header:
        return [""] * width
    levels: list[list[str]] = []
    # A row of JSON, as in the export of a survey, is meant for programs.
    for row in [row for row in header if {cell[0] for cell in row.filled} != {"{"}] or header:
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
    # Rows that start alike repeat a name where they have nothing to add to it.
    repeats = len(levels) > 1 and len({_bare(cells[0]) for cells in levels}) == 1 and levels[0][0]
    names = []
    for column in range(width):
        parts = [
            " ".join(each[column].split()) for each in levels if any(each[column : column + 1])
        ]
        if repeats:
            parts = parts[:1] + [part for part in parts[1:] if _bare(part) != _bare(parts[0])]
        names.append(LEVEL_SEPARATOR.join(dict.fromkeys(parts)))  # as from cells merged downwards
    return names


def _bare(name: str) -> str:
    return name.replace(" ", "").casefold()


def found_header(
    rows: list[Row], split: Split, measured: list[int], notes: list[str]
) -> tuple[list[Row], int]:
    """The header's rows, and the index in `rows` of the first row of data."""
    start = first_data_row(rows, split.typical, measured)
    start = _below_late_names(rows, start, measured)
    header = _header_above(rows[:start], len(split.typical[0].cells), measured, split.separator)
    if not header and _is_numeric_header(rows[start], split.typical, measured):
        header, start = [rows[start]], start + 1
        notes.append(f"Line {header[0].line:,} was taken as column names: {header[0].excerpt}.")
    elif not header:
        _refuse_a_narrow_header(rows[:start], rows[start], split.separator)
        notes.append("No header was found, so the columns are numbered.")
    return header, start


def _below_late_names(rows: list[Row], start: int, measured: list[int]) -> int:
    """Where the data start, if the first numbers stand above a row of names and describe columns.

    Such numbers, like years or batches, repeat along their row, or else are the very first rows.
    """
    if len(measured) < 2:
        return start
    has_names = any(row.tally(measured)[Kind.WORD] > 1 for row in rows[:start][-1:])
    n_unlike, found = 0, start
    for index in range(start, min(len(rows) - 2, start + _MAX_HEADER_ROWS)):
        row = rows[index]
        if row.is_marked:
            continue
        cells = [cell for column in measured for cell in row.cells[column : column + 1]]
        tally = row.tally(measured)
        is_keyless = measured[0] == 0 and len(measured) > 2 and not row.cells[0]  # no name for keys
        if index == found > start and tally[Kind.WORD] and not tally[Kind.NUMBER]:
            found += 1  # units
        elif tally[Kind.WORD] < len(measured) - is_keyless:
            n_unlike += 2 * len(set(cells) - {""}) > len(measured)
            if n_unlike > (0 if has_names else 2):
                break
        elif len(set(cells)) > 1 and not any(row.cells == each.cells for each in rows[:start]):
            found = index + 1
    return found


def given_header(
    rows: list[Row], split: Split, measured: list[int], line: int
) -> tuple[list[Row], int]:
    """As `found_header`, from `line` on. Rows of words just below it, such as units, join it."""
    first, width = rows[0], len(split.typical[0].cells)
    if first.line != line:
        raise InputError(f"line {line:,} is empty, so it cannot be the header.")
    if first.is_marked and not split.typical[0].is_marked:
        first = _uncommented(first, width, split.separator)
    if len(first.cells) < width - 1 or (split.separator == SPACE and len(first.cells) > width):
        raise InputError(
            f"line {line:,} has {count(len(first.cells), 'cell')}, so it cannot name the "
            f"table's {count(width, 'column')}."
        )
    header = [first]
    n_levels = _below_late_names(rows, 1, measured)
    for row in rows[1:-1]:
        tally = row.tally(measured)
        is_level = tally[Kind.WORD] > tally[Kind.NUMBER] or len(header) < n_levels
        is_level = is_level and _adds_a_level(row, first, measured)
        if row.line != header[-1].line + 1 or row.is_marked or not is_level:
            break
        header.append(row)
    if len(header) > 1:
        header[0] = _merged_groups(first, width, measured) or first
    return header, len(header)


def first_data_row(rows: list[Row], typical: list[Row], measured: list[int]) -> int:
    """The first run of rows with numbers, and the rows of gaps that lead up to it."""
    width = len(typical[0].cells)
    marks_are_ids = typical[0].is_marked

    def is_data(row: Row) -> bool:
        tally = row.tally(measured)
        in_place = len(row.cells) >= width - 1 and (marks_are_ids or not row.is_marked)
        return in_place and tally[Kind.NUMBER] > tally[Kind.WORD]

    first = next((index for index, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        raise NoTable(NO_NUMBERS)
    # Settings such as "Gain,2,,," may stand above a header, which then comes before any full row.
    for index in range(first, len(rows) - 1):
        tally = rows[index].tally(measured)
        if is_data(rows[index]) and len(rows[index].filled) > min(2, width - 1):
            break
        if tally[Kind.WORD] == len(measured) and is_data(rows[index + 1]):
            if not _header_above(rows[:first], width, measured, ""):
                first = index + 1
            break
    start = first
    while start and _could_be_data(rows[start - 1], measured):
        start -= 1
    if start < first and not _header_above(rows[:start], width, measured, ""):
        # With no header above them, these rows are the header or a title, unless they spell gaps.
        while start < first and not _spells_gaps(rows[start], measured, width):
            start += 1
    return start


def _could_be_data(row: Row, measured: list[int]) -> bool:
    tally = row.tally(measured)
    return not row.is_marked and (tally[Kind.NUMBER] > 0 or not tally[Kind.WORD])


def _spells_gaps(row: Row, measured: list[int], width: int) -> bool:
    cells = {row.cells[column] for column in measured} if len(row.cells) == width else {""}
    return len(cells) == 1 and any(cells) and not row.tally(measured)[Kind.WORD]


def _header_above(above: list[Row], width: int, measured: list[int], separator: str) -> list[Row]:
    """The adjacent rows, nearest the data, that name most of the columns of numbers."""
    header: list[Row] = []
    for row in reversed([row for row in above if not row.is_marked]):
        if header and row.line != header[0].line - 1:
            break
        if not header:
            header = [row] if _names_columns(row, width, measured, separator) else []
        elif _adds_a_level(row, header[0], measured):
            header.insert(0, row)
        else:
            if merged := _merged_groups(row, width, measured):
                header.insert(0, merged)
            break
    if header or not above or not above[-1].is_marked:
        return header
    row = _uncommented(above[-1], width, separator)
    fits = len(row.cells) == width and _names_columns(row, width, measured, separator)
    return [row] if fits else []


def _uncommented(last: Row, width: int, separator: str) -> Row:
    """numpy.savetxt writes its header as a comment."""
    cells = [_COMMENT_MARK.sub("", last.cells[0]), *last.cells[1:]]
    if not cells[0]:
        cells = cells[1:] if separator == SPACE else last.cells
    if last.cells[0].startswith("%"):
        cells = last.cells if len(last.cells) == width else cells
    return Row(cells, last.line)


def _names_columns(row: Row, width: int, measured: list[int], separator: str) -> bool:
    if len(row.cells) < width - 1 or (separator == SPACE and len(row.cells) > width):
        return False
    if len(row.filled) == 1 and row.cells[0] and width > 1:
        return False
    return 2 * len(row.filled) >= len(measured) + (width > 2)


def _adds_a_level(row: Row, below: Row, measured: list[int]) -> bool:
    filled = sum(1 for column in measured if any(row.cells[column : column + 1]))
    return len(row.cells) == len(below.cells) and 2 * filled > len(measured)


def _merged_groups(row: Row, width: int, measured: list[int]) -> Row | None:
    """Merged cells, such as ',control,,,treated,,', with each name spread over its span."""
    places = [column for column in measured if column < len(row.cells) and row.cells[column]]
    if len(row.cells) != width or len(places) < 2 or (spans := np.diff(places)).min() < 2:
        return None
    if places[0] != measured[0] and (np.ptp(spans) or places[0] > measured[0] + spans[0]):
        return None
    cells = row.cells.copy()
    for column in range(1, width):
        cells[column] = cells[column] or cells[column - 1]
    return Row(cells, row.line)


def _is_numeric_header(first: Row, typical: list[Row], measured: list[int]) -> bool:
    """Whether a row of numbers is wavelengths, years or 0, 1, 2, ... rather than a sample."""
    others = [row for row in typical if row.line > first.line][:50]
    if not others or len(first.cells) > len(others[0].cells):
        return False
    if len(first.cells) < len(others[0].cells):
        return all(row.cells[-1] for row in others) and all(first.cells)
    if first.tally(measured)[Kind.WORD] or (
        len(measured) > 2 and _are_years(first, others, measured)
    ):
        return True
    table = np.array(
        [[_rough(row.cells[column]) for column in measured] for row in [first, *others]]
    )
    table = table[:, ~np.isnan(table[0])]
    top, rest = table[0], table[1:]
    steps = np.diff(table, axis=1)
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    if len(top) < 2 or not ordered[0]:
        return False
    if not first.cells[0] and all(row.cells[0] for row in others) and all(first.cells[1:]):
        return 0 not in measured or [row.cells[0] for row in others[:2]] in (["0", "1"], ["1", "2"])
    even = ordered & (np.ptp(steps, axis=1) <= 0.02 * np.abs(steps[:, 0]))
    if len(top) < 3 or even[1:].all():
        return False
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    far = len(rest) > 2 and ((top > 2 * high - low) | (top < 2 * low - high)).mean() > 0.6
    counts = even[0] and top[0] == 0 and top[1] == 1 and (len(top) > 4 or (rest % 1 > 0).any())
    unlike = len(top) >= 8 and ordered[1:].mean() < 0.1 and (even[0] or len(top) >= 30)
    years = np.ptp(steps[0]) == 0 and ((top >= 1800) & (top <= 2100) & (top % 1 == 0)).all()
    return bool(counts or years or unlike or (far and (even[0] or len(top) >= 5)))


def _rough(cell: str) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return np.nan
    return number if abs(number) < 1e300 else np.nan


def _refuse_a_narrow_header(above: list[Row], first: Row, separator: str) -> None:
    if not above or separator == SPACE or above[-1].is_marked:
        return
    last = above[-1]
    if last.line == first.line - 1 and 1 < len(last.cells) == last.kinds.count(Kind.WORD):
        raise InputError(too_wide(first, len(last.cells), separator))


def too_wide(row: Row, width: int, separator: str) -> str:
    culprit = {",": "a comma", ";": "a semicolon", SPACE: "a space"}.get(separator, "a separator")
    return (
        f"line {row.line:,} has {len(row.cells):,} cells, but the table has "
        f"{count(width, 'column')}. A cell with {culprit} in it needs quotes."
    )
