"""A pandas or polars frame as a data set. Its columns are read as those of a Parquet file are."""

import csv
import io
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.censoring import Limits
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.roles import assemble
from engine.readers import read_pasted
from engine.readers.interpret import as_is
from engine.readers.parquet import from_arrow

_SAMPLED_CELLS = 1000
_NO_NAME = "Unnamed: 0"  # what pandas calls a first column without a heading
_STARTS_AS_A_NUMBER = r"^\s*[-+−<>(]?[.,]?[0-9]"


def frame_dataset(name: str, frame: Any) -> Dataset:
    frame = frame if hasattr(frame, "columns") else frame.to_frame()
    if 0 in frame.shape:
        raise InputError("it is empty.")
    names = [str(each) for each in frame.columns]
    if names[0] != _NO_NAME or names.count(_NO_NAME) > 1:
        return _named(name, frame, names)
    # Its role is guessed as in the file that pandas read, where it may hold the rows' names.
    dataset = _named(name, frame, ["", *names[1:]])
    first, *others = dataset.columns
    return replace(dataset, columns=(replace(first, name=_NO_NAME), *others))


def _named(name: str, frame: Any, names: list[str]) -> Dataset:
    if not hasattr(frame, "iloc"):
        return _from_cells(name, names, frame.to_arrow().columns, [])
    index = frame.index
    numbers_rows = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    levels = [] if numbers_rows else [index.get_level_values(at) for at in range(index.nlevels)]
    index_names = ["index" if each.name is None else str(each.name) for each in levels]
    (kind, *others) = {*frame.dtypes}
    is_one_array = not others and isinstance(kind, np.dtype) and kind.kind in "iuf"
    if is_one_array and not any(level.dtype.kind in "iuf" for level in levels):
        columns = [Column(title, slot=slot) for slot, title in enumerate(names)]
        columns += map(_row_names, index_names, levels)
        return assemble(name, frame.to_numpy(), columns)
    cells = [_arrow(each) for each in (*(column for _, column in frame.items()), *levels)]
    return _from_cells(name, names + index_names, cells, index_names)


def _row_names(name: str, level: Any) -> Column:
    codes, distinct = level.factorize()
    return Column(name, reason="row names", text=Categories(codes, tuple(map(str, distinct))))


def _arrow(cells: Any) -> Any:
    """Cells of mixed or unusual types become their text, as they would in a CSV file."""
    try:
        array = pa.array(cells, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    texts = [None if gap else str(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]
    return pa.array(texts, pa.string())


def _from_cells(name: str, names: list[str], cells: list[Any], index: list[str]) -> Dataset:
    spelled: dict[int, Dataset] = {}
    notes: list[str] = []
    for at, column in enumerate(cells):
        if pa.types.is_dictionary(column.type):  # categories are labels, even if they are numbers
            cells[at] = column.cast(column.type.value_type).cast(pa.large_string())
        elif names[at] not in index and (found := _spelled_numbers(names[at], column)):
            cells[at], spelled[at] = pa.array(found.numbers(found.columns[0])), found
            notes += found.notes
    dataset = from_arrow(name, pa.table(cells, names=names), index, SILENT)
    slots = {column.name: column.slot for column in dataset.columns}
    bounds = [
        (
            limits.cells // found.values.shape[1] * dataset.values.shape[1] + slot,
            limits.values,
            limits.above,
        )
        for at, found in spelled.items()
        if (limits := found.limits) and (slot := slots.get(names[at])) is not None
    ]
    limits = Limits.of(*map(np.concatenate, zip(*bounds, strict=True))) if bounds else None
    return replace(dataset, notes=(*dataset.notes, *notes), limits=limits)


def _spelled_numbers(name: str, cells: Any) -> Dataset | None:
    """Text such as 1.5, <0.2 and n.d., if a CSV file would make it a measurement."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return None
    sample = cells.drop_null()[:_SAMPLED_CELLS]
    if not pc.any(pc.match_substring_regex(sample, _STARTS_AS_A_NUMBER)).as_py():
        return None
    # The second column keeps the rows whose cell is empty.
    rows = ((cell, at + 0.5) for at, cell in enumerate(cells.to_pylist()))
    csv.writer(text := io.StringIO(), "excel-tab").writerows([(name, f"{name} row"), *rows])
    try:
        found = read_pasted(
            text.getvalue(), choices={**as_is(), "separator": "tab", "header_row": 1}
        )
    except InputError:
        return None
    is_whole = found.n_rows == len(cells) and len(found.columns) == 2
    return found if is_whole and found.columns[0].role is Role.MEASUREMENT else None
