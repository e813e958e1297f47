"""MATLAB files up to 7.3: trials in a struct array, a cell array or a 3-D array, or a table."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.dataset import Categories, Dataset
from engine.data.names import words_of
from engine.readers.archive import Candidate, Stored, left_out, open_chosen, tables_in
from engine.readers.hdf5 import check_values
from engine.readers.matfile import Fields, Grid, Opaque, variables_in
from engine.readers.matrix import REAL_KINDS, categories_of, dense
from engine.readers.text import read_string
from engine.trials.binning import build
from engine.trials.settings import names_a_clock
from engine.trials.tensors import Stack, Stacks

_NOT_LABELS = ("epochStarts", "epochColors")
_TRIAL_NUMBERS = (["trial", "id"], ["trial"], ["trial", "number"])


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    found = list(_leaves(variables_in(path, progress.part(0, 0)), ""))
    progress(0.5)
    stacks = {name: stack for name, value, beside in found if (stack := _stack(value, beside))}
    arrays, grids, objects, ragged = {}, {}, [], []
    for name, value, _ in found:
        if name in stacks:
            continue
        array = _vectors({name: value}).get(name, value)
        items = value if isinstance(value, list) else [value]
        if kind := next((each.kind for each in items if isinstance(each, Opaque)), None):
            objects.append(f"{name} (MATLAB {kind})")
        elif isinstance(value, Grid):
            grids[name] = value
        elif getattr(array, "ndim", 0) and all(array.shape):
            group = name[: name.rfind(".") + 1]
            arrays[name] = Stored(array.shape, array.dtype, partial(_loaded, array), group)
        elif isinstance(value, list) and value:
            ragged.append(f"{name} (cells that make no table)")
    candidates = tables_in(path.name, arrays, [*objects, *stacks, *grids, *ragged])
    shapes = [each.shape for each in arrays.values()]
    if (objects or ragged) and all(
        arrays[name].is_vector and shapes.count(arrays[name].shape) == 1 for name in candidates
    ):
        candidates = {}  # a lone vector is not what the file was saved for
    for name, grid in grids.items():
        if n_numbers := sum(not isinstance(cell, str) for row in grid.rows for cell in row):
            caption = f"{name} (cells, {len(grid.rows):,} × {len(grid.rows[0]):,})"
            others = [*objects, *(key for key in (*arrays, *grids) if key != name)]
            opening = partial(_from_grid, path.name, name, grid, others)
            candidates[name] = Candidate(caption, n_numbers, opening)
    sizes = {name: sum(each.size for each in stack.matrices) for name, stack in stacks.items()}
    by_size = {name: stacks[name] for name in sorted(sizes, key=lambda name: -sizes[name])}
    # Trials come first unless a matrix is larger, or a vector ten times as large.
    rivals = [math.prod(each.shape) / (10 if each.is_vector else 1) for each in arrays.values()]
    lead = max((each.merit for each in candidates.values()), default=0)
    for name, stack in by_size.items():
        shape = " × ".join(f"{max(lengths):,}" for lengths in stack.sizes)
        merit = sizes[name] + (lead if sizes[name] >= max(rivals, default=0) else 0)
        opening = partial(build, path.name, Stacks({name: stack} | by_size), {})
        candidates[name] = Candidate(f"{name} (trials, {shape})", merit, opening)
    if not candidates and (unread := objects + ragged):
        raise InputError(
            f"it holds {listing(unread)}, which cannot be read. In MATLAB, save a table with "
            "writetable(), or save a plain matrix, with any labels from cellstr()."
        )
    if not candidates:
        raise InputError("it holds no array of real numbers. Save a matrix or a struct array.")
    dataset = open_chosen(candidates, choices, progress.part(0.5, 1))
    if dataset.trials and objects:
        return replace(dataset, notes=(*dataset.notes, *left_out(objects)))
    return dataset


def _loaded(array: Any, progress: Progress) -> Numbers:
    return array if isinstance(array, np.ndarray) else dense(array, progress)


def _from_grid(title: str, name: str, grid: Grid, others: list[str], progress: Progress) -> Dataset:
    """Its header, gaps and labels are found as in pasted cells."""
    rows = ([cell if cell == cell else "" for cell in row] for row in grid.rows)
    csv.writer(text := io.StringIO(), "excel-tab").writerows(rows)
    dataset = read_string(title, text.getvalue(), progress, {"separator": "tab"})
    notes = (f"Read the cell array {name}.", *left_out(others), *dataset.notes)
    # The choices that would undo a check are those of text, which a MAT file does not take.
    return replace(dataset, notes=(*notes, *(each.text for each in dataset.checks)), checks=())


def _leaves(fields: Fields, prefix: str) -> Iterator[tuple[str, Any, Fields]]:
    """Each value with its full name and the fields beside it. A struct array's fields are lists."""
    if "epochStarts" in fields and not isinstance(fields.get("data", []), list | dict):
        fields = {name: [value] for name, value in fields.items()}  # DataHigh, with one trial
    fields = {name: _dense(fields[name]) for name in sorted(fields)}
    for name, value in fields.items():
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {key: [each.get(key) for each in value] for key in value[0]}
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value, fields


def _dense(value: Any) -> Any:
    """Sparse trials are made dense now; a lone sparse matrix only if it is opened."""
    if not isinstance(value, list):
        return value
    check_values(sum(each.shape[0] * each.shape[1] for each in value if hasattr(each, "toarray")))
    return [each.toarray() if hasattr(each, "toarray") else each for each in value]


def _is_real(value: Any, n_axes: int | None = None) -> bool:
    is_array = isinstance(value, np.ndarray) and value.dtype.kind in REAL_KINDS
    return is_array and n_axes in (None, value.ndim)


def _stack(value: Any, beside: Fields) -> Stack | None:
    if value is beside.get("epochColors"):
        return None
    clocks = {}
    for name, field in beside.items():
        vectors = field if isinstance(field, list) else [field]
        is_times = vectors and all(_is_real(each, 1) and len(each) > 1 for each in vectors)
        if names_a_clock(name) and is_times:
            clocks[name] = [each.astype(np.float64) for each in vectors]
    cells = {name: each for name, each in _vectors(beside).items() if name not in clocks}
    labels: dict[str, Categories] = {}
    if _is_real(value, 3) and value.size:
        labels = {name: categories_of(e) for name, e in cells.items() if len(e) in value.shape}
        return Stack(value, labels, clocks, usual_trial_axis=2)
    if not isinstance(value, list):
        return None
    full = [each for each in value if not (_is_real(each) and each.size == 0)]
    if not full or not all(_is_real(each, 2) for each in full):
        return None
    shapes = np.array([each.shape for each in full])
    is_fixed = np.ptp(shapes, axis=0) == 0
    if not is_fixed.any():
        return None
    # An empty trial keeps its place, so that the others keep their numbers and labels.
    blank = np.full(shapes[0], np.nan)
    numbers = None
    for name, each in cells.items():
        if len(each) != len(value) or name in _NOT_LABELS:
            continue
        is_whole = _is_real(each) and np.isfinite(each).all() and (each == each.round()).all()
        if words_of(name) in _TRIAL_NUMBERS and is_whole and len(set(each)) == len(each):
            numbers = each.astype(np.int64)
        else:
            labels[name] = categories_of(each)
    matrices = [each if each.size else blank for each in value]
    return Stack(matrices, labels, clocks, _epochs(beside.get("epochStarts"), len(value)), numbers)


def _vectors(fields: Fields) -> dict[str, Numbers]:
    """The fields that hold one number or one text for each of several things."""
    vectors = {}
    for name, field in fields.items():
        if _is_real(field, 1):
            vectors[name] = field
        elif isinstance(field, list) and field and not any(isinstance(e, list) for e in field):
            cells = [np.asarray(each) for each in field]
            kinds = {each.dtype.kind for each in cells if each.size}
            if all(each.size <= 1 for each in cells) and kinds <= set(REAL_KINDS + "U"):
                gap = "" if "U" in kinds else np.nan
                vectors[name] = np.array([each.item() if each.size else gap for each in cells])
    return vectors


def _epochs(starts: Any, n_trials: int) -> dict[str, Floats]:
    """DataHigh counts samples from 1. An epoch that starts with every trial marks nothing."""
    if not isinstance(starts, list) or len(starts) != n_trials:
        return {}
    rows = [np.ravel(each) for each in starts]
    if not all(map(_is_real, rows)):
        return {}
    table = np.full((max(map(len, rows)), n_trials), np.nan)
    for trial, row in enumerate(rows):
        table[: len(row), trial] = row - 1.0
    return {f"epoch {order}": marks for order, marks in enumerate(table, 1) if (marks > 0).any()}
