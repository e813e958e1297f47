"""The tables of a text or sheet that holds several, one below another or side by side."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby, pairwise

import numpy as np

from engine.core.errors import InputError
from engine.core.wording import count, listing
from engine.data.checks import Check
from engine.readers.choices import TABLE, Decisions
from engine.readers.delimited.rows import SPACE, Row, Split, mended, rows_of
from engine.readers.delimited.source import Block, from_line
from engine.readers.delimited.spelling import Kind

_SEEN_CELLS = 100_000  # bounds the slow look at what lies around the breaks
_LINES_AROUND = 12
_ENOUGH_ROWS = 8


@dataclass(frozen=True)
class Region:
    """A table on the lines from `first` up to `stop`, which is None at the end of the file.

    columns: those that it takes up, from 0; None for all.
    heading: the cells of its header. data: the first and last of its rows that hold numbers.
    """

    first: int
    stop: int | None
    title: str
    heading: list[str]
    data: list[Row]
    columns: slice | None = None

    @property
    def n_lines(self) -> int:
        return self.data[-1].line - self.data[0].line + 1

    @property
    def place(self) -> str:
        column = f", column {self.columns.start + 1:,}" if self.columns else ""
        return f"line {self.first:,}{column}"

    @property
    def caption(self) -> str:
        return f"{self.title or 'the one'} at {self.place}"


def chosen_table(
    blocks: list[Block], split: Split, decisions: Decisions
) -> tuple[Region | None, list[Check]]:
    """The part to read, or None for all, and the check that names it if it is one of several."""
    given, line = decisions.text(TABLE), decisions.header_row
    rows = _rows_near_breaks(blocks, split)
    regions = _regions(rows, split.separator)
    n_tables = max(1, len(regions))
    if given and int(given) > n_tables:
        raise InputError(f"it has {count(n_tables, 'table')}, so there is no table {given}.")
    if regions and regions[-1].stop is None and not regions[-1].columns:
        regions[-1] = replace(regions[-1], stop=_list_below(rows, regions[-1]))
    if n_tables == 1:
        return (_without_lists(regions[0], split) if regions and given != "0" else None), []
    numbered = dict(enumerate(regions, 1))
    number = int(given) if given else _likeliest(numbered)
    if line and number:
        holding = {n: each for n, each in numbered.items() if line < (each.stop or line + 1)}
        nearest = min((each.stop or np.inf for each in holding.values()), default=None)
        holding = {n: each for n, each in holding.items() if (each.stop or np.inf) == nearest}
        number = number if number in holding else next(iter(holding), 0)
    captions: dict[int | str, str] = {
        n: f"{n}: {each.title or each.place}" for n, each in numbered.items()
    }
    if not number or all(
        each.heading == regions[0].heading and not each.columns for each in regions
    ):
        captions[0] = "All as one"
    decisions.offer(replace(TABLE, choices=captions), number)
    if not number:
        return None, []
    others = listing([each.caption for n, each in numbered.items() if n != number], 3)
    text = f"Read table {number} of {n_tables}, {numbered[number].caption}. Not read: {others}."
    following = number % n_tables + 1
    change = {TABLE.name: following, **({"header_row": None} if line is not None else {})}
    return numbered[number], [Check("table", text, True, f"Read table {following}", change)]


def _without_lists(table: Region, split: Split) -> Region | None:
    """A lone table, if lists of settings follow it, or outweigh it from above."""
    is_outweighed = split.typical[-1].line <= table.first and len(table.data) > 2 and table.heading
    if not is_outweighed and not table.stop:
        return None
    return table if is_outweighed else replace(table, first=1)


def _likeliest(regions: dict[int, Region]) -> int:
    """The first that is about as wide and as long as any: results have more columns than logs."""
    sizes = {
        number: max(row.n_numbers for row in each.data) * min(each.n_lines, _ENOUGH_ROWS)
        for number, each in regions.items()
    }
    large = [number for number, size in sizes.items() if size >= 0.8 * max(sizes.values())]
    longest = max(regions[number].n_lines for number in large)
    return next(number for number in large if 2 * regions[number].n_lines >= longest)


def cut_out(blocks: list[Block], region: Region, separator: str) -> Iterator[Block]:
    """The region's blocks, with the file's own line numbers."""
    if region.stop:
        blocks = [block for block in blocks if block.first_line < region.stop]
        n_below = len(from_line(blocks, region.stop)[0].data)
        blocks[-1] = blocks[-1].split(len(blocks[-1].data) - n_below)[0]
    for block in from_line(blocks, region.first):
        if region.columns and block.data:
            rows = rows_of(mended(block, separator), separator)
            writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n")
            writer.writerows(row.cells[region.columns] for row in rows)
            block = Block(text.getvalue().encode(), block.first_line)
        yield block


def _rows_near_breaks(blocks: list[Block], split: Split) -> list[Row]:
    """The first rows, and those around each later line without a number. The rest are data."""
    separator = split.separator
    gap = rb" \t" if separator == SPACE else re.escape(separator.encode())
    has_number = rb'(?:[^\n]*?[%s])??[ "]*[-+]?[.,]?\d[\d.,eE+-]*[ "%%]*[%s\r\n]' % (gap, gap)
    breaks = re.compile(rb"\n(?!%s|\Z)" % has_number)
    rows = {row.line: row for row in split.rows}
    seen, budget = max(rows), _SEEN_CELLS
    for block in blocks:
        if block is not blocks[0] and not _may_have_blank_lines(block.data, separator):
            continue
        data = b"\n" + block.data
        line, counted, lines = block.first_line, 0, None
        for match in breaks.finditer(data):
            line, counted = line + data.count(b"\n", counted, match.start()), match.start()
            if line + _LINES_AROUND // 2 <= seen:
                continue
            lines = lines or block.data.split(b"\n")
            first = max(line - _LINES_AROUND, seen + 1, block.first_line)
            seen = line + _LINES_AROUND
            near = b"\n".join(lines[first - block.first_line : seen + 1 - block.first_line])
            with suppress(InputError):  # cut in the middle of a cell
                for row in rows_of(mended(Block(near, first), separator), separator):
                    rows[row.line] = row
                    budget -= len(row.cells) + 10
            if budget < 0:
                return list(rows.values())
    found = list(rows.values())
    # Stands for the last line, so that the length of the last table is known.
    last = blocks[-1].first_line + blocks[-1].data.count(b"\n") - 1
    return [*found, Row(found[-1].cells, last)] if last > found[-1].line else found


def _may_have_blank_lines(data: bytes, separator: str) -> bool:
    """Many times quicker than a search for lines without numbers."""
    codes = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-2] == ord("\n")) + 1)
    first, second = codes[starts], codes[np.minimum(starts + 1, len(codes) - 1)]
    is_padded = (first == ord(separator)) & (second == first) & (separator != SPACE)
    return bool((is_padded | np.isin(first, list(b"\r\n["))).any()) or data.endswith(b"\n\n")


def _regions(rows: list[Row], separator: str) -> list[Region]:
    found = []
    for whole in _stacked(rows, separator):
        own = [row for row in rows if whole.first <= row.line < (whole.stop or row.line + 1)]
        sides = _sides(own, whole.data[0].line) if separator != SPACE else []
        parts = [
            replace(part, columns=side, stop=part.stop or whole.stop)
            for side in sides
            for part in _stacked([Row(row.cells[side], row.line) for row in own], separator)
        ]
        found += parts if len(parts) > 1 else [whole]
    return found


def _is_data(row: Row) -> bool:
    # Counted lazily, as a row may have very many cells.
    few = Row(row.cells[:50] + row.cells[50:][-50:], row.line) if len(row.cells) > 100 else row
    return few.n_numbers > 1 and not row.is_marked


def _stacked(rows: list[Row], separator: str) -> list[Region]:
    """Runs of rows with numbers are one table, until what lies between two starts another."""
    regions: list[Region] = []
    between: list[Row] = []
    for is_data, group in groupby(rows, _is_data):
        run = list(group)
        if not is_data:
            between = run
            continue
        new = _region(between, run, separator)
        if not regions:
            regions.append(new)
        elif _starts_anew(regions[-1], new, between):
            blanks = (row.line for row in between if not row.filled)
            regions[-1:] = [replace(regions[-1], stop=min(next(blanks, new.first), new.first)), new]
        else:
            regions[-1].data.extend(run)
    # Settings and titles may hold a few numbers too.
    return [
        each
        for each in regions
        if len(each.data) > 2
        or (each.heading and all(row.n_numbers >= row.kinds.count(Kind.WORD) for row in each.data))
    ]


def _region(above: list[Row], run: list[Row], separator: str) -> Region:
    """The table that `run` would start, with the header and the title above it."""
    texts = [row for row in above if row.filled]
    heading: list[str] = []
    first = run[0].line
    is_grouped = len(texts) > 1 and len(texts[-1].filled) == 1 and texts[-2].line == first - 2
    if is_grouped and _names(texts[-2], run[0], separator):
        texts.pop()  # the heading of the first group of rows
    while texts and _names(texts[-1], run[0], separator):
        if heading and (texts[-1].line, len(texts[-1].cells)) != (first - 1, len(heading)):
            break
        row = texts.pop()
        heading, first = row.cells, row.line
    # A title stands directly above, or by itself between blank lines.
    title = texts[-1] if texts and first - texts[-1].line <= 2 else None
    if title and title.line < first - 1 and title.line > 1:
        is_alone = any(row.line == title.line - 1 and not row.filled for row in above)
        title = title if is_alone else None
    if title and title.line == first - 1:
        first = title.line
    return Region(first, None, title.excerpt if title else "", heading, run)


def _names(row: Row, data: Row, separator: str) -> bool:
    """Whether `row` has words above most of the numbers of `data`."""
    spare = len(data.cells) - len(row.cells)
    if row.is_marked or spare > 1 or (spare < 0 and separator == SPACE):
        return False
    columns = [at for at, kind in enumerate(data.kinds) if kind is Kind.NUMBER]
    return row.tally(columns)[Kind.WORD] > max(1, len(columns) / 2) or (
        spare == 1 and row.kinds.count(Kind.WORD) == len(row.cells) > 1
    )


def _starts_anew(old: Region, new: Region, between: list[Row]) -> bool:
    is_apart = any(not row.filled for row in between)
    has_title = bool(new.title) and new.title != old.title
    top, start = new.data[0], old.data[0]
    if not is_apart and (len(old.data) < 3 or not (new.heading or has_title)):
        return False
    if not new.heading:
        # A header of numbers starts as the one before did, and unlike the rows below it.
        corner = (old.heading or start.cells)[0]
        is_header = top.cells[0] == corner and top.kinds[0] is not Kind.NUMBER
        is_header &= all(row.cells[0] != corner for row in [*old.data[1:], *new.data[1:]])
        widths = [{len(row.cells) for row in each.data} for each in (old, new)]
        is_section = has_title and bool(old.title) and not old.heading
        is_other = is_apart and (is_section or widths[0].isdisjoint(widths[1]))
        return (is_other and len(new.data) > 2) or (is_header and len(new.data) > 1)
    if new.heading == old.heading:
        # A header is also repeated on each page of one table, whose rows then go on.
        return has_title or (is_apart and top.cells[0] == start.cells[0] != old.data[-1].cells[0])
    names = [cell for cell in new.heading if cell]
    if is_apart:
        return has_title or len(set(names[1:])) > 1  # not a sample that is absent throughout
    is_distinct = len(set(names)) == len(names) > 2
    return is_distinct and (has_title or new.heading[0] == (old.heading or [""])[0])


def _list_below(rows: list[Row], table: Region) -> int | None:
    """The line on which a section of keys and values, with a title or header, follows the table."""
    below = [row for row in rows if row.line > table.data[-1].line]
    below = list(dropwhile(lambda row: row.filled, below))
    texts = [row for row in below if row.filled]
    is_list = all(len(row.filled) <= 2 for row in texts) and any(row.n_numbers for row in texts)
    return below[0].line if is_list and not texts[0].n_numbers else None


def _sides(rows: list[Row], first_data: int) -> list[slice]:
    """The spans between empty columns, where each is a table with labels or a length of its own."""
    rows = [row for row in rows if row.line >= first_data - 1]
    width = max(len(row.cells) for row in rows)
    is_used = np.zeros(width + 2, bool)
    for row in rows:
        is_used[1 : len(row.cells) + 1] |= np.array(row.cells, object) != ""
    edges = np.flatnonzero(np.diff(is_used)).reshape(-1, 2).tolist()
    if len(edges) < 2:
        return []
    starts, names, lines = [0], set[str](), set[int]()
    for start, stop in edges:
        part = [Row(row.cells[start:stop], row.line) for row in rows]
        data = [row for row in part if _is_data(row)]
        if len(data) < 2:
            continue
        heading = {cell for row in part if row.line == data[0].line - 1 for cell in row.filled}
        own = {data[0].line, data[-1].line}
        has_labels = all(row.kinds[0] is Kind.WORD for row in data)
        # Groups of columns with a space between them share the labels on the far left.
        shares_labels = rows[-1].kinds[edges[0][0] :][:1] == [Kind.WORD] and not has_labels
        if (
            lines
            and heading
            and (has_labels or (not shares_labels and (own != lines or heading & names)))
        ):
            starts.append(start)
        names, lines = heading, own
    return [slice(*span) for span in pairwise([*starts, width])] if len(starts) > 1 else []
