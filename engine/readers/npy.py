"""NumPy's .npy: one array. Nothing is ever unpickled."""

import math
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.data.dataset import Dataset
from engine.data.mapped import map_source, stays_on_disk, storing
from engine.readers.matrix import dataset_from

_BLOCK_BYTES = 4 << 20
_CUT_SHORT = "the file is cut short: it holds fewer numbers than its header says."


def read(path: Path, progress: Progress) -> Dataset:
    with path.open("rb") as file:
        shape, is_fortran, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                "it holds Python objects, which are not safe to load. Save it as plain numbers, "
                "with numpy.save(path, array.astype(float))."
            )
        size = math.prod(shape) * dtype.itemsize
        if path.stat().st_size < file.tell() + size:
            raise InputError(_CUT_SHORT)
        array = None
        if stays_on_disk(size):
            array = map_source(path, file.tell(), shape, dtype, is_fortran)
        if array is None:
            file.seek(0)
            array = read_array(file, progress.part(0, 0.9))
    return dataset_from(path.name, array, {}, [], progress.part(0.9, 1))


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    """Shape, whether the order is Fortran's, and type."""
    try:
        major, _ = npy_format.read_magic(file)
        if major == 1:
            return npy_format.read_array_header_1_0(file)
        shape, is_fortran, dtype = npy_format.read_array_header_2_0(file, max_header_size=1 << 20)
    except ValueError:
        raise InputError("it is not a NumPy array, or its header is damaged.") from None
    if major == 3 and dtype.names:  # the same header as version 2, but in UTF-8
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    return shape, is_fortran, dtype


def read_array(file: IO[bytes], progress: Progress) -> Numbers:
    """The array at the start of `file`, which the caller has found to hold no objects."""
    shape, is_fortran, dtype = read_header(file)
    n_cells = math.prod(shape) if dtype.itemsize else 0
    with storing(shape, dtype, is_fortran) as store:
        for span in progress.each(spans(n_cells, 1 + _BLOCK_BYTES // max(dtype.itemsize, 1))):
            n_bytes = (span.stop - span.start) * dtype.itemsize
            if len(data := file.read(n_bytes)) < n_bytes:
                raise InputError(_CUT_SHORT)
            store.put(span.start, np.frombuffer(data, dtype))
    return store.array
