"""Excel and OpenDocument workbooks. A sheet is read by the same rules as a text file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel

from engine.data.dataset import Dataset
from engine.data.provenance import Provenance, Unreadable
from engine.errors import InputError
from engine.options import Option, Options
from engine.progress import Progress
from engine.readers.choices import DECIMAL, HEADER_ROW, SHEET, TEXT_CHOICES, Decisions
from engine.readers.delimited.separator import NoTable
from engine.readers.delimited.sheet import as_text, sheet_cells, with_one_decimal_mark
from engine.readers.text import table
from engine.readers.threads import in_thread
from engine.readers.xlsx import made_safe
from engine.words import listing


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    try:
        data = in_thread(lambda: made_safe(path.read_bytes()), progress.part(0, 0.05))
        # Given bytes, the library goes by the content, so a misnamed workbook opens too.
        book = in_thread(partial(fastexcel.read_excel, data), progress.part(0.05, 0.1))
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
        cells = in_thread(partial(sheet_cells, self._load), progress.part(0, 0.6))
        unify = partial(with_one_decimal_mark, cells, self._load, self._decisions.text(DECIMAL))
        cells, decimal = in_thread(unify, progress.part(0.6, 0.7))
        self._has_typed_numbers = decimal is not None
        pieces = in_thread(partial(as_text, cells), progress.part(0.7, 0.8))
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
        return [
            f"Read the sheet “{self._name}”. The workbook also has {_quoted(others)}: "
            "choose in the Data tab, or with --sheet."
        ]
