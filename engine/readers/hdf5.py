"""HDF5: any matrix in a plain file, and what NWB and MATLAB 7.3 files share with it."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.data.dataset import Dataset, number_text
from engine.data.mapped import BLOCK_BYTES, map_source, stays_on_disk, storing
from engine.readers.archive import Stored, open_archive
from engine.readers.matrix import REAL_KINDS

MAX_VALUES = 500_000_000

_TILE_BYTES = 2 << 20
_WIDE_BAND_BYTES = 128 << 20
_TEXT_CELL_BYTES = 200
_SPARSE_PARTS = ("data", "indices", "indptr")
_AS_STORED = (1.0, 0.0)


def opened(path: Path) -> Any:
    try:
        return h5py.File(path, "r")
    except PermissionError:
        raise
    except OSError:
        raise InputError(
            "the file is damaged or cut short, or is not what its name says."
        ) from None


def contents(file: Any, progress: Progress) -> tuple[dict[str, Any], list[str]]:
    """The data sets that lie in `file` itself, by name, and the names that lead to other files."""
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    nodes, elsewhere = {}, []
    for name, link in links:
        progress(0)
        if isinstance(link, h5py.ExternalLink):
            elsewhere.append(name)
        elif isinstance(link, h5py.HardLink) and isinstance(node := file[name], h5py.Dataset):
            if node.is_virtual or node.external:
                elsewhere.append(name)
            else:
                nodes[name] = node
    return nodes, elsewhere


def check_values(n_values: int) -> None:
    """Call before reading: a small compressed file can stand for any number of values."""
    if n_values > MAX_VALUES:
        raise InputError(f"it holds {n_values:,} values, and at most {MAX_VALUES:,} are read.")


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    """Any matrix in an HDF5 file, with the vectors of its group as labels or column names."""
    with opened(path) as file:
        nodes, elsewhere = contents(file, progress.part(0, 0))
        arrays, unread = {}, [f"{key} (kept in another file)" for key in elsewhere]
        for key, node in nodes.items():
            progress(0)
            group = key[: key.rfind("/") + 1]
            if not node.shape:
                continue
            if key.endswith(_SPARSE_PARTS) and all(group + part in nodes for part in _SPARSE_PARTS):
                unread.append(f"{key} (part of a sparse matrix)")
            elif not node.dtype.hasobject:
                arrays[key] = _numbers(path, node, group)
            elif _holds_text(node.dtype):
                dtype = node.dtype if node.dtype.names else np.dtype(str)
                arrays[key] = Stored(node.shape, dtype, partial(_with_text, node), group)
            else:
                unread.append(f"{key} (neither numbers nor text)")
        try:
            return open_archive(path.name, arrays, unread, choices, progress)
        except OSError as error:
            if error.errno:  # the system's own, such as a full disk
                raise
            raise InputError(
                "the array is damaged, or is compressed in a way other than gzip, LZF or SZIP."
            ) from None


def _numbers(path: Path, node: Any, group: str) -> Stored:
    """Files in netCDF's style mark their gaps with a number that an attribute names, and pack
    their values: by the CF conventions, value = stored × scale_factor + add_offset."""
    given = [
        np.ravel(node.attrs[key]) for key in ("_FillValue", "missing_value") if key in node.attrs
    ]
    marks = np.unique([mark for each in given if each.dtype.kind in REAL_KINDS for mark in each])
    marks = marks[~np.isnan(marks)] if node.dtype.kind in REAL_KINDS else marks[:0]
    if node.dtype.kind == "f":
        marks = marks.astype(node.dtype)
    name = node.name.lstrip("/")
    notes = [f"{name} marks its gaps with {number_text(mark)}." for mark in marks]
    if (packing := _packing(node)) and packing != _AS_STORED:
        scale, offset = packing
        notes.append(f"{name} was unpacked, by scale_factor {scale:g} and add_offset {offset:g}.")
    load = partial(_load, path, node, marks, packing)
    return Stored(node.shape, node.dtype, load, group, tuple(notes))


def _packing(node: Any) -> tuple[float, float] | None:
    """The scale and the offset, or None if either is anything but one finite number."""
    if node.dtype.kind not in REAL_KINDS:
        return _AS_STORED
    given = np.ravel(node.attrs.get("scale_factor", 1)), np.ravel(node.attrs.get("add_offset", 0))
    try:
        scale, offset = (float(each.item()) for each in given)
    except (TypeError, ValueError):
        return None
    return (scale, offset) if math.isfinite(scale + offset) else None


def _load(
    path: Path,
    node: Any,
    gap_marks: Numbers,
    packing: tuple[float, float] | None,
    progress: Progress,
) -> Numbers:
    if packing is None:
        raise InputError(
            f"the scale_factor and add_offset of {node.name.lstrip('/')} must each be one number."
        )
    offset = node.id.get_offset()  # None unless the cells lie in one plain run
    is_plain = offset is not None and node.id.get_storage_size() == node.nbytes
    if is_plain and not len(gap_marks) and packing == _AS_STORED and stays_on_disk(node.nbytes):
        is_numpy_s = node.id.get_type() == h5py.h5t.py_create(node.dtype)
        if is_numpy_s and (
            (array := map_source(path, offset, node.shape, node.dtype, by_column=False)) is not None
        ):
            return array
    return _unpacked(node, gap_marks, packing, progress)


def _unpacked(
    node: Any, gap_marks: Numbers, packing: tuple[float, float], progress: Progress
) -> Numbers:
    """Copied in bands of whole chunks, so that none is decompressed twice."""
    shape, chunks = node.shape, node.chunks or (1, *node.shape[1:])
    dtype = (
        np.result_type(node.dtype, np.float32) if len(gap_marks) else node.dtype.newbyteorder("=")
    )
    if packing != _AS_STORED:
        dtype = np.dtype(np.float64)
    n_bytes = math.prod(shape) * dtype.itemsize
    band_bytes = [
        n_bytes // size * min(chunk, size) for size, chunk in zip(shape, chunks, strict=True)
    ]
    by_column = len(shape) == 2 and band_bytes[0] > max(_WIDE_BAND_BYTES, band_bytes[1])
    axis = int(by_column)
    depth = chunks[axis] * max(BLOCK_BYTES // band_bytes[axis], 1)
    with storing(shape, dtype, by_column) as store:
        require_memory(3 * band_bytes[axis], "Unpacking its chunks", "Save it with smaller chunks.")
        for span, step in progress.parts(spans(shape[axis], depth)):
            band = _band(node, axis, span, step)
            if len(gap_marks):
                band = np.where(np.isin(band, gap_marks), np.nan, band.astype(dtype))
            if packing != _AS_STORED:  # the marks are of stored values, so they went first
                band = band.astype(dtype) * packing[0] + packing[1]
            store.put(span.start * (node.size // shape[axis]), band.T if by_column else band)
    return store.array


def _band(node: Any, axis: int, span: slice, progress: Progress) -> Numbers:
    """The cells at `span` of `axis`, read in tiles so that it can be cancelled."""
    if node.chunks is None or node.ndim == 1:
        progress(0)
        return np.asarray(node[span])
    shape, across = list(node.shape), 1 - axis
    shape[axis] = span.stop - span.start
    band = np.empty(shape, node.dtype)
    chunk = node.chunks[across]
    width = chunk * max(_TILE_BYTES * shape[across] // (band.nbytes * chunk), 1)
    for tile in progress.each(spans(shape[across], width)):
        if axis:
            band[tile] = node[tile, span]
        else:
            band[:, tile] = node[span, tile]
    return band


def _holds_text(dtype: np.dtype[Any]) -> bool:
    """Whether all its objects are strings, rather than references or ragged lists."""
    fields = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    return all(h5py.check_string_dtype(field) for field in fields if field.hasobject)


def _with_text(node: Any, progress: Progress) -> Numbers:
    require_memory(node.nbytes + node.size * _TEXT_CELL_BYTES, f"The text in {node.name}")
    cells = np.empty(node.shape, node.dtype)
    for span in progress.each(spans(len(cells), _TILE_BYTES // _TEXT_CELL_BYTES)):
        cells[span] = node[span]
    if not (names := cells.dtype.names):
        return cells.astype(bytes)
    texts = {name: cells[name].astype(bytes).dtype for name in names if cells[name].dtype.hasobject}
    return cells.astype([(name, texts.get(name, cells.dtype[name])) for name in names])
