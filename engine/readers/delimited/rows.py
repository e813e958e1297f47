"""Rows of cells in plain Python: slow, so only for a file's two ends and its untidy blocks."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.core.errors import InputError
from engine.readers.delimited.quotes import without_stray_quotes
from engine.readers.delimited.source import Block, single_spaced
from engine.readers.delimited.spelling import Kind, is_no_reading, kind_of

_END = "\x1a"

SPACE = " "
NO_NUMBERS = (
    "no rows of numbers were found. A table has a sample on each line, with commas, semicolons, "
    "tabs or spaces between its cells."
)
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": SPACE}
_MARK = re.compile(r"#|%|//|! ?[^\W\d]|![!-]")
_TWO_NUMBERS = re.compile(r"\d\s+[-+]?\d")


@dataclass(frozen=True, eq=False)
class Row:
    """`line` is where the row starts in the file. Cells have no blanks around them."""

    cells: list[str]
    line: int

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells]

    @cached_property
    def n_numbers(self) -> int:
        return self.kinds.count(Kind.NUMBER)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_marked(self) -> bool:
        """Whether it starts as a comment does. So may an id, such as #12."""
        first = self.cells[0] if self.cells else ""
        return _MARK.match(first) is not None and not is_no_reading(first)

    @property
    def excerpt(self) -> str:
        text = " ".join(" ".join(self.filled[:12]).split())
        return f"“{text if len(text) <= 40 else text[:39] + '…'}”"

    def tally(self, columns: Sequence[int]) -> Counter[Kind]:
        kinds = self.kinds
        return Counter(kinds[column] for column in columns if column < len(kinds))


def mended(block: Block, separator: str, width: int | None = None) -> Block:
    """Fit for a CSV parser: stray quotes are escaped, and blanks between cells are single."""
    data = without_stray_quotes(block.data, separator, width)
    return Block(single_spaced(data) if separator == SPACE else data, block.first_line)


def rows_of(block: Block, separator: str) -> Iterator[Row]:
    lines = io.StringIO(block.data.decode(errors="replace").removesuffix("\n") + f"\n{_END}", "")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = block.first_line
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield Row([cell.strip() for cell in cells], line)
            line = block.first_line + reader.line_num
    except csv.Error:
        raise InputError(
            f"line {line:,} has a quote that is never closed, or a cell of over "
            f"{csv.field_size_limit():,} characters."
        ) from None
    raise InputError(f"line {line:,} has a quote that is never closed.")


class NoTable(InputError):
    """There is no table of numbers here at all, as opposed to a faulty one."""


@dataclass(frozen=True)
class Split:
    """The start of a file cut at one separator. `typical` rows have numbers and the usual width."""

    separator: str
    rows: list[Row]
    typical: list[Row]

    @property
    def score(self) -> float:
        return sum(1 - row.kinds.count(Kind.WORD) / len(row.filled) for row in self.typical)


def best_split(head: Block, given: str | None, header_row: int) -> Split:
    """Finding what separates the cells: the character that gives even rows of numbers.

    `given` names a separator. Line `header_row` is never taken for data.
    """
    if given:
        split = _split(head, SEPARATORS[given], header_row)
        if not split.typical:
            raise NoTable(f"no rows of numbers were found with the {given} as the separator.")
        return split
    splits, problems = [], []
    for separator in SEPARATORS.values():
        if separator == SPACE or separator.encode() in head.data:
            try:
                splits.append(_split(head, separator, header_row))
            except InputError as problem:
                problems.append(problem)
    best = max(splits, key=lambda split: (_is_table(split), split.score), default=None)
    if problems and (best is None or not _is_table(best)):
        raise problems[0]
    if best is None or best.score < 0.5:
        raise NoTable(NO_NUMBERS)
    marked = [split for split in splits if split.separator != SPACE and _is_table(split)]
    if best.separator == SPACE and marked:
        # Spaces also occur in names such as "Sample 1", so they need more than a higher score.
        rival = max(marked, key=lambda split: split.score)
        if len(rival.typical) >= 0.9 * len(best.typical) and not _joins_numbers(rival):
            return rival
    return best


def _split(head: Block, separator: str, header_row: int) -> Split:
    rows = list(rows_of(mended(head, separator), separator))
    numeric = [row for row in rows if row.n_numbers and row.line > header_row]
    numeric = [row for row in numeric if not row.is_marked] or numeric
    # Weighed by their numbers, so that a long list of settings does not outvote a wide table.
    weights: Counter[int] = Counter()
    for row in numeric:
        weights[len(row.cells)] += row.n_numbers
    width = max(weights, key=weights.__getitem__, default=0)
    # A header that fits most rows settles it: the longer ones have extra cells.
    first = next((at for at, row in enumerate(rows) if row.n_numbers), 0)
    if first and separator != SPACE and 1 < (named := len(rows[first - 1].filled)) < width - 1:
        fits = [len(row.cells) == named for row in numeric]
        if 2 * sum(fits) > len(fits) and fits != sorted(fits, reverse=True):  # not a list above
            width = named
    return Split(separator, rows, [row for row in numeric if len(row.cells) == width])


def _is_table(split: Split) -> bool:
    """Several columns, in rows that are more than a stray title."""
    n_rows = sum(1 for row in split.rows if any(row.cells) and not row.is_marked)
    width = len(split.typical[0].cells) if split.typical else 0
    return width > 1 and width * len(split.typical) >= n_rows / 4


def _joins_numbers(split: Split) -> bool:
    return all(
        any(
            kind is Kind.WORD and _TWO_NUMBERS.search(cell) and ":" not in cell
            for cell, kind in zip(row.cells, row.kinds, strict=True)
        )
        for row in split.typical
    )
