"""The centred and scaled matrix that methods fit. It exists only a slab at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.matrix import EVERY, Matrix, Slab
from engine.data.moments import EPSILON, Moments
from engine.progress import Progress

# A mean within this many deviations of zero can be taken off a product instead of off the data,
# at the cost of about one digit.
MILD_OFFSET = 16


@dataclass(frozen=True, eq=False)
class Centred:
    """`(matrix - moments.mean) / scale`, always float64, with no gap and no constant column."""

    matrix: Matrix
    moments: Moments
    scale: Floats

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
    def rounding(self) -> Floats:
        """(n_columns,) a bound on the rounding in the stored values, after scaling."""
        dtype = self.matrix.source.dtype
        epsilon = max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON
        return epsilon * np.hypot(self.moments.mean / self.scale, self.spread)

    def read(self, rows: slice | Ints = EVERY, columns: slice | Ints = EVERY) -> Floats:
        block: Floats = self.matrix.read(rows, columns) - self.moments.mean[columns]
        block *= 1 / self.scale[columns]
        return block

    def project(self, weights: Floats, progress: Progress) -> Floats:
        """This matrix times `weights` (n_columns, k): (n_rows, k)."""
        weights = weights / self.scale[:, None]
        offset = self._deferred_mean @ weights
        shape = (self.shape[0], weights.shape[1])
        if not self.matrix.tall:

            def add_up(slabs: Iterator[Slab]) -> Floats:
                total = np.zeros(shape)
                for slab in slabs:
                    total += self._unscaled(slab) @ weights[slab[1]]
                return total

            return sum(self.matrix.sweep(add_up, progress, depth=512), -offset[None, :])
        product = np.empty(shape)

        def write(slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                np.subtract(self._unscaled(slab) @ weights, offset, out=product[slab[0]])

        self.matrix.sweep(write, progress, depth=512)
        return product

    def combine(self, weights: Floats, progress: Progress) -> Floats:
        """This matrix, transposed, times `weights` (n_rows, k): (n_columns, k)."""
        shape = (weights.shape[1], self.shape[1])
        if self.matrix.tall:

            def add_up(slabs: Iterator[Slab]) -> Floats:
                total = np.zeros(shape)
                for slab in slabs:
                    total += weights[slab[0]].T @ self._unscaled(slab)
                return total

            product = np.sum(self.matrix.sweep(add_up, progress, depth=512), axis=0)
            product -= np.outer(weights.sum(axis=0), self._deferred_mean)
            return np.asarray(product / self.scale).T
        product = np.empty(shape)

        def write(slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                np.matmul(weights.T, self.read(*slab), out=product[:, slab[1]])

        self.matrix.sweep(write, progress, depth=512)
        return np.asarray(product).T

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
        return sum(others, first) / (self.shape[0] - 1)

    @cached_property
    def _defers_centring(self) -> bool:
        return bool((np.abs(self.moments.mean) <= MILD_OFFSET * self.moments.deviation).all())

    @cached_property
    def _deferred_mean(self) -> Floats:
        """The part of the mean that `_unscaled` leaves in."""
        return self.moments.mean * self._defers_centring

    def _unscaled(self, slab: Slab) -> Floats:
        block = self.matrix.read(*slab)
        if self._defers_centring:
            return block.astype(np.float64, copy=False)
        centred: Floats = block - self.moments.mean[slab[1]]
        return centred
