"""Labelling the rows of a table from a sample sheet, by id and in any order."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.checks import Check
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.names import unique_names

MIN_DISTINCT = 0.5  # of a sheet's ids; a column that repeats more than this holds groups
MAX_COPIED_CELLS = 1 << 22  # to add a sheet's numbers; a larger table gets them as text
MAX_COLUMNS = 200  # a wider table is data in its own right
_GAPS = ("", "NA", "N/A", "#N/A", "NaN")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+|,([0-9]{1,2}|[0-9]{4,}))?([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True, eq=False)
class Match:
    """The data's ids are in `own`, and the sheet's in `key`. `lines` holds, for each of the
    data's distinct ids, the sheet's rows that have it.
    """

    own: Column
    key: Column
    lines: list[list[int]]

    @property
    def n_ids(self) -> int:
        return sum(map(bool, self.lines))


def sheet_of(
    name: str, header: Sequence[str], rows: Sequence[Sequence[str]], progress: Progress = SILENT
) -> Dataset:
    """Every column keeps its text. Those of numbers have a slot too, and empty ones are dropped."""
    columns = []
    numbers: list[Floats] = []
    titles = unique_names(header)[0]
    for title, cells in zip(progress.each(titles), zip(*rows, strict=True), strict=True):
        names = tuple(each for each in dict.fromkeys(cells) if each not in _GAPS)
        code_of = {each: code for code, each in enumerate(names)}
        text = Categories(np.array([code_of.get(each, -1) for each in cells]), names)
        if names and all(map(_NUMBER.fullmatch, names)):
            columns.append(Column(title, slot=len(numbers), text=text))
            levels = [float(each.replace(",", ".")) for each in names]
            numbers.append(np.array([*levels, np.nan])[text.codes])
        elif names:
            columns.append(Column(title, Role.LABEL, "text", text=text))
    return Dataset(name, read_only(np.reshape(numbers, (-1, len(rows))).T), tuple(columns))


def find_match(dataset: Dataset, sheet: Dataset) -> Match | None:
    """The pair of columns with the most ids in common, exactly or else but for case and marks."""
    if dataset.signal or dataset.trials:
        return None
    best: Match | None = None
    labels = [each for each in dataset.columns if each.text or each.role is not Role.MEASUREMENT]
    owns = [(each, dataset.categories(each).names) for each in labels]
    for spell in (str.strip, _loosely):
        spelled = [(own, [*map(spell, ids)]) for own, ids in owns]
        for at, key in enumerate(sheet.columns):
            if key.text is None and at and key.role is Role.MEASUREMENT:
                continue
            lines_of = _lines_by_id(sheet, key, spell)
            if len(lines_of) < MIN_DISTINCT * sum(map(len, lines_of.values())):
                continue
            for own, ids in spelled:
                # Any two tables share 1, 2, 3, so numbers are ids only under one name.
                if own.slot is not None and _loosely(own.name) != _loosely(key.name):
                    continue
                if spell is _loosely and len(set(ids)) < len(ids):
                    continue
                match = Match(own, key, [lines_of.get(each, []) for each in ids])
                if match.n_ids > (best.n_ids if best else 0):
                    best = match
    return best


def is_sheet_for(dataset: Dataset, sheet: Dataset) -> bool:
    """Whether a table that nobody called a sheet is one: it has ids of most rows and says
    something new about them. A second version of the data, or another assay, is not.
    """
    names = {each.name for each in dataset.columns if each.role is Role.MEASUREMENT}
    measured = [each.name for each in sheet.columns if each.role is Role.MEASUREMENT]
    n_shared = len(names.intersection(measured))
    if len(sheet.columns) > MAX_COLUMNS or 2 * n_shared > min(len(measured), len(names)):
        return False
    if not (match := find_match(dataset, sheet)):
        return False
    # Unrelated tables share numbers, so with such ids a label is not enough.
    others = [each for each in sheet.columns if each is not match.key]
    n_labels = sum(each.role is Role.LABEL for each in others)
    has_labels = n_labels > (0 if match.own.slot is None else len(others) / 2)
    is_small = len(others) - n_labels < len(names) / 4
    return (has_labels or is_small) and 2 * match.n_ids >= min(len(match.lines), sheet.n_rows)


def join(dataset: Dataset, sheet: Dataset) -> Dataset:
    """`dataset` with the sheet's other columns after its own, as labels. No row is left out."""
    if dataset.signal or dataset.trials:
        raise InputError("Labels can be added only to a table.")
    if not (match := find_match(dataset, sheet)):
        raise InputError(_why_not(dataset, sheet))
    if match.key.name in dataset.categories(match.own).names:  # the first row is no header
        rows = [[sheet.cell(row, each) for each in sheet.columns] for row in range(sheet.n_rows)]
        first = [re.sub(r" \(\d+\)$", "", each.name) for each in sheet.columns]
        whole = sheet_of(sheet.name, [""] * len(first), [first, *rows])
        sheet = replace(whole, provenance=sheet.provenance)
        match = find_match(dataset, sheet) or match
    if not (added := [each for each in sheet.columns if each is not match.key]):
        raise InputError(f"{sheet.name} holds only ids, and no labels.")
    ids = dataset.categories(match.own)
    cells = [sheet.categories(each) for each in added]
    # An id whose lines disagree gets no label: either line could be the wrong one.
    agree = [all(len({*each.codes[lines]}) == 1 for each in cells) for lines in match.lines]
    line_of_id = [lines[0] if sure else -1 for lines, sure in zip(match.lines, agree, strict=True)]
    lines = np.array([*line_of_id, -1])[ids.codes]
    names = unique_names([each.name for each in (*dataset.columns, *added)])[0][-len(added) :]
    joined = dataset
    takes_numbers = dataset.values.size <= MAX_COPIED_CELLS and not dataset.pairwise
    for name, source, text in zip(names, added, cells, strict=True):
        column = Column(name, Role.LABEL, f"from {sheet.name}", text=_at(text, lines))
        joined = replace(joined, columns=(*joined.columns, column))
        if source.slot is not None and takes_numbers:
            joined = _with_numbers(joined, np.append(sheet.numbers(source), np.nan)[lines])
    notes = [
        did(
            f"Labelled {count(int((lines >= 0).sum()), 'row')} with {listing(names)} from "
            f"{sheet.name}, by its column {match.key.name}."
        ),
        *_mismatches(ids.names, sheet, match, agree),
    ]
    if bare := [name for name, line in zip(ids.names, line_of_id, strict=True) if line < 0]:
        said = f"{sheet.name} has no line, or lines that disagree, for {listing(bare)}."
        joined = replace(
            joined, checks=(*joined.checks, Check("unmatched-ids", said, False, "", {}))
        )
    return replace(joined, notes=(*dataset.notes, *notes), sheets=(*dataset.sheets, sheet))


def _loosely(name: str) -> str:
    """R turns the heading 'a-1' into 'a.1'."""
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()


def _lines_by_id(sheet: Dataset, key: Column, spell: Callable[[str], str]) -> dict[str, list[int]]:
    cells, lines = sheet.categories(key), defaultdict(list)
    ids = [*map(spell, cells.names), ""]
    for line, code in enumerate(cells.codes.tolist()):
        if ids[code]:
            lines[ids[code]].append(line)
    return lines


def _why_not(dataset: Dataset, sheet: Dataset) -> str:
    start = f"No column of {sheet.name} holds ids of the rows of {dataset.name}"
    names = {each.name for each in dataset.columns}
    if any(len(names.intersection(each.text.names)) > 1 for each in sheet.columns if each.text):
        return f"{start}. It names the columns: if those are the samples, transpose the table."
    texts = [each.text.names for each in dataset.columns if each.text]
    if not texts:
        return f"{start}. Ids that are numbers need the same heading in both files."
    return f"{start}, such as {listing(max(texts, key=len)[:3])}."


def _at(cells: Categories, lines: Ints) -> Categories:
    """The cells of `lines`, where -1 is none, with only the names that occur."""
    codes = np.append(cells.codes, -1)[lines]
    present = np.unique(codes[codes >= 0])
    codes = np.where(codes < 0, -1, np.searchsorted(present, codes))
    return Categories(read_only(codes), tuple(cells.names[each] for each in present))


def _with_numbers(dataset: Dataset, numbers: Floats) -> Dataset:
    """Gives the last column a slot too, so that it can colour by a scale."""
    width = dataset.values.shape[1]
    kind = np.float32 if dataset.values.dtype == np.float32 else np.float64
    values = np.column_stack([dataset.values, numbers]).astype(kind, copy=False)
    limits = dataset.limits
    limits = limits and replace(limits, cells=limits.cells + limits.cells // width)
    columns = (*dataset.columns[:-1], replace(dataset.columns[-1], slot=width))
    return replace(dataset, values=read_only(values), columns=columns, limits=limits)


def _mismatches(ids: Sequence[str], sheet: Dataset, match: Match, agree: list[bool]) -> list[str]:
    found = list(zip(ids, match.lines, agree, strict=True))
    used = {line for lines in match.lines for line in lines}
    spare = (sheet.cell(line, match.key) for line in range(sheet.n_rows) if line not in used)
    kinds = {
        f"Not in {sheet.name}, and so without its labels": [
            name for name, lines, _ in found if not lines
        ],
        f"Repeated in {sheet.name} with different labels, and so without any": [
            name for name, lines, sure in found if lines and not sure
        ],
        f"Repeated in {sheet.name}, with the same labels": [
            name for name, lines, sure in found if lines[1:] and sure
        ],
        f"In {sheet.name} but not in the data": [*filter(None, dict.fromkeys(spare))],
    }
    return [f"{what}: {listing(names)}." for what, names in kinds.items() if names]
