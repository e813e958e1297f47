"""Kernels between rows, computed a cache-sized tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, spans

TILE = 256
MAX_TILE_PRODUCTS = 1 << 29
LEAST_EXPONENT = -80.0  # past this the kernel is nothing, and subnormal numbers are slow


@dataclass(frozen=True, eq=False)
class Kernel:
    """exp(-|x - y|²) if `name` is "rbf", (x·y + 1) ** degree if "polynomial", else tanh(x·y + 1).

    Here x and y are centred rows times `stretch`, which is the root of the usual gamma.
    """

    name: str
    stretch: float
    degree: int

    def lift(self, rows: Floats) -> Floats:
        """(n, n_columns + 2) rows with two more cells, so that one product gives the argument."""
        lifted = np.empty((len(rows), rows.shape[1] + 2))
        scaled = lifted[:, :-2]
        np.multiply(rows, self.stretch * (2**0.5 if self.name == "rbf" else 1), out=scaled)
        lifted[:, -2] = -np.einsum("ij,ij->i", scaled, scaled) / 2 if self.name == "rbf" else 0.5
        lifted[:, -1] = 1
        return lifted

    def between(self, lifted: Floats, others: Floats) -> Floats:
        """(len(lifted), len(others)) for two sets of lifted rows."""
        return self._shape(_swapped(lifted) @ others.T)

    def with_itself(self, lifted: Floats) -> Floats:
        """(n,)"""
        squares = np.einsum("ij,ij->i", lifted[:, :-2], lifted[:, :-2])
        return self._shape(squares + 2 * lifted[:, -2])

    def _shape(self, arguments: Floats) -> Floats:
        if self.name == "rbf":
            np.clip(arguments, LEAST_EXPONENT, 0, out=arguments)
            return np.exp(arguments, out=arguments)
        if self.name == "sigmoid":
            return np.tanh(arguments, out=arguments)
        powers = arguments.copy()
        for _ in range(self.degree - 1):
            powers *= arguments
        return powers


@dataclass(frozen=True, eq=False)
class KernelPlacer:
    """A score is the kernel with lifted `points`, times `weights` (n, k), less `offsets`."""

    kernel: Kernel
    points: Floats
    weights: Floats
    offsets: Floats

    def place(self, centred: Floats) -> Floats:
        scores = np.empty((len(centred), len(self.offsets)))

        def fill(strips: Iterator[slice]) -> None:
            for strip in strips:
                scores[strip] = self.place_strip(centred[strip])

        in_threads(fill, strips_of(len(centred), self.points), SILENT)
        return scores

    def place_strip(self, centred: Floats) -> Floats:
        cells = self.kernel.between(self.kernel.lift(centred), self.points)
        return cells @ self.weights - self.offsets


class KernelMatrix:
    """The kernel between all of some lifted rows. Only the tiles of its lower half are held."""

    def __init__(self, kernel: Kernel, lifted: Floats, progress: Progress) -> None:
        side = min(TILE, max(int((MAX_TILE_PRODUCTS / lifted.shape[1]) ** 0.5), 1))
        cuts = spans(len(lifted), side)
        self._places = [(rows, cut) for at, rows in enumerate(cuts) for cut in cuts[: at + 1]]
        self._tiles: dict[int, Floats] = {}

        def fill(numbers: Iterator[int]) -> None:
            for number in numbers:
                rows, columns = self._places[number]
                self._tiles[number] = kernel.between(lifted[rows], lifted[columns])

        in_threads(fill, range(len(self._places)), progress)

    def whole(self) -> Floats:
        size = self._places[-1][0].stop
        cells = np.empty((size, size))
        for number, (rows, columns) in enumerate(self._places):
            cells[rows, columns], cells[columns, rows] = self._tiles[number], self._tiles[number].T
        return cells

    def times(self, vectors: Floats, progress: Progress) -> Floats:
        """`vectors` (n, n_rows) times the matrix."""
        upright = np.ascontiguousarray(vectors.T)

        def add_up(numbers: Iterator[int]) -> Floats:
            total = np.zeros(upright.shape)
            for number in numbers:
                (rows, columns), tile = self._places[number], self._tiles[number]
                total[rows] += np.dot(tile, upright[columns])
                if rows != columns:
                    total[columns] += np.dot(tile.T, upright[rows])
            return total

        first, *others = in_threads(add_up, range(len(self._places)), progress)
        return sum(others, first).T


def strips_of(n_rows: int, points: Floats) -> list[slice]:
    """Stretches of rows whose kernel with `points` takes only a moment."""
    return spans(n_rows, min(max(MAX_TILE_PRODUCTS // points.size, 1), TILE))


def _swapped(lifted: Floats) -> Floats:
    swapped = lifted.copy()
    swapped[:, -2:] = lifted[:, :-3:-1]
    return swapped
