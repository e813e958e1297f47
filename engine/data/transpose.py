"""Turning a table whose samples are in columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Numbers, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.notes import did
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Annotation, Categories, Column, Dataset, Role
from engine.data.labels import count_levels
from engine.data.mapped import from_rows, is_mapped, take
from engine.data.names import LEVEL_SEPARATOR, unique_names

MAX_COLUMNS = 200_000
IN_COLUMNS = "samples-in-columns"  # the kinds of check: the table shows it, or it may be so
EITHER_WAY = "either-way-round"
MATRIX = "pairwise-matrix"
DESCRIBES = "describes the row"  # the reason of a label such as a gene's length
_BLOCK_CELLS = 500_000


def transpose(dataset: Dataset, roles: tuple[Role, ...], progress: Progress = SILENT) -> Dataset:
    """The measurement columns become rows, and their names a label.

    The label that best tells the rows apart names the new columns; the other labels become their
    annotations. Each row of a header of several rows becomes a label of its own.
    """
    pairs = list(zip(dataset.columns, roles, strict=True))
    measured = [c for c, role in pairs if role is Role.MEASUREMENT and c.slot is not None]
    if not measured:
        raise InputError("There are no measurement columns to turn into rows.")
    if dataset.n_rows > MAX_COLUMNS:
        raise InputError(
            f"Transposing would give {dataset.n_rows:,} columns; the limit is {MAX_COLUMNS:,}."
        )
    namer = naming_label(dataset, roles)
    names = _row_names(dataset, namer)
    labels = _name_labels([column.name for column in measured])
    slots = np.array([column.slot for column in measured], np.intp)
    labels += [
        (each.name, Categories(each.cells.codes[slots], each.cells.names))
        for each in dataset.annotations
    ]
    unique, renamed = unique_names([*names, *(name for name, _ in labels)])
    columns = [
        Column(name, Role.LABEL, "text", text=text)
        for name, (_, text) in zip(unique[len(names) :], labels, strict=True)
    ]
    columns += [Column(name, slot=slot) for slot, name in enumerate(unique[: len(names)])]

    named_by = f", named by {namer.name}" if namer else ""
    notes = [
        f"Transposed: {count(len(measured), 'column')} became rows, and "
        f"{count(dataset.n_rows, 'row')} became columns{named_by}."
    ]
    describing = [c for c, role in pairs if role is Role.LABEL and c is not namer]
    annotations = tuple(Annotation(each.name, dataset.categories(each)) for each in describing)
    if describing:
        notes.append(f"Kept to describe the new columns: {listing([c.name for c in describing])}.")
    kept = {*measured, *describing, namer}
    if lost := [column.name for column in dataset.columns if column not in kept]:
        notes.append(did(f"Left out of the transposed table: {listing(lost)}."))
    values = read_only(_turned(dataset.values, [column.slot for column in measured], progress))
    limits = dataset.limits and dataset.limits.transposed(dataset.values.shape, slots)
    all_notes = (*dataset.notes, *notes, *renamed)
    checks = tuple(
        replace(each, applied=True, action="Turn back", change={"transpose": False})
        if each.kind == IN_COLUMNS
        else each
        for each in dataset.checks
        if each.kind not in (EITHER_WAY, MATRIX)
    )
    return Dataset(
        dataset.name,
        values,
        tuple(columns),
        all_notes,
        limits=limits,
        checks=checks,
        annotations=annotations,
    )


def _turned(values: Numbers, slots: Sequence[int | None], progress: Progress) -> Numbers:
    chosen, rows = np.array(slots), np.arange(len(values))
    if is_mapped(values):
        if (np.diff(chosen) == 1).all():
            return values[:, chosen[0] : chosen[-1] + 1].T
        shape = (len(values), len(chosen))
        return from_rows(
            shape,
            values.dtype,
            lambda span: take(values, rows[span], chosen),
            progress,
            on_disk=True,
        ).T
    n_bytes = len(slots) * len(values) * values.itemsize
    require_memory(n_bytes, "Transposing", of=(len(slots), "columns"))
    turned = np.empty((len(slots), len(values)), values.dtype)
    step = max(1, _BLOCK_CELLS // len(slots))
    for start in range(0, len(values), step):
        progress(start / len(values))
        turned[:, start : start + step] = values[start : start + step, chosen].T
    return turned


def naming_label(dataset: Dataset, roles: tuple[Role, ...]) -> Column | None:
    """Gene lists repeat a few names, so a label need only be nearly distinct. Text is preferred."""
    labels = [c for c, role in zip(dataset.columns, roles, strict=True) if role is Role.LABEL]
    levels = {column: count_levels(dataset, column) for column in labels}
    return max(
        (column for column in labels if levels[column] >= 0.8 * dataset.n_rows),
        key=lambda column: (column.slot is None, column.reason != DESCRIBES, levels[column]),
        default=None,
    )


def _row_names(dataset: Dataset, namer: Column | None) -> list[str]:
    cells = dataset.categories(namer) if namer else Categories(np.full(dataset.n_rows, -1), ())
    return [
        cells.names[code] if code >= 0 else f"Row {row + 1}"
        for row, code in enumerate(cells.codes.tolist())
    ]


def _name_labels(names: list[str]) -> list[tuple[str, Categories]]:
    """The old column names, split again into the header rows that they were joined from."""
    parts = [name.split(LEVEL_SEPARATOR) for name in names]
    if len({len(part) for part in parts}) > 1:
        parts = [[name] for name in names]
    levels = [_categories(level) for level in zip(*parts, strict=True)]
    naming = max(levels, key=lambda level: len(level.names))
    groups = [level for level in levels if level is not naming]
    return [("Sample", naming)] + [
        ("Group" if len(groups) == 1 else f"Group {index + 1}", level)
        for index, level in enumerate(groups)
    ]


def _categories(cells: Sequence[str]) -> Categories:
    codes = {name: code for code, name in enumerate(dict.fromkeys(cells))}
    return Categories(np.array([codes[cell] for cell in cells]), tuple(codes))
