"""Excel and OpenDocument workbooks. A sheet is read by the same rules as a text file."""

import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel

from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_steps
from engine.core.wording import listing
from engine.data.dataset import Dataset
from engine.data.provenance import Provenance, Unreadable
from engine.readers.choices import DECIMAL, HEADER_ROW, SHEET, TABLE, TEXT_CHOICES, Decisions
from engine.readers.delimited.rows import NoTable
from engine.readers.delimited.spelling import DecimalMark
from engine.readers.sheets.cells import Cells, loaded_cells, with_one_decimal_mark, with_plain_dates
from engine.readers.sheets.grid import as_text, without_strays
from engine.readers.sheets.ods import merged_cells
from engine.readers.sheets.xlsx import Damaged, Xlsx, is_xlsx
from engine.readers.text import table

Load = Callable[[str, Progress], tuple[Cells, bool]]
"""The cells of the named sheet, and whether it is visible."""


def _opened(path: Path) -> tuple[list[str], Load]:
    """The names of the sheets. It goes by the content, so a misnamed workbook opens too."""
    data = path.read_bytes()
    if is_xlsx(data):
        xlsx = Xlsx(data)
        return xlsx.names, xlsx.sheet
    book = fastexcel.read_excel(data)

    def load(name: str, progress: Progress) -> tuple[Cells, bool]:
        cells, is_visible = loaded_cells(book, name)
        return replace(cells, merged=tuple(merged_cells(data, name, progress))), is_visible

    return book.sheet_names, load


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    try:
        names, load = cancellable(partial(_opened, path), progress.part(0, 0.1))
    except (fastexcel.FastExcelError, Damaged):
        raise InputError(
            "it is damaged, cut short, locked with a password, or not a workbook. "
            "If it is really text, rename it to end in .txt."
        ) from None
    chosen = choices.get(SHEET.name)
    if chosen is not None and chosen not in names:
        offered = Provenance(offered=(_sheet_option(names, None),))
        raise Unreadable(f"it has no sheet “{chosen}”, only {_quoted(names)}.", offered)
    best = None
    for index, name in enumerate(names if chosen is None else [str(chosen)]):
        share = 0.9 * 0.1**index  # most of what is left, as another sheet may have to be tried
        sheet = _Sheet(names, load, name, choices)
        try:
            dataset = sheet.read(path.name, progress.part(1 - share, 1 - share / 10))
        except NoTable:
            continue
        except (InputError, fastexcel.FastExcelError, Damaged, ParseError) as error:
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


def first_text(path: Path, progress: Progress) -> str:
    """The first visible sheet with several rows and columns, with tabs between its cells."""
    try:
        names, load = _opened(path)
        for name, step in progress.parts(names):
            cells, is_visible = load(name, step)
            if is_visible and len(set(cells.rows)) > 1 and len(set(cells.columns)) > 1:
                return b"".join(as_text(with_plain_dates(without_strays(cells)[0]))[0]).decode()
    except (fastexcel.FastExcelError, Damaged, zipfile.BadZipFile):
        raise InputError("it is damaged, locked with a password, or not a workbook.") from None
    return ""


def _sheet_option(names: list[str], used: Any) -> Option:
    return replace(SHEET, default=used, choices={name: name for name in names}, free_text=False)


def _quoted(names: list[str]) -> str:
    return listing([f"“{name}”" for name in names])


class _Sheet:
    def __init__(self, names: list[str], load: Load, name: str, choices: Options) -> None:
        self._names, self._load, self._name, self._choices = names, load, name, choices
        self._decisions = Decisions(TEXT_CHOICES, choices)
        self._has_typed_numbers = True
        self.is_visible = True

    def read(self, file_name: str, progress: Progress) -> Dataset:
        pieces, decimal, found = in_steps(self._text, progress.part(0, 0.8))
        self._has_typed_numbers = decimal is not None
        settled = {"separator": "tab", "decimal": decimal.name if decimal else "point"}
        self._decisions = Decisions(TEXT_CHOICES, {**self._choices, **settled})
        notes = [*self._sheet_note(), *found]
        dataset = table(file_name, pieces, notes, self._decisions, progress.part(0.8, 1))
        all_notes = dict.fromkeys([*dataset.notes, *(decimal.notes if decimal else ())])
        return replace(dataset, notes=tuple(all_notes), provenance=self.provenance())

    def provenance(self) -> Provenance:
        shown = {TABLE.name, HEADER_ROW.name, *([DECIMAL.name] if self._has_typed_numbers else [])}
        options = (each for each in self._decisions.provenance().offered if each.name in shown)
        return Provenance(offered=(_sheet_option(self._names, self._name), *options))

    def _text(self, progress: Progress) -> tuple[list[bytes], DecimalMark | None, list[str]]:
        cells, self.is_visible = self._load(self._name, progress.part(0, 0.8))
        cells, strays = without_strays(cells)
        progress(0.85)
        given = self._decisions.text(DECIMAL)
        cells, decimal = with_one_decimal_mark(with_plain_dates(cells), given)
        progress(0.9)
        pieces, merges = as_text(cells)
        return pieces, decimal, [*strays, *merges]

    def _sheet_note(self) -> list[str]:
        others = [name for name in self._names if name != self._name]
        if not others:
            return []
        text = (
            f"Read the sheet “{self._name}”. The workbook also has {_quoted(others)}: "
            "choose in the Data tab, or with --sheet."
        )
        return [Note(text, About.READING, f"They came from its sheet “{self._name}”.")]
