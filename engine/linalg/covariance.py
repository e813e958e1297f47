"""The columns' covariance for methods that use it many times: as a matrix, or as the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import even_spans, in_threads
from engine.data.centred import Centred
from engine.data.matrix import Matrix, gathered
from engine.linalg.lanczos import Pairs, dense_pairs, is_dense, leading_pairs

MAX_STORED_COLUMNS = 3000
SPARE_VECTORS = 4  # a search for K vectors is quicker with a few more
STRIP_CELLS = 1 << 20


def stores_covariance(matrix: Matrix) -> bool:
    return matrix.tall and matrix.shape[1] <= MAX_STORED_COLUMNS


def standardised(data: Centred) -> Centred:
    return replace(data, scale=data.moments.deviation)


def _held_whole(data: Centred, what: str, progress: Progress) -> Floats:
    """`data.read()`, with a check on memory and a chance to cancel."""
    need = 16 * data.shape[0] * data.shape[1]  # with room for a part that is copied out
    require_memory(need, what, "PCA reads the data a block at a time.")
    return gathered(data.matrix, data.read, progress)


@dataclass(frozen=True, eq=False)
class Covariance:
    """`cells` is the (n_columns, n_columns) matrix or, if `as_rows`, it is `cells.T @ cells`."""

    cells: Floats
    as_rows: bool = False

    @classmethod
    def of(cls, data: Centred, what: str, progress: Progress) -> "Covariance":
        """Scaled to a mean variance of 1, so that no units overflow."""
        data = replace(data, scale=data.scale * np.sqrt(data.total_variance / data.shape[1]))
        if stores_covariance(data.matrix):
            return cls(data.cross_products(progress))
        data = replace(data, scale=data.scale * np.sqrt(data.shape[0] - 1))
        return cls(_held_whole(data, what, progress), as_rows=True)

    @property
    def n_columns(self) -> int:
        return int(self.cells.shape[1])

    def keeping(self, columns: Ints, progress: Progress) -> "Covariance":
        source = np.arange(len(self.cells)) if self.as_rows else columns
        kept = np.empty((len(source), len(columns)))
        for strip in even_spans(len(source), max(STRIP_CELLS // self.n_columns, 1)):
            progress(0)
            kept[strip] = self.cells[strip if self.as_rows else source[strip]].take(columns, axis=1)
        return Covariance(kept, self.as_rows)

    def times(self, vectors: Floats, progress: Progress) -> Floats:
        """`vectors` (n, n_columns) times the covariance."""
        return self._from_lines(
            self._to_lines(vectors, progress) if self.as_rows else vectors, progress
        )

    def leading(
        self, scale: Floats, k: int, guess: Floats | None, residual: float, progress: Progress
    ) -> tuple[Pairs, Floats]:
        """The first pairs once each column is multiplied by `scale`, and a guess for next time.

        Each vector comes multiplied by its eigenvalue, which spares a division by zero.
        """
        size = len(self.cells)
        block = min(k + SPARE_VECTORS, size)

        def apply(vectors: Floats) -> Floats:
            if self.as_rows:
                return self._to_lines(self._from_lines(vectors, progress) * scale**2, progress)
            return self.times(vectors * scale, progress) * scale

        if is_dense(size, block) and self.cells.size <= STRIP_CELLS:
            scaled = self.cells * scale
            square = scaled @ scaled.T if self.as_rows else scaled * scale[:, None]
            pairs = dense_pairs(square, block, progress)
        else:
            if guess is None:
                guess = np.random.default_rng(0).standard_normal((block, size))
            pairs = leading_pairs(apply, guess, k, residual, progress)
        values, vectors = np.maximum(pairs.values[:k], 0), pairs.vectors[:k]
        if self.as_rows:
            vectors = self._from_lines(vectors * np.sqrt(values)[:, None], progress) * scale
        else:
            vectors = vectors * values[:, None]
        return Pairs(values, vectors, pairs.converged), pairs.vectors

    def _strips(self) -> list[slice]:
        return even_spans(self.n_columns, max(STRIP_CELLS // len(self.cells), 1))

    def _to_lines(self, vectors: Floats, progress: Progress) -> Floats:
        """`vectors @ cells.T`"""

        def add_up(strips: Iterator[slice]) -> Floats:
            total = np.zeros((len(self.cells), len(vectors)))
            for strip in strips:
                total += self.cells[:, strip] @ vectors[:, strip].T
            return total.T

        first, *others = in_threads(add_up, self._strips(), progress)
        return sum(others, first)

    def _from_lines(self, vectors: Floats, progress: Progress) -> Floats:
        """`vectors @ cells`"""
        if self.cells.size <= STRIP_CELLS:
            return vectors @ self.cells
        product = np.empty((len(vectors), self.n_columns))

        def fill(strips: Iterator[slice]) -> None:
            for strip in strips:
                product[:, strip] = vectors @ self.cells[:, strip]

        in_threads(fill, self._strips(), progress)
        return product
