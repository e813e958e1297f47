"""The variables of a MATLAB file of any version, as the same plain Python values.

Arrays lose their axes of length 1. A struct is a dict, and a struct array a dict of lists. A cell
array is a list, unless it is a grid of single numbers or texts. Rows of characters are texts.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat, matlab
from scipy.sparse import csc_array

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.readers.hdf5 import check_values, contents, opened

Fields = dict[str, Any]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_PLAIN = ("", "double", "single", "logical", "char", "cell", "struct", "canonical empty")


@dataclass(frozen=True)
class Opaque:
    """An object, such as a table. What the file holds in its place is a handle, not its data."""

    kind: str


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of a cell array with numbers and texts, as a spreadsheet's cells would be."""

    rows: list[list[Any]]


def variables_in(path: Path, progress: Progress) -> Fields:
    n_bytes, is_hdf5 = path.stat().st_size, h5py.is_hdf5(path)
    if is_hdf5:
        with opened(path) as file:
            nodes, elsewhere = contents(file, progress)
            check_values(sum(node.size or 0 for node in nodes.values()))
            n_bytes = sum(node.nbytes for node in nodes.values() if node.size)
        if elsewhere:
            raise InputError(f"it keeps {listing(elsewhere)} in other files, which are not opened.")
    advice = "Save the matrix with h5write: HDF5 is read block by block."
    require_memory(2 * n_bytes, "A MAT file is read whole, which", advice)
    try:
        if is_hdf5:
            with opened(path) as file:
                return {name: _from_hdf5(file[name]) for name in file if name[0] != "#"}
        with warnings.catch_warnings(action="ignore"):  # about objects, which are named later
            return _classic(path)
    except MemoryError:
        raise
    except Exception:  # the parsers have no error of their own
        raise InputError("it is not a MATLAB file, or it is damaged or cut short.") from None


def _classic(path: Path) -> Fields:
    with path.open("rb") as file:
        found = loadmat(file, squeeze_me=True)
        if isinstance(found.get("None"), matlab.MatlabOpaque):
            # Before 1.18, SciPy calls every object None, and so keeps only the last.
            del found["None"]
            for name, part in matlab.varmats_from_mat(file):
                if name == "None":
                    handle = loadmat(part)[name]
                    found[_text(handle.ravel()[0][0])] = handle
    return {name: _from_scipy(each) for name, each in found.items() if not name.startswith("__")}


def _from_scipy(value: Any) -> Any:
    if isinstance(value, matlab.MatlabOpaque):
        field = "_Class" if "_Class" in value.dtype.names else "s2"
        return Opaque(_text(np.asarray(value).ravel()[0][field]))
    if isinstance(value, matlab.MatlabObject | matlab.MatlabFunction):
        return Opaque(getattr(value, "classname", None) or "function_handle")
    if not isinstance(value, np.ndarray):
        return value
    if names := value.dtype.names:
        fields = {name: [*map(_from_scipy, value[name].ravel("F"))] for name in names}
        return fields if value.ndim else {name: each[0] for name, each in fields.items()}
    if value.dtype.hasobject:
        return _cell_array([*map(_from_scipy, value.ravel("F"))], value.shape)
    if value.dtype.kind == "U" and value.size:
        return [text.rstrip() for text in value.ravel().tolist()]
    return value


def _from_hdf5(node: Any) -> Any:
    """Version 7.3 stores each array with its axes reversed."""
    kind = _text(node.attrs.get("MATLAB_class", ""))
    if "MATLAB_object_decode" in node.attrs or kind not in (*_PLAIN, *_INTEGERS):
        return Opaque(kind or "object")
    if "MATLAB_sparse" in node.attrs:
        starts = node["jc"][()]
        cells, rows = (_numbers(node.get(key, np.empty(0, int))) for key in ("data", "ir"))
        return csc_array((cells, rows, starts), (int(node.attrs["MATLAB_sparse"]), len(starts) - 1))
    if isinstance(node, h5py.Group):
        return {name: _from_hdf5(each) for name, each in node.items()}
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array = _numbers(node).T
    if array.dtype.hasobject:
        items = [_from_hdf5(node.file[each]) for each in array.ravel("F")]
        return _cell_array(items, array.squeeze().shape) if kind == "cell" else items
    if kind == "char":
        rows = np.atleast_2d(array).astype("<u2")
        texts = [row.tobytes().decode("utf-16-le", "replace").rstrip(" \0") for row in rows]
        return texts[0] if len(texts) == 1 else texts
    return array.item() if array.size == 1 else array.squeeze()


def _numbers(node: Any) -> Any:
    array = np.asarray(node[()])
    return array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array


def _cell_array(items: list[Any], shape: tuple[int, ...]) -> Any:
    """`items` run down the columns."""
    if len(items) == 1:
        return items[0]
    cells = [np.nan if isinstance(e, np.ndarray) and not e.size else e for e in items]
    if len(shape) != 2 or not all(isinstance(cell, int | float | str) for cell in cells):
        return items
    if any(isinstance(cell, str) for cell in cells):
        return Grid([cells[row :: shape[0]] for row in range(shape[0])])
    return np.array(cells, np.float64).reshape(shape, order="F")


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
