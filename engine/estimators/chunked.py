"""A Dask array as the engine's centred matrix: `measure` runs on each chunk, where it lies.

The chunks' sums are merged in pairs, by the update of Chan, Golub and LeVeque (1983), so only
matrices of columns by columns travel. Dask is imported only once one of its arrays has been seen.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.data.centred import Centred
from engine.data.matrix import CACHE_CELLS, EVERY, Matrix, Slab
from engine.data.moments import Moments, measure

Value = TypeVar("Value")

MAX_COLUMNS = 5000  # each chunk's sums then take 200 MB
SUMS_HELD = 6


def is_dask(values: object) -> bool:
    return hasattr(values, "__dask_graph__")


def by_rows(array: Any) -> Any:
    """The same array, in chunks that each hold whole rows."""
    if not hasattr(array, "chunks"):
        raise InputError("Give a Dask array; a Dask frame has to_dask_array() for that.")
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"X must be rows by columns of real numbers, not {array!r}.")
    if not isinstance(array._meta, np.ndarray) or np.ma.isMaskedArray(array._meta):
        raise InputError("The chunks of X must be plain NumPy arrays.")
    if array.numblocks[1] == 1 and not np.isnan(array.shape[1]):
        return array
    if np.isnan(array.shape).any():
        raise InputError("The sizes of X's chunks are unknown. Call X.compute_chunk_sizes() first.")
    cells = np.prod(array.chunksize)  # no larger than those that the user found to fit
    return array.rechunk((max(int(cells) // array.shape[1], array.shape[1]), -1))


class _Rows(Matrix):
    """One chunk. It is tall however few rows it has, and Dask supplies the threads."""

    @property
    def tall(self) -> bool:
        return True

    def sweep(
        self, work: Callable[[Iterator[Slab]], Value], progress: Progress, depth: int = 1
    ) -> list[Value]:
        cuts = spans(self.shape[0], max(CACHE_CELLS // self.shape[1], depth))
        return [work((cut, EVERY) for cut in cuts)]


class _Sums(NamedTuple):
    """`scatter` is the cross products about `mean + residue`."""

    n_rows: int
    mean: Floats
    residue: Floats
    scatter: Floats


def _sums_of(chunk: Numbers) -> _Sums:
    n_rows, n_columns = chunk.shape
    if n_rows == 0:
        return _Sums(0, np.zeros(n_columns), np.zeros(n_columns), np.zeros((n_columns, n_columns)))
    found = measure(_Rows(chunk, np.arange(n_rows), np.arange(n_columns)), True, SILENT)
    assert found.correlation is not None
    lengths = found.deviation * np.sqrt(n_rows - 1) if n_rows > 1 else np.zeros(n_columns)
    with np.errstate(all="ignore"):  # a column that is constant here has no correlation
        scatter = np.nan_to_num(found.correlation) * np.outer(lengths, lengths)
    return _Sums(n_rows, found.mean, found.mean_residue, scatter)


def _merged(one: _Sums, other: _Sums) -> _Sums:
    if not (one.n_rows and other.n_rows):
        return one if one.n_rows else other
    n_rows = one.n_rows + other.n_rows
    with np.errstate(all="ignore"):
        step = (other.mean - one.mean) + (other.residue - one.residue)
        offset = one.residue + step * (other.n_rows / n_rows)
        mean = one.mean + offset
        between = np.outer(step, step * (one.n_rows * other.n_rows / n_rows))
        return _Sums(
            n_rows, mean, (one.mean - mean) + offset, one.scatter + other.scatter + between
        )


def _sums_in(basis: Floats, slots: Ints, mean: Floats, chunk: Numbers) -> _Sums:
    return _sums_of((chunk[:, slots] - mean) @ basis)


def _summed(array: Any, sums_of: Callable[[Numbers], _Sums]) -> _Sums:
    from dask import delayed  # type: ignore[attr-defined,unused-ignore]

    each, merge = delayed(sums_of), delayed(_merged)
    parts = [each(chunk) for chunk in array.to_delayed().ravel()]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [merge(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    total: _Sums = parts[0].compute()
    return total


@dataclass(frozen=True, eq=False)
class Chunked(Centred):
    """Enough of `Centred` for `full_spectrum`. The source of its matrix is the Dask array."""

    @classmethod
    def of(cls, array: Any) -> "Chunked":
        array = by_rows(array)
        n_columns = array.shape[1]
        _require_tall(array.shape[0], n_columns)
        require_memory(8 * SUMS_HELD * n_columns**2, "The covariance", "Use fewer columns.")
        n_rows, mean, residue, scatter = _summed(array, _sums_of)
        _require_tall(n_rows, n_columns)  # which may not have been known before
        if not np.isfinite(mean).all():
            raise InputError("Input X contains NaN or infinity.")
        lengths = np.sqrt(scatter.diagonal())
        with np.errstate(all="ignore"):
            correlation = scatter / np.outer(lengths, lengths)
        moments = Moments(mean, residue, lengths / np.sqrt(n_rows - 1), correlation)
        rows = np.broadcast_to(0, n_rows)  # only counted, and perhaps too many to list
        return cls(_Rows(array, rows, np.arange(n_columns)), moments, np.ones(n_columns))

    def cross_products(self, progress: Progress, basis: Floats | None = None) -> Floats:
        if basis is None:
            return super().cross_products(progress)
        sums_of = partial(_sums_in, basis, self.matrix.slots, self.moments.mean)
        return _summed(self.matrix.source, sums_of).scatter / (self.shape[0] - 1)


def _require_tall(n_rows: float, n_columns: int) -> None:
    if n_rows <= n_columns or not 0 < n_columns <= MAX_COLUMNS:
        raise InputError(
            f"A Dask array needs more rows than columns, and 1 to {MAX_COLUMNS:,} columns; this "
            f"one is {n_rows:,} by {n_columns:,}. Give X.compute(), or an array from "
            "numpy.load(path, mmap_mode='r'), which is read a block at a time."
        )
