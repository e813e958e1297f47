"""The centred and scaled matrix that methods fit. It exists only a slab at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.data.mapped import spills, storing
from engine.data.matrix import EVERY, Matrix, Slab
from engine.data.moments import EPSILON, Moments

# A mean within this many deviations of zero can be taken off a product instead of off the data,
# at the cost of about one digit.
MILD_OFFSET = 16
PRODUCT_DEPTH = 512
SPILLED_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Groups:
    """The label `column`. `codes` (n_rows,) index `names`, which all occur; -1 is no label."""

    column: str
    names: tuple[str, ...]
    codes: Ints


@dataclass(frozen=True, eq=False)
class Centred:
    """`(matrix - moments.mean) / scale`, always float64, with no gap and no constant column.

    Only a supervised method is given `groups`. `names` are the columns', for a method's notes.

    With filled gaps, `moments` are those expected of the whole table, and `unseen` is what the
    fills lack of the short side's cross products: a square matrix, or only its diagonal. With a
    square one, `modelled` is the covariance according to the model that made the fills.
    """

    matrix: Matrix
    moments: Moments
    scale: Floats
    groups: Groups | None = None
    names: tuple[str, ...] = ()
    unseen: Floats | None = None
    modelled: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def spread(self) -> Floats:
        """(n_columns,) each column's deviation after scaling."""
        return self.moments.deviation / self.scale

    @cached_property
    def total_variance(self) -> float:
        return float(np.sum(self.spread**2))

    @cached_property
    def rounding_variance(self) -> Floats:
        """(n_columns,) the most that rounding the stored values gives a component along each."""
        dtype = self.matrix.source.dtype
        epsilon = max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON
        rounding = epsilon * np.hypot(self.moments.mean / self.scale, self.spread)
        return np.asarray((rounding * (1 + np.sqrt(self.shape[1] / self.shape[0]))) ** 2)

    def read(self, rows: slice | Ints = EVERY, columns: slice | Ints = EVERY) -> Floats:
        return self.centre(self.matrix.read(rows, columns), columns)

    def centre(self, values: Numbers, columns: slice | Ints = EVERY) -> Floats:
        """Any rows of `values` in the units of `matrix`, centred and scaled as this one is."""
        block: Floats = values - self.moments.mean[columns]
        if not self._defers_centring:
            block -= self.moments.mean_residue[columns]
        block *= 1 / self.scale[columns]
        return block

    def uncentre(self, centred: Floats) -> Floats:
        return centred * self.scale + self.moments.mean

    def project(self, weights: Floats, progress: Progress) -> Floats:
        """This matrix times `weights` (n_columns, k): (n_rows, k)."""
        rows = np.ascontiguousarray(weights.T / self.scale)
        offset = np.einsum("ij,j->i", rows, self._deferred_mean)[:, None]

        def multiply(slab: Slab, out: Floats | None) -> Floats:
            out = np.matmul(rows[:, slab[1]], self._unscaled(slab).T, out=out)
            if not slab[1].start:
                out -= offset
            return out

        return self._product(multiply, len(rows), 0, progress)

    def scores(self, weights: Floats, progress: Progress) -> Floats:
        """Like `project`, but many scores of data that stay on disk go to disk too."""
        n_rows, k = self.shape[0], weights.shape[1]
        if not spills(self.matrix.source, n_rows * k):
            return self.project(weights, progress)
        with storing((n_rows, k), np.dtype(np.float64), by_column=True, on_disk=True) as store:
            for rows in spans(n_rows, max(SPILLED_BLOCK_CELLS // k, 1)):
                part = replace(self, matrix=self.matrix.keeping_rows(rows))
                step = progress.part(rows.start / n_rows, rows.stop / n_rows)
                for component, cells in enumerate(part.project(weights, step).T):
                    store.put(component * n_rows + rows.start, cells)
        return store.array

    def combine(self, weights: Floats, progress: Progress) -> Floats:
        """This matrix, transposed, times `weights` (n_rows, k): (n_columns, k)."""
        # Weights that sum to zero give the same product, whatever mean is left in the data.
        rows = np.ascontiguousarray((weights - weights.mean(axis=0)).T)

        def multiply(slab: Slab, out: Floats | None) -> Floats:
            out = np.matmul(rows[:, slab[0]], self._unscaled(slab), out=out)
            out *= 1 / self.scale[slab[1]]
            return out

        return self._product(multiply, len(rows), 1, progress)

    def cross_products(self, progress: Progress, basis: Floats | None = None) -> Floats:
        """The short side's products over n - 1: covariance if tall, the Gram matrix if wide.

        With `basis` (short side, k), the data are first expressed in it, giving (k, k).
        """
        if basis is None and self.moments.correlation is not None and self.matrix.tall:
            return self.moments.correlation * np.outer(self.spread, self.spread)
        size = min(self.shape) if basis is None else basis.shape[1]

        def add_up(slabs: Iterator[Slab]) -> Floats:
            total = np.zeros((size, size))
            for slab in slabs:
                lines = self.read(*slab) if self.matrix.tall else self.read(*slab).T
                if basis is not None:
                    lines = lines @ basis
                total += lines.T @ lines
            return total

        first, *others = self.matrix.sweep(add_up, progress, depth=2 * size)
        products: Floats = sum(others, first) / (self.shape[0] - 1)
        if basis is not None and self.unseen is not None and self.moments.correlation is not None:
            products += self.unseen_in(basis)
        return products

    def unseen_in(self, basis: Floats) -> Floats:
        """(k, k) `unseen`, expressed in `basis` (short side, k)."""
        assert self.unseen is not None
        return (basis.T @ self.unseen if self.unseen.ndim == 2 else basis.T * self.unseen) @ basis

    def _product(
        self,
        multiply: Callable[[Slab, Floats | None], Floats],
        k: int,
        axis: int,
        progress: Progress,
    ) -> Floats:
        """(shape[axis], k): the slabs' products, joined along the long side or else added up."""
        shape = (k, self.shape[axis])
        what = f"Computing the {'axes' if axis else 'scores'}"
        require_memory(8 * k * shape[1], what, "Ask for a smaller K.", (k, "components"))
        if self.matrix.tall == (axis == 0):
            product = np.empty(shape)

            def write(slabs: Iterator[Slab]) -> None:
                for slab in slabs:
                    multiply(slab, product[:, slab[axis]])

            self.matrix.sweep(write, progress, PRODUCT_DEPTH)
            return product.T

        def add_up(slabs: Iterator[Slab]) -> Floats:
            total = np.zeros(shape)
            for slab in slabs:
                total += multiply(slab, None)
            return total

        first, *others = self.matrix.sweep(add_up, progress, PRODUCT_DEPTH)
        return sum(others, first).T

    @cached_property
    def _defers_centring(self) -> bool:
        return bool((np.abs(self.moments.mean) <= MILD_OFFSET * self.moments.deviation).all())

    @cached_property
    def _deferred_mean(self) -> Floats:
        """The part of the mean that `_unscaled` leaves in."""
        return self.moments.mean if self._defers_centring else self.moments.mean_residue

    def _unscaled(self, slab: Slab) -> Floats:
        block = self.matrix.read(*slab)
        if self._defers_centring:
            return block.astype(np.float64, copy=False)
        centred: Floats = block - self.moments.mean[slab[1]]
        return centred
