"""Blocks of rows as numbers and text, then whole columns. Arrow does the work, without the GIL."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from engine.core.arrays import Bools, Floats, Ints
from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.progress import Progress
from engine.core.threads import map_in_threads
from engine.core.wording import count, listing
from engine.data.censoring import Limits
from engine.data.dataset import Categories
from engine.data.names import default_name
from engine.readers.delimited.layout import Layout
from engine.readers.delimited.source import Block, occurrences
from engine.readers.delimited.spelling import (
    ABOVE_LIMIT,
    CENSORED,
    FLAG,
    GROUPING,
    MISSING_NUMBER,
    MISSING_TEXT,
    NUMBER,
    SYMBOLS,
    is_no_reading,
)
from engine.readers.delimited.tidy import Repairs, may_be_untidy, tidied

_SAMPLED_CELLS = 50
_SLICE_CELLS = 50_000
_WIDE = 1000  # columns; Arrow spends some 10 kB on each, in every block
_PLAIN = r"^-?[0-9]+(?:[{}][0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_LIMIT = rf"^[^0-9]*?([-−]?[.,]?[0-9]+(?:(?:[.,]|{GROUPING})[0-9]+)*(?:[eE][-+−]?[0-9]+)?).*$"

_MAX_WORDS = 0.1


@dataclass
class Part:
    """The cells of one block. Dictionaries are keyed by the file's column, from 0.

    values: (n_rows, len(layout.numeric)).
    text: an Arrow string array for each column that was asked for as text.
    strays: the cells of numeric columns that are neither numbers nor gaps.
    dressed: some cells of each numeric column that needed more than a plain conversion.
    censored: the rows of cells such as <0.55, their limits, and whether they lie above them.
    """

    values: Floats
    text: dict[int, Any]
    strays: dict[int, Counter[str]] = field(default_factory=dict)
    dressed: dict[int, list[str]] = field(default_factory=dict)
    censored: dict[int, tuple[Ints, Floats, Bools]] = field(default_factory=dict)
    repairs: Repairs = field(default_factory=Repairs)


class BlockParser:
    """Tries the fastest way first: typed columns, then text converted by column, then tidying."""

    def __init__(self, layout: Layout, mark: str, as_text: list[int]) -> None:
        self._layout, self._mark, self._as_text = layout, mark, as_text
        self._is_wide = len(layout.names) > _WIDE
        self._keys = [str(column) for column in range(1 if self._is_wide else len(layout.names))]
        self._numeric = np.array(layout.numeric, np.int64)
        typed = set(layout.numeric) - set(as_text)
        self._typed = self._conversion(typed)
        self._untyped = self._conversion(set())
        self._spaced_quote = f'{layout.separator} "'.encode()

    def __call__(self, block: Block) -> Part:
        data = block.data
        quotes = occurrences(data, b'"')
        needs_care = quotes % 2 or (quotes and data.find(self._spaced_quote, 0, 1 << 16) >= 0)
        part = None if needs_care else self._parse(data)
        if part is not None:
            is_suspect = part.strays or _has_row_without_numbers(part.values)
            if not (is_suspect and may_be_untidy(block, self._layout)):
                return part
        data, repairs = tidied(block, self._layout)
        part = self._parse(data)
        if part is None:
            raise InputError(f"the lines from {block.first_line:,} on do not form a table.")
        part.repairs = repairs
        return part

    def _conversion(self, typed: set[int]) -> Any:
        return csv.ConvertOptions(
            column_types={
                key: pa.float64() if column in typed else pa.string()
                for column, key in enumerate(self._keys)
            },
            null_values=MISSING_NUMBER,
            decimal_point=self._mark,
        )

    def _parse(self, data: bytes) -> Part | None:
        if self._is_wide:
            part = self._parse_wide(data)
            pa.default_memory_pool().release_unused()  # or each thread keeps tens of MB
            return part
        for conversion in (self._typed, self._untyped):
            if (table := self._table(data, conversion)) is not None:
                return self._part(table, is_typed=conversion is self._typed)
        return None

    def _table(self, data: bytes, conversion: Any) -> Any:
        """None if the rows are uneven, or a cell is not of its column's type."""
        try:
            return csv.read_csv(
                pa.BufferReader(data or b"\n"),
                csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 2, column_names=self._keys
                ),
                csv.ParseOptions(
                    delimiter=self._layout.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=not self._is_wide,
                ),
                conversion,
            )
        except pa.ArrowInvalid:
            return None

    def _parse_wide(self, data: bytes) -> Part | None:
        """All the cells as one column, so that the cost follows the bytes and not the width."""
        width = len(self._layout.names)
        stacked = _cell_per_line(data, self._layout.separator, width)
        if stacked is None or (table := self._table(stacked[0], self._untyped)) is None:
            return None
        n_rows, cells = stacked[1], table.column(0).combine_chunks()
        if n_rows and len(cells) != n_rows * width:
            return None  # a quote inside a cell
        starts = width * np.arange(n_rows)
        texts = cells.take((np.array(self._as_text, np.int64)[:, None] + starts).ravel())
        text = {column: texts.slice(i * n_rows, n_rows) for i, column in enumerate(self._as_text)}
        part = Part(np.empty((n_rows, len(self._numeric))), text)
        if n_rows:
            numbers = cells.take((starts[:, None] + self._numeric).ravel())
            numbers = self._numbers(numbers, self._numeric, part)
            part.values[:] = numbers.to_numpy(zero_copy_only=False).reshape(n_rows, -1)
        return part

    def _part(self, table: Any, is_typed: bool) -> Part:
        numeric = self._layout.numeric
        text = {column: table.column(column).combine_chunks() for column in self._as_text}
        part = Part(np.empty((0, len(numeric))), text)
        numbers = table.select(numeric)
        if slots := [slot for slot, column in enumerate(numeric) if not is_typed or column in text]:
            arrays = numbers.columns
            for slot in slots:
                cells = arrays[slot].combine_chunks()
                arrays[slot] = self._numbers(cells, self._numeric[slot : slot + 1], part)
            numbers = pa.table(arrays, names=numbers.column_names)
        if numbers.num_rows:
            (batch,) = numbers.combine_chunks().to_batches()
            part.values = batch.to_tensor(null_to_nan=True, row_major=True).to_numpy()
        return part

    def _numbers(self, cells: Any, columns: Ints, part: Part) -> Any:
        """`cells` are those of the file's `columns`, row after row."""
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_NUMBER)), None, cells)
        # A cast is slow to fail, so a few cells try it first.
        may_cast = self._mark == "." and _floats(cells[:_SAMPLED_CELLS]) is not None
        if may_cast and (numbers := _floats(cells)) is not None:
            return numbers
        is_plain = pc.match_substring_regex(cells, _PLAIN.format(self._mark))
        numbers = pc.replace_substring(pc.if_else(is_plain, cells, None), ",", ".")
        numbers = numbers.cast(pa.float64())
        is_odd = pc.invert(is_plain).fill_null(False)
        if not is_odd.true_count:
            return numbers
        rows, slots = np.divmod(pc.indices_nonzero(is_odd).to_numpy().astype(int), len(columns))
        odd = self._odd_numbers(cells.filter(is_odd), rows, columns[slots], part)
        return pc.replace_with_mask(numbers, is_odd, odd)

    def _odd_numbers(self, cells: Any, rows: Ints, columns: Ints, part: Part) -> Any:
        """Cells that are not plain numbers, each with its row and column, noted in `part`."""
        # Each distinct spelling is converted once.
        coded = cells.dictionary_encode()
        codes = coded.indices.to_numpy()
        spellings = pc.utf8_normalize(coded.dictionary, "NFKC")  # full-width digits
        numbers = self._either_mark(spellings)

        def by_column(is_chosen: Any) -> Iterator[tuple[int, Ints]]:
            """Where the chosen spellings are among the cells."""
            places = np.flatnonzero(is_chosen.to_numpy(zero_copy_only=False)[codes])
            places = places[np.argsort(columns[places], kind="stable")]
            starts = np.flatnonzero(np.diff(columns[places], prepend=-1)).tolist()
            for start, stop in pairwise([*starts, len(places)]):
                yield int(columns[places[start]]), places[start:stop]

        has_dress = pc.match_substring_regex(spellings, f",|{SYMBOLS}|{FLAG}")
        dressed = pc.and_(numbers.is_valid(), has_dress)
        for column, places in by_column(dressed):
            some = list(dict.fromkeys(codes[places[:_SLICE_CELLS]].tolist()))[:_SAMPLED_CELLS]
            part.dressed[column] = [spellings[code].as_py() for code in some]
        if not numbers.null_count:
            return numbers.take(codes)
        words = np.array(
            [*python_strings(pc.if_else(numbers.is_null(), coded.dictionary, None))], object
        )
        for column, places in by_column(numbers.is_null()):
            part.strays[column] = Counter(words[codes[places]].tolist())
        if (censored := pc.match_substring_regex(spellings, CENSORED)).true_count:
            # The number follows the sign or a name, as in <LOD (0.5), and may have a unit.
            digits = pc.replace_substring_regex(spellings, _LIMIT, r"\1")
            found = self._either_mark(digits), pc.match_substring_regex(spellings, ABOVE_LIMIT)
            limits, above = (each.to_numpy(zero_copy_only=False)[codes] for each in found)
            for column, places in by_column(censored):
                part.censored[column] = rows[places], limits[places], above[places]
        return numbers.take(codes)

    def _either_mark(self, spellings: Any) -> Any:
        numbers = _spelled_numbers(spellings, self._mark)
        if not numbers.null_count:
            return numbers
        return pc.coalesce(numbers, _spelled_numbers(spellings, "," if self._mark == "." else "."))


def _cell_per_line(data: bytes, separator: str, width: int) -> tuple[bytes, int] | None:
    """The text with line ends for separators, and its number of rows. None if they are uneven."""
    codes = np.frombuffer(data + b"\n", np.uint8).copy()
    ends = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    if b'"' in data:
        ends = ends[np.searchsorted(np.flatnonzero(codes == ord('"')), ends) % 2 == 0]
    last_cells = np.flatnonzero(codes[ends] == ord("\n"))
    line_ends = ends[last_cells]
    lengths = np.diff(line_ends, prepend=-1) - 1
    is_row = lengths > (codes[line_ends - 1] == ord("\r"))
    if (np.diff(last_cells, prepend=-1)[is_row] != width).any():
        return None
    codes[ends] = ord("\n")
    blank = line_ends[~is_row]
    codes = np.delete(codes, np.concatenate([blank, blank - lengths[~is_row]]))
    return codes.tobytes(), int(is_row.sum())


def _floats(cells: Any) -> Any:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _spelled_numbers(cells: Any, mark: str) -> Any:
    """The cells that are numbers with this decimal mark; null for the rest."""
    cells = pc.if_else(pc.match_substring_regex(cells, NUMBER[mark]), cells, None)
    thousands = "," if mark == "." else r"\."
    cells = pc.replace_substring_regex(cells, f"{FLAG}|{thousands}|{GROUPING}|{SYMBOLS}|[)+]", "")
    cells = pc.replace_substring_regex(cells, "^(.*)-$", r"-\1")
    cells = pc.replace_substring_regex(cells, "^[-−–(]+|−", "-")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64())


def _has_row_without_numbers(values: Floats) -> bool:
    return bool(np.isnan(values[np.isnan(values[:, 0])]).all(axis=1).any())


def python_strings(cells: Any) -> Iterator[str]:
    """Converted in slices, because Arrow holds the GIL while it makes Python objects."""
    for start in range(0, len(cells), _SLICE_CELLS):
        if start:
            time.sleep(1e-4)  # Arrow lets go too briefly for a waiting thread to get its turn
        yield from cells[start : start + _SLICE_CELLS].to_numpy(zero_copy_only=False).tolist()


@dataclass(frozen=True)
class ColumnTypes:
    """What the whole file says of the columns that looked numeric at its start.

    numeric: those that are. empty: those with nothing in them.
    spelled: whole numbers with a few words among them, such as chromosomes 1 to 22, X and Y.
    """

    numeric: list[int]
    empty: list[int]
    spelled: list[int]
    notes: list[str]


def infer_types(parts: list[Part], layout: Layout, progress: Progress) -> ColumnTypes:
    strays: dict[int, Counter[str]] = {}
    for part in progress.each(parts):
        for column, cells in part.strays.items():
            if column in strays:
                strays[column].update(cells)
            else:
                strays[column] = cells.copy()
    # Only columns with strays, or with no number so far, need a look at every part.
    has_strays = np.isin(layout.numeric, list(strays))
    n_numbers, are_whole = np.zeros(len(has_strays), int), np.ones(len(has_strays), bool)
    for part in parts:
        progress(1)
        slots = np.flatnonzero(has_strays | (n_numbers == 0))
        values = part.values[:, slots]
        gaps = np.isnan(values)
        n_numbers[slots] += len(values) - gaps.sum(axis=0)
        are_whole[slots] &= (gaps | (values == np.round(values))).all(axis=0)
    numeric: list[int] = []
    empty: list[int] = []
    spelled, wordy = [], []
    for column, size, is_whole in zip(layout.numeric, n_numbers.tolist(), are_whole, strict=True):
        if column not in strays:
            (numeric if size else empty).append(column)
            continue
        words = sum(times for cell, times in strays[column].items() if not is_no_reading(cell))
        # Decimals are measurements even among many words; whole numbers may be codes.
        allowed = size * (_MAX_WORDS if is_whole else 1)
        if size and words <= max(allowed, size > 2):
            numeric.append(column)
            if words and is_whole:
                spelled.append(column)
        else:
            wordy.append(column)
    missing = {column: strays[column] for column in sorted(strays.keys() - set(wordy))}
    return ColumnTypes(numeric, empty, spelled, _stray_notes(missing, layout))


def _stray_notes(strays: dict[int, Counter[str]], layout: Layout) -> list[str]:
    if not strays:
        return []
    total = sum(cells.total() for cells in strays.values())
    spellings = sorted({cell for cells in strays.values() for cell in cells})
    where = [
        f"{cells.total():,} in {layout.names[column] or default_name(column)}"
        for column, cells in strays.items()
    ]
    shown = listing([f"“{cell[:20]}”" for cell in spellings], 4)
    now, past = (
        f"{count(total, 'cell')} with text in place of a number ({shown}) "
        f"{verb} as missing: {listing(where)}."
        for verb in ("counts" if total == 1 else "count", "counted")
    )
    return [Note(now, About.READING, past)]


def joined_values(parts: list[Part], slots: list[int], progress: Progress) -> Floats:
    """(n_rows, len(slots)), in C order."""
    stops = np.cumsum([len(part.values) for part in parts])
    values = np.empty((stops[-1], len(slots)))

    def copy(index: int) -> None:
        block = parts[index].values
        chosen = block if block.shape[1] == len(slots) else block[:, slots]
        values[stops[index] - len(block) : stops[index]] = chosen

    map_in_threads(copy, range(len(parts)), progress)
    return values


def joined_limits(parts: list[Part], numeric: list[int]) -> Limits | None:
    """The censored cells, for values that hold the file's columns `numeric`."""
    slots = {column: slot for slot, column in enumerate(numeric)}
    starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])], dtype=np.int64)
    pieces = [
        ((start + rows) * len(slots) + slots[column], limits, above)
        for start, part in zip(starts, parts, strict=True)
        for column, (rows, limits, above) in part.censored.items()
        if column in slots
    ]
    return Limits.of(*map(np.concatenate, zip(*pieces, strict=True))) if pieces else None


def joined_text(parts: list[Part], column: int) -> Categories:
    coded = (
        pa.chunked_array([part.text[column] for part in parts]).dictionary_encode().combine_chunks()
    )
    # Each distinct spelling is tidied once.
    tidy = pc.utf8_trim_whitespace(coded.dictionary)
    tidy = pc.if_else(pc.is_in(tidy, pa.array(MISSING_TEXT)), None, tidy)
    if not tidy.equals(coded.dictionary):
        coded = tidy.dictionary_encode().take(coded.indices)
    codes, names = coded.indices.fill_null(-1).to_numpy(), tuple(python_strings(coded.dictionary))
    if pc.all(pc.string_is_ascii(coded.dictionary)).as_py() is not False:
        return Categories(codes, names)
    # macOS stores accents and Hangul in pieces, which would split one group into two.
    known: dict[str, int] = {}
    merged = [known.setdefault(normalize("NFC", name), len(known)) for name in names]
    return Categories(np.array([*merged, -1], np.int32)[codes], tuple(known))
