"""Rows of cells in plain Python: slow, so only for a file's two ends and its untidy blocks."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.core.errors import InputError
from engine.readers.delimited.source import Block
from engine.readers.delimited.spelling import Kind, is_no_reading, kind_of

_END = "\x1a"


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
        return first.startswith(("#", "%", "//")) and not is_no_reading(first)

    @property
    def excerpt(self) -> str:
        text = " ".join(" ".join(self.filled[:12]).split())
        return f"“{text if len(text) <= 40 else text[:39] + '…'}”"

    def tally(self, columns: Sequence[int]) -> Counter[Kind]:
        kinds = self.kinds
        return Counter(kinds[column] for column in columns if column < len(kinds))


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
