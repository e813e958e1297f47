"""Excel and OpenDocument workbooks. A sheet is read by the same rules as a text file."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.threads import cancellable
from engine.core.wording import listing
from engine.data.dataset import Dataset
from engine.data.provenance import Provenance, Unreadable
from engine.readers.choices import DECIMAL, HEADER_ROW, SHEET, TEXT_CHOICES, Decisions
from engine.readers.delimited.rows import NoTable
from engine.readers.delimited.spelling import NUMBER, DecimalMark, decimal_mark
from engine.readers.text import table

MAX_CELLS = 100_000_000
_MAX_COLUMNS = 16_384
_SCAN_BYTES = 1 << 20  # a search holds the GIL
_PLACE = re.compile(rb'<c r="[A-Z]+(\d+)"')
_FILLED_PAST_Z = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>\s*<[vif]')
_PADDED = b"<v> "
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!"}
_ERRORS |= {"Ref": "#REF!", "Value": "#VALUE!"}
_ERROR_NAME = re.compile(r"Error\((\w+)\)")
_PLAIN_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_DAY = r"^\d{4}-\d\d-\d\d"
_EVIDENCE_CELLS = 1000
_CELLS_IN_A_PIECE = 50_000

Load = Callable[[str], Any]
"""The sheet from its first row on, with every column cast to the named type."""


def made_safe(data: bytes) -> bytes:
    """The workbook, checked and mended. Other kinds of workbook come back as they are."""
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        mended = {}
        for name in book.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                sheet = book.read(name)
                _refuse_a_far_cell(sheet)
                # Some R packages pad numbers with spaces, which Excel passes over.
                while _PADDED in sheet:
                    sheet = mended[name] = sheet.replace(_PADDED, b"<v>")
        if not mended:
            return data
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for name in book.namelist():
                target.writestr(name, mended.get(name) or book.read(name))
    return copy.getvalue()


def _refuse_a_far_cell(sheet: bytes) -> None:
    """The library makes room for every cell up to the farthest, and ends the process if it cannot.

    The size that a sheet declares is no guide, as it counts cells that are merely formatted.
    """
    last_value = max(sheet.rfind(b"</v>"), sheet.rfind(b"</is>"), 0)
    last = _PLACE.match(sheet, max(0, sheet.rfind(b"<c ", 0, last_value)))
    n_rows = int(last[1]) if last else 0
    if n_rows * _MAX_COLUMNS <= MAX_CELLS:
        return
    columns = {b"A"}
    for start in range(0, len(sheet), _SCAN_BYTES):
        columns.update(_FILLED_PAST_Z.findall(sheet, start, start + _SCAN_BYTES + 200))
    farthest = max(columns, key=_column_number)
    if n_rows * _column_number(farthest) > MAX_CELLS:
        raise InputError(
            f"a sheet reaches to row {n_rows:,} and column {farthest.decode()}, which is over "
            f"{MAX_CELLS:,} cells. Delete any stray cells out there, or save the table as CSV."
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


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


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    try:
        data = cancellable(lambda: made_safe(path.read_bytes()), progress.part(0, 0.05))
        # Given bytes, the library goes by the content, so a misnamed workbook opens too.
        book = cancellable(partial(fastexcel.read_excel, data), progress.part(0.05, 0.1))
    except fastexcel.FastExcelError:
        raise InputError(
            "it is damaged, cut short, locked with a password, or not a workbook. "
            "If it is really text, rename it to end in .txt."
        ) from None
    names: list[str] = book.sheet_names
    chosen = choices.get(SHEET.name)
    if chosen is not None and chosen not in names:
        offered = Provenance(offered=(_sheet_option(names, None),))
        raise Unreadable(f"it has no sheet “{chosen}”, only {_quoted(names)}.", offered)
    best = None
    for index, name in enumerate(names if chosen is None else [str(chosen)]):
        share = 0.9 * 0.1**index  # most of what is left, as another sheet may have to be tried
        sheet = _Sheet(book, name, choices)
        try:
            dataset = sheet.read(path.name, progress.part(1 - share, 1 - share / 10))
        except NoTable:
            continue
        except (InputError, fastexcel.FastExcelError) as error:
            cause = error if isinstance(error, InputError) else "some cells are damaged."
            raise Unreadable(f"on the sheet “{name}”, {cause}", sheet.provenance()) from None
        # A cover sheet may hold a number or two, and a hidden one is seldom what is meant.
        if sheet.is_visible and min(dataset.values.shape) > 1:
            return dataset
        best = best or dataset
    if best:
        return best
    where = "any sheet" if chosen is None else f"the sheet “{chosen}”"
    offered = Provenance(offered=(_sheet_option(names, chosen), HEADER_ROW))
    raise Unreadable(f"no rows of numbers were found on {where}.", offered)


def _sheet_option(names: list[str], used: Any) -> Option:
    return replace(SHEET, default=used, choices={name: name for name in names}, free_text=False)


def _quoted(names: list[str]) -> str:
    return listing([f"“{name}”" for name in names])


class _Sheet:
    def __init__(self, book: Any, name: str, choices: Options) -> None:
        self._book, self._name, self._choices = book, name, choices
        self._decisions = Decisions(TEXT_CHOICES, choices)
        self._has_typed_numbers = True
        self.is_visible = True

    def read(self, file_name: str, progress: Progress) -> Dataset:
        cells = cancellable(partial(sheet_cells, self._load), progress.part(0, 0.6))
        unify = partial(with_one_decimal_mark, cells, self._load, self._decisions.text(DECIMAL))
        cells, decimal = cancellable(unify, progress.part(0.6, 0.7))
        self._has_typed_numbers = decimal is not None
        pieces = cancellable(partial(as_text, cells), progress.part(0.7, 0.8))
        settled = {"separator": "tab", "decimal": decimal.name if decimal else "point"}
        self._decisions = Decisions(TEXT_CHOICES, {**self._choices, **settled})
        notes = self._sheet_note()
        dataset = table(file_name, pieces, notes, self._decisions, progress.part(0.8, 1))
        all_notes = dict.fromkeys([*dataset.notes, *(decimal.notes if decimal else ())])
        return replace(dataset, notes=tuple(all_notes), provenance=self.provenance())

    def provenance(self) -> Provenance:
        shown = (DECIMAL, HEADER_ROW) if self._has_typed_numbers else (HEADER_ROW,)
        options = (replace(each, default=self._decisions.used[each.name]) for each in shown)
        return Provenance(offered=(_sheet_option(self._book.sheet_names, self._name), *options))

    def _load(self, dtype: str) -> Any:
        # Skipping no rows keeps the empty ones at the top, and so the sheet's own row numbers.
        sheet = self._book.load_sheet(self._name, header_row=None, skip_rows=0, dtypes=dtype)
        self.is_visible = sheet.visible == "visible"
        return sheet

    def _sheet_note(self) -> list[str]:
        others = [name for name in self._book.sheet_names if name != self._name]
        if not others:
            return []
        text = (
            f"Read the sheet “{self._name}”. The workbook also has {_quoted(others)}: "
            "choose in the Data tab, or with --sheet."
        )
        return [Note(text, About.READING, f"They came from its sheet “{self._name}”.")]
