"""Arrays of any shape and type as a table, for the formats that store arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.notes import About, Note
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable, spans
from engine.data.dataset import Categories, Column, Dataset, Reason, number_text, numeric_columns
from engine.data.images import shape_of_slices
from engine.data.mapped import from_rows, in_memory, is_mapped
from engine.data.roles import assemble

REAL_KINDS = "biuf"
TEXT_KINDS = "USMm"
COMPLEX = "complex numbers. Save their magnitudes, or their real and imaginary parts as columns."
_BLOCK_ROWS = 10_000
_LARGE_CELLS = 10_000_000


def dataset_from(
    name: str,
    array: Numbers,
    labels: Mapping[str, Numbers],
    notes: list[str],
    progress: Progress,
    column_names: Numbers | None = None,
) -> Dataset:
    """`array` has its samples along the first axis, and each of `labels` is (n_rows,)."""
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"the array has shape {array.shape}, so it holds no table.")
    if array.dtype.names:
        return _from_records(name, array.ravel(), labels, notes, progress)
    if array.dtype.kind == "c":
        raise InputError(f"it holds {COMPLEX}")
    if array.dtype.kind not in REAL_KINDS:
        raise InputError("it holds text or dates, not numbers.")
    if array.ndim > 2:
        each = " × ".join(f"{size:,}" for size in array.shape[1:])
        notes = [
            *notes,
            Note(
                f"Each of the {len(array):,} slices of {each} was unrolled into one row.",
                About.UNROLLING,
            ),
        ]
    n_columns = array.size // len(array)
    names = [""] * n_columns if column_names is None else _strings(column_names)
    beside, continuous = _label_columns(labels, n_columns, progress.part(0, 0.2))
    values = _joined([array, *continuous], progress.part(0.2, 0.9))
    progress = progress.part(0.9, 1)
    # Where labels come separately, the matrix is all measurements.
    shape = shape_of_slices(array.shape[1:])
    guess = not (labels or shape)
    dataset = assemble(name, values, [*numeric_columns(names), *beside], notes, progress, guess)
    return replace(dataset, image_shape=shape)


def require_dense(shape: tuple[int, int], cell_bytes: int) -> None:
    what = f"Written out in full, its matrix of {shape[0]:,} × {shape[1]:,}"
    advice = "Save fewer rows or columns, such as those that vary most."
    require_memory(shape[0] * shape[1] * cell_bytes, what, advice)


def dense(matrix: Any, progress: Progress) -> Numbers:
    """A SciPy sparse matrix in full; in single precision if it is large and that loses nothing."""
    if matrix.dtype == np.float64 and matrix.shape[0] * matrix.shape[1] > _LARGE_CELLS:
        with np.errstate(over="ignore"):
            narrow = matrix.astype(np.float32)
        matrix = narrow if np.array_equal(narrow.data, matrix.data) else matrix
    require_dense(matrix.shape, matrix.dtype.itemsize)
    full: Numbers = cancellable(matrix.toarray, progress)
    return full


def dataset_from_vectors(
    name: str, vectors: Mapping[str, Numbers], notes: list[str], progress: Progress
) -> Dataset:
    """A column for each of `vectors`, which are all (n_rows,)."""
    numeric = {key: cells for key, cells in vectors.items() if cells.dtype.kind in REAL_KINDS}
    if not numeric:
        raise InputError("no column holds numbers.")
    slots = {key: slot for slot, key in enumerate(numeric)}
    columns = []
    for key, cells in vectors.items():
        is_huge = cells.dtype.kind in "iu" and cells.max(initial=0) > 2**53
        if key in slots and not is_huge:
            columns.append(Column(key, slot=slots[key]))
        else:
            columns.append(replace(_text_column(key, cells, progress), slot=slots.get(key)))
    return assemble(name, _joined(list(numeric.values()), progress), columns, notes, progress)


def _from_records(
    name: str, records: Numbers, labels: Mapping[str, Numbers], notes: list[str], progress: Progress
) -> Dataset:
    vectors = {}
    for field in records.dtype.names or ():
        cells = records[field].reshape(len(records), -1)
        if cells.dtype.kind not in REAL_KINDS + TEXT_KINDS:
            raise InputError(f"its field {field} holds neither real numbers nor text.")
        for index, column in enumerate(cells.T):
            vectors[field if cells.shape[1] == 1 else f"{field} {index + 1}"] = column
    beside = {f"{key} (2)" if key in vectors else key: cells for key, cells in labels.items()}
    return dataset_from_vectors(name, vectors | beside, notes, progress)


def _label_columns(
    labels: Mapping[str, Numbers], first_slot: int, progress: Progress
) -> tuple[list[Column], list[Numbers]]:
    """Also the continuous labels, which join the values for a colour scale."""
    columns: list[Column] = []
    continuous: list[Numbers] = []
    for key, cells in labels.items():
        if cells.dtype.kind == "f" and (cells != np.round(cells))[np.isfinite(cells)].any():
            columns.append(Column(key, reason="separate array", slot=first_slot + len(continuous)))
            continuous.append(cells)
        else:
            columns.append(replace(_text_column(key, cells, progress), reason="separate array"))
    return columns, continuous


def _joined(arrays: list[Numbers], progress: Progress) -> Numbers:
    """The arrays' rows, unrolled and side by side, in a native type. Copied only if need be."""
    arrays = [each.view(np.uint8) if each.dtype.kind == "b" else each for each in arrays]
    first = arrays[0]
    if len(arrays) == 1 and first.dtype.isnative and (first.ndim <= 2 or first.flags.c_contiguous):
        return first.reshape(len(first), -1)

    def rows_at(rows: slice) -> Numbers:
        return np.hstack([in_memory(each[rows]).reshape(len(each[rows]), -1) for each in arrays])

    shape = (len(first), sum(each.size for each in arrays) // len(first))
    dtype = np.result_type(*{each.dtype for each in arrays}).newbyteorder("=")
    return from_rows(shape, dtype, rows_at, progress, is_mapped(first))


def categories_of(cells: Numbers) -> Categories:
    """(n_cells,) numbers or text, in sorted order."""
    levels, codes = np.unique(cells, return_inverse=True)
    known = _text_column("", levels, SILENT).text
    assert known
    return Categories(known.codes[codes], known.names)


def _text_column(name: str, cells: Numbers, progress: Progress) -> Column:
    codes = np.empty(len(cells), np.int32)
    known = {"": -1}
    if cells.dtype.kind in REAL_KINDS:  # so that a legend lists 2 before 10
        levels = np.unique(cells)[:_BLOCK_ROWS]
        known |= {text: code for code, text in enumerate(filter(None, _strings(levels)))}
    for block in progress.each(spans(len(cells), _BLOCK_ROWS)):
        codes[block] = [known.setdefault(cell, len(known) - 1) for cell in _strings(cells[block])]
    reason = Reason.DATE if cells.dtype.kind in "Mm" else ""
    return Column(name, reason=reason, text=Categories(codes, tuple(known)[1:]))


def _strings(cells: Numbers) -> list[str]:
    if cells.dtype.kind == "S":
        return [cell.decode(errors="replace") for cell in cells.tolist()]
    if cells.dtype.kind == "f":
        return [number_text(cell) for cell in cells]
    strings: list[str] = cells.astype(str).tolist()
    return strings
