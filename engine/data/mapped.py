"""Arrays that stay on disk. They are plain NumPy arrays, so the same code works on them.

Pages that were read count as the process's memory until the system wants them back. Reading through
`take` and `in_memory` gives them back as it goes; they also refuse numbers that are lost.
Only two kinds of file are mapped: our own nameless ones, and those held under a `Lease`.
"""

import math
import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from engine.core.arrays import Ints, Numbers
from engine.core.errors import InputError
from engine.core.memory import fits_in_memory, size_text
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.data.lease import Lease

# Below this an array is copied, which frees it from its file.
MAPPED_FROM_BYTES = 1 << 30
# The most that one result of mapped data, such as its scores, may take in memory.
RESULT_BYTES = 128 << 20
HELD_BYTES = 96 << 20
BLOCK_BYTES = 8 << 20
_HUGE_PAGE_BYTES = 2 << 20  # reading one cell can bring in this much
_SPARE_DISK_BYTES = 256 << 20
LOST = (
    "The data's file was overwritten while it was open, and there was no room or no time to keep "
    "a copy of its numbers. Save a project to keep the settings, or open the file again."
)


class _Mapping(mmap.mmap):
    held_bytes = 0
    lease: Lease | None = None

    def make_room(self, n_bytes: int) -> None:
        """Views stay valid, as pages come back when read. Threads may miscount, harmlessly."""
        if self.lease and self.lease.lost:
            raise InputError(LOST)
        self.held_bytes += n_bytes
        if self.held_bytes > HELD_BYTES and hasattr(self, "madvise"):
            self.held_bytes = n_bytes
            self.madvise(mmap.MADV_DONTNEED)


def stays_on_disk(n_bytes: int) -> bool:
    return n_bytes > 0 and (n_bytes >= MAPPED_FROM_BYTES or not fits_in_memory(2 * n_bytes))


def map_source(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any], by_column: bool
) -> Numbers | None:
    """A read-only array in the user's file. None if it cannot be guarded, and must be copied."""
    start = offset - offset % mmap.ALLOCATIONGRANULARITY
    length = offset - start + math.prod(shape) * dtype.itemsize
    with path.open("rb") as file:
        try:
            lease = Lease(file)
        except OSError:
            return None
        try:
            mapping = _Mapping(file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        except (OSError, ValueError):  # the latter if it has just been cut short
            lease.release()
            return None
    mapping.lease = lease
    lease.guard(mapping, start, _working_file)
    return np.ndarray(shape, dtype, mapping, offset - start, order="F" if by_column else "C")


def is_lost(array: Numbers) -> bool:
    """Whether its file was overwritten with no copy kept, so that it holds only zeros."""
    mapping = _mapping_of(array)
    return bool(mapping is not None and mapping.lease and mapping.lease.lost)


def require_intact(array: Numbers) -> None:
    """Call after reading a source other than through `take` or `in_memory`."""
    if is_lost(array):
        raise InputError(LOST)


def is_mapped(array: Numbers) -> bool:
    return _mapping_of(array) is not None


def is_by_column(matrix: Numbers) -> bool:
    return matrix.strides[1] > matrix.strides[0]


def spills(source: Numbers, n_cells: int) -> bool:
    """Whether a result of `source`, in float64, is too large to be kept in memory."""
    return 8 * n_cells > RESULT_BYTES and is_mapped(source)


def take(source: Numbers, rows: Ints, slots: Ints) -> Numbers:
    """`source[rows][:, slots]`, as a view where that is possible."""
    mapping = _mapping_of(source)
    if mapping is None or not (len(rows) and len(slots)):
        return _take(source, rows, slots)
    if is_by_column(source):
        return _take_mapped(mapping, source.T, slots, rows).T
    return _take_mapped(mapping, source, rows, slots)


def in_memory(view: Numbers) -> Numbers:
    """A column, or some rows, of an array: itself, or a copy if the array is mapped."""
    mapping = _mapping_of(view)
    if mapping is None or view.size == 0:
        return view
    if view.strides[-1] > view.strides[0]:
        return in_memory(view.T).T
    copy = np.empty(view.shape, view.dtype)
    line_bytes = min(view.strides[0], view[:1].nbytes + _HUGE_PAGE_BYTES)
    for span in spans(len(view), max(HELD_BYTES // 2 // max(line_bytes, 1), 1)):
        mapping.make_room((span.stop - span.start) * line_bytes)
        copy[span] = view[span]
    return copy


class Store:
    """An array that is filled piece by piece. `array` is there once `storing` has ended."""

    array: Numbers

    def __init__(self, target: Numbers | IO[bytes], dtype: np.dtype[Any]) -> None:
        self._target, self._dtype = target, dtype

    def put(self, first_cell: int, cells: Numbers) -> None:
        """`first_cell` counts in the order of storage."""
        if isinstance(self._target, np.ndarray):
            self._target[first_cell : first_cell + cells.size].reshape(cells.shape)[...] = cells
        else:
            self._target.seek(first_cell * self._dtype.itemsize)
            self._target.write(np.ascontiguousarray(cells, self._dtype).ravel().view(np.uint8).data)


@contextmanager
def storing(
    shape: tuple[int, ...], dtype: np.dtype[Any], by_column: bool = False, on_disk: bool = False
) -> Iterator[Store]:
    """In memory if it is small, and otherwise in a nameless file that goes with the array."""
    n_cells = int(np.prod(shape, dtype=object))
    n_bytes = n_cells * dtype.itemsize
    if not (on_disk or stays_on_disk(n_bytes)):
        cells = np.empty(n_cells, dtype)
        yield (store := Store(cells, dtype))
        store.array = cells.reshape(shape, order="F" if by_column else "C")
        return
    with _working_file(n_bytes) as file:
        yield (store := Store(file, dtype))
        file.flush()
        mapping = _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ)
        store.array = np.ndarray(shape, dtype, mapping, order="F" if by_column else "C")
        weakref.finalize(mapping, _close_later, os.dup(file.fileno())).atexit = False


def _working_file(n_bytes: int) -> IO[bytes]:
    from platformdirs import user_cache_path

    # Not the temporary folder, which may itself be held in memory.
    folder = user_cache_path("eigenlens", appauthor=False, ensure_exists=True)
    if (free := shutil.disk_usage(folder).free) < n_bytes + _SPARE_DISK_BYTES:
        raise InputError(
            f"A working copy needs {size_text(n_bytes + _SPARE_DISK_BYTES)} of disk space in "
            f"{folder}, and {size_text(free)} is free. Make room there, or use fewer rows."
        )
    return tempfile.TemporaryFile(dir=folder)


def _close_later(descriptor: int) -> None:
    """Freeing gigabytes of disk takes a while, which the thread that drops the array is spared."""
    timer = threading.Timer(1, os.close, [descriptor])
    timer.daemon = True
    timer.start()


def from_rows(
    shape: tuple[int, int],
    dtype: np.dtype[Any],
    rows_at: Callable[[slice], Numbers],
    progress: Progress,
    on_disk: bool = False,
) -> Numbers:
    """The matrix whose blocks of rows `rows_at` gives."""
    with storing(shape, dtype, on_disk=on_disk) as store:
        for rows in spans(shape[0], max(BLOCK_BYTES // (shape[1] * dtype.itemsize), 1)):
            progress(rows.start / shape[0])
            store.put(rows.start * shape[1], rows_at(rows))
    return store.array


def _mapping_of(array: Numbers) -> _Mapping | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, _Mapping) else None


def _take_mapped(mapping: _Mapping, source: Numbers, lines: Ints, places: Ints) -> Numbers:
    """Lines are contiguous in the file. Those that lie far apart are copied a few at a time."""
    most_bytes = int(np.ptp(places) + 1) * source.strides[1] + _HUGE_PAGE_BYTES
    steps = np.abs(np.diff(lines, prepend=lines[0] - 1)).astype(np.int64)
    costs = np.minimum(steps * source.strides[0], most_bytes)
    if (total := int(costs.sum())) <= HELD_BYTES // 2:
        mapping.make_room(total)
        return _take(source, lines, places)
    block = np.empty((len(lines), len(places)), source.dtype)
    for span in spans(len(lines), max(HELD_BYTES // 2 // int(costs.max()), 1)):
        mapping.make_room(int(costs[span].sum()))
        block[span] = _take(source, lines[span], places)
    return block


def _take(source: Numbers, rows: Ints, slots: Ints) -> Numbers:
    row_run, slot_run = _as_run(rows), _as_run(slots)
    if row_run is not None:
        return source[row_run, slots if slot_run is None else slot_run]
    if slot_run is not None:
        return source[rows, slot_run]
    return np.asarray(source[np.ix_(rows, slots)])


def _as_run(indices: Ints) -> slice | None:
    """The slice that equals `indices`, if there is one; slicing copies nothing."""
    if len(indices) == 0 or (indices[1:] - indices[:-1] != 1).any():
        return None
    return slice(indices[0], indices[-1] + 1)
