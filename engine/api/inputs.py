"""Paths, arrays and data frames as data sets, by the rules for the same table in a file."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Numbers, read_only
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import Column, Dataset, Role, Signal, number_text
from engine.data.images import with_image_shape
from engine.data.join import sheet_of
from engine.readers import read_many
from engine.readers.matrix import REAL_KINDS, dataset_from
from engine.signals.recording import silence_broken

AUDIBLE_FROM_HZ = 8000


def is_a(data: object, library: str, *classes: str) -> bool:
    """Whoever holds an object of a library has imported it, so none is imported here."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, each) for each in classes))


def paths_in(data: Any) -> list[Path]:
    """Empty unless `data` is a path, or a list of them."""
    items: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(each, str | os.PathLike) for each in items):
        return [Path(each).expanduser() for each in items]
    return []


def as_dataset(data: Any, rate_hz: float | None = None, audible: bool | None = None) -> Dataset:
    """An array's memory is shared through a read-only view, as is that of a frame of one type.

    With `rate_hz` the rows are moments of a recording, which is sound if it is `audible`.
    """
    if audible is not None and rate_hz is None:
        raise InputError("audible has no effect without rate_hz.")
    if paths := paths_in(data):
        if rate_hz is not None:
            raise InputError("rate_hz applies only to an array or a frame, and not to a file.")
        return read_many(paths)
    name = type(data).__name__
    try:
        if is_a(data, "pandas", "DataFrame", "Series") or is_a(
            data, "polars", "DataFrame", "Series"
        ):
            from engine.api.frames import frame_dataset

            dataset = frame_dataset(name, data)
        elif rate_hz is None:
            dataset = dataset_from("ndarray", _array(data), {}, [], SILENT)
        else:
            dataset = _channels(_array(data))
    except InputError as error:
        raise InputError(f"Cannot use the {name}: {error}") from None
    return with_image_shape(dataset) if rate_hz is None else _timed(dataset, rate_hz, audible)


def as_sheet(labels: Any) -> Path | Dataset:
    """A sample sheet. A path is left for the command to read; a frame's index may hold the ids."""
    if paths := paths_in(labels):
        return paths[0]
    if is_a(labels, "pandas", "DataFrame", "Series"):
        index = labels.index
        is_counter = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
        frame = labels.to_frame() if labels.ndim == 1 else labels
        frame = frame if is_counter else frame.reset_index(allow_duplicates=True)
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    elif is_a(labels, "polars", "DataFrame"):
        frame, rows = labels, labels.rows()
    else:
        raise InputError("labels takes a sample sheet, as a path or a frame.")
    if not rows:
        raise InputError("The frame of labels is empty.")

    def text(cell: object) -> str:
        return "" if cell is None else number_text(cell) if isinstance(cell, float) else str(cell)

    cells = [[*map(text, row)] for row in rows]
    return sheet_of("the frame of labels", [*map(str, frame.columns)], cells)


def _array(data: Any) -> Numbers:
    if is_a(data, "scipy.sparse", "sparray", "spmatrix"):
        raise InputError("it is sparse. Give its toarray() instead.")
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in REAL_KINDS:
        data = np.where(data.mask, np.nan, data.data) if np.ma.is_masked(data) else data.data
    try:
        array = np.asarray(data)
        return read_only(array.astype(np.float64) if array.dtype == object else array)
    except (TypeError, ValueError):
        raise InputError(
            "it is not a path, an array of numbers, or a pandas or polars frame."
        ) from None


def _channels(samples: Numbers) -> Dataset:
    if samples.ndim != 2 or not samples.size or samples.dtype.kind not in "iuf":
        raise InputError(
            "with rate_hz it must hold real numbers in the shape (n_frames, n_channels), not "
            f"{samples.dtype} in {samples.shape}. An array of trials takes step_ms instead."
        )
    columns = (Column(f"Channel {slot + 1}", slot=slot) for slot in range(samples.shape[1]))
    return Dataset("ndarray", samples, tuple(columns))


def _timed(dataset: Dataset, rate_hz: float, audible: bool | None) -> Dataset:
    if not (isinstance(rate_hz, int | float | np.number) and 0 < rate_hz < np.inf):
        raise InputError(f"rate_hz must be a number above 0, not {rate_hz!r}.")
    values, notes = dataset.values, list(dataset.notes)
    if values.shape[1] > len(values):
        raise InputError(
            f"A recording has a row for each moment, but this one has {len(values):,} rows and "
            f"{values.shape[1]:,} columns. Transpose it."
        )
    if audible is None:
        audible = bool(rate_hz >= AUDIBLE_FROM_HZ)
        kind = "sound" if audible else "a signal such as EEG"
        notes.append(f"At {rate_hz:,g} Hz, this was taken to be {kind}. audible= overrules that.")
    if values.dtype.kind != "f" and audible:  # to a full scale of 1, as a sound file is read
        half = 2.0 ** (8 * values.itemsize - 1)
        values = (values / half - (values.dtype.kind == "u")).astype(np.float32)
    elif values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    if not np.isfinite([values.min(), values.max()]).all():
        if audible:
            values = values.copy()
            notes += silence_broken(values)
        for column in dataset.columns:
            if column.role is Role.MEASUREMENT and not np.isfinite(values[:, column.slot]).all():
                raise InputError(f"{column.name} has NaN or infinite samples. Fill or drop them.")
    signal = Signal(float(rate_hz), audible)
    return replace(dataset, values=read_only(values), notes=tuple(notes), signal=signal)
