"""MATLAB files up to 7.3: trials in a struct array, a cell array or a 3-D array, or a table."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Floats, Numbers
from engine.data.dataset import Categories, Dataset
from engine.data.names import words_of
from engine.errors import InputError
from engine.neural.building import build
from engine.neural.clocks import names_a_clock
from engine.neural.tensors import Stack, Stacks
from engine.options import Options
from engine.progress import Progress
from engine.readers.hdf5 import check_values, opened
from engine.readers.matrix import REAL_KINDS, categories_of, dataset_from, dataset_from_vectors
from engine.words import listing

Fields = dict[str, Any]

_NOT_LABELS = ("epochStarts", "epochColors")
_TRIAL_NUMBERS = (["trial", "id"], ["trial"], ["trial", "number"])


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    found = list(_leaves(_load(path), ""))
    progress(0.5)
    stacks = {name: stack for name, value, beside in found if (stack := _stack(value, beside))}
    arrays = {
        name: (value, beside)
        for name, value, beside in found
        if _is_real(value) and value.ndim and value.size and name not in stacks
    }
    sizes = {name: sum(each.size for each in stack.matrices) for name, stack in stacks.items()}
    largest_table = max((value.size for value, _ in arrays.values() if value.ndim > 1), default=0)
    longest_vector = max((value.size for value, _ in arrays.values()), default=0)
    if stacks and max(sizes.values()) >= max(largest_table, longest_vector / 10):
        by_size = {name: stacks[name] for name in sorted(sizes, key=lambda name: -sizes[name])}
        return build(path.name, Stacks(by_size), {}, progress.part(0.5, 1))
    if not arrays:
        raise InputError(
            "it holds no array of real numbers. MATLAB's tables, strings and objects are not "
            "read: save a matrix or a struct array."
        )
    return _table(path.name, arrays, progress.part(0.5, 1))


def _load(path: Path) -> Fields:
    import h5py
    from pymatreader import read_mat

    if h5py.is_hdf5(path):
        sizes: list[int] = []
        with opened(path) as file:
            file.visititems(lambda _, each: sizes.append(getattr(each, "size", 0) or 0))
        check_values(sum(sizes))
    try:
        with warnings.catch_warnings(action="ignore"):  # about objects, which are passed over
            variables: Fields = read_mat(path)
    except MemoryError:
        raise
    except Exception:  # the parser has no error of its own
        raise InputError("it is not a MATLAB file, or it is damaged or cut short.") from None
    return {name: value for name, value in variables.items() if not name.startswith(("__", "#"))}


def _leaves(fields: Fields, prefix: str) -> Iterator[tuple[str, Any, Fields]]:
    """Each value with its full name and the fields beside it. A struct array's fields are lists."""
    fields = {name: _dense(fields[name]) for name in sorted(fields)}
    if "epochStarts" in fields and _is_real(fields.get("data")):  # DataHigh, with one trial
        fields = {name: [value] for name, value in fields.items()}
    for name, value in fields.items():
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {key: [each.get(key) for each in value] for key in value[0]}
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value, fields


def _dense(value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    check_values(sum(each.shape[0] * each.shape[1] for each in items if hasattr(each, "toarray")))
    items = [each.toarray() if hasattr(each, "toarray") else each for each in items]
    return items if isinstance(value, list) else items[0]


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


def _table(name: str, arrays: dict[str, tuple[Numbers, Fields]], progress: Progress) -> Dataset:
    """The largest array, or the longest vectors side by side."""
    main = max(arrays, key=lambda key: (arrays[key][0].size, arrays[key][0].ndim))
    array, beside = arrays[main]
    prefix = main[: main.rfind(".") + 1]
    vectors = {key: each for key, each in _vectors(beside).items() if len(each) == len(array)}
    taken = {main, *(prefix + key for key in vectors)}
    left = [key for key in arrays if key not in taken]
    notes = [f"Arrays that were not read: {listing(left)}."] if left else []
    if array.ndim == 1:
        note = f"Each of these arrays is a column: {listing(sorted(taken))}."
        return dataset_from_vectors(name, vectors, [note, *notes], progress)
    note = f"Read the array {main} ({' × '.join(f'{size:,}' for size in array.shape)})."
    return dataset_from(name, array, vectors, [note, *notes], progress)
