"""The units of a self-organising map: training them in batches, and placing rows among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints
from engine.parallel import even_spans, in_lanes
from engine.progress import SILENT, Progress

BLOCK_CELLS = 1 << 18
FEWEST_BLOCK_ROWS = 128
MOST_BLOCK_PRODUCTS = 1 << 28
MOST_LEAN = 0.47  # of a cell, from its centre
REACH = 0.35  # a row this many cells from its unit is drawn at 71 % of the most lean
OUTWARD_REACH = 2.0  # rows lie far beyond the map's edge, and would pile up along it
INERTIA = 1e-6  # in rows: a unit that no row pulls on stays where it is


@dataclass(frozen=True, eq=False)
class Placing:
    """For each row: `places` (n, 2) across and up, its best and second units, and its distance."""

    places: Floats
    homes: Ints
    seconds: Ints
    errors: Floats


@dataclass(frozen=True, eq=False)
class Units:
    """`centres` (side, side, n_columns) in the centred data. Cells count from 1, across then up."""

    centres: Floats

    def place(self, centred: Floats) -> Floats:
        return self.locate(centred).places

    def locate(self, points: Floats, progress: Progress = SILENT) -> Placing:
        n_rows, side = len(points), len(self.centres)
        places, errors = np.empty((n_rows, 2)), np.empty(n_rows)
        homes, seconds = np.empty(n_rows, np.intp), np.empty(n_rows, np.intp)
        slopes = self._slopes()

        def work(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                closeness = self._closeness(points[rows])
                home = homes[rows] = closeness.argmax(axis=1)
                closeness[np.arange(len(home)), home] = -np.inf
                seconds[rows] = closeness.argmax(axis=1)
                residual = points[rows] - self._flat[home]
                errors[rows] = np.sqrt(np.einsum("ij,ij->i", residual, residual))
                for axis, cell in enumerate((home % side, home // side)):
                    lean = np.einsum("ij,ij->i", residual, slopes[axis][home])
                    outward = np.where(lean < 0, cell == 0, cell == side - 1)
                    reach = np.where(outward, OUTWARD_REACH, REACH)
                    places[rows, axis] = 1 + cell + MOST_LEAN * lean / np.hypot(lean, reach)

        in_lanes(work, self._blocks(n_rows), progress)
        return Placing(places, homes, seconds, errors)

    def trained(self, points: Floats, radius: float, progress: Progress) -> "Units":
        """Each unit moved to the mean of the rows, weighted by a Gaussian of `radius` cells."""
        from scipy.sparse import csc_array

        side, n_units = len(self.centres), len(self._flat)
        homes = np.empty(len(points), np.intp)

        def work(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                homes[rows] = self._closeness(points[rows]).argmax(axis=1)

        in_lanes(work, self._blocks(len(points)), progress)
        members = (np.ones(len(homes)), homes, np.arange(len(homes) + 1))
        sums = csc_array(members, (n_units, len(homes))) @ points
        cells = np.arange(side)
        kernel = np.exp(-0.5 * np.minimum(((cells[:, None] - cells) / radius) ** 2, 200))
        pull = kernel @ np.bincount(homes, minlength=n_units).reshape(side, side) @ kernel
        sums = kernel @ (kernel @ sums.reshape(side, -1)).reshape(self.centres.shape)
        return Units((sums + INERTIA * self.centres) / (pull[..., None] + INERTIA))

    def distances(self) -> Floats:
        """(side, side) each unit's mean distance to those that share an edge with it."""
        totals, counts = np.zeros((2, *self.centres.shape[:2]))
        for axis in range(2):
            steps = np.linalg.norm(np.diff(self.centres, axis=axis), axis=2).swapaxes(0, axis)
            for ends in (slice(1, None), slice(-1)):
                totals.swapaxes(0, axis)[ends] += steps
                counts.swapaxes(0, axis)[ends] += 1
        return np.asarray(totals / counts)

    @property
    def _flat(self) -> Floats:
        return self.centres.reshape(-1, self.centres.shape[2])

    @cached_property
    def _half_squares(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self._flat, self._flat) / 2)

    def _closeness(self, points: Floats) -> Floats:
        """(n, n_units) largest for the nearest unit."""
        closeness = points @ self._flat.T
        closeness -= self._half_squares
        return closeness

    def _slopes(self) -> list[Floats]:
        """Across, then up: (n_units, n_columns) what turns a step in the data into cells."""
        slopes = []
        for axis in (1, 0):
            step = np.gradient(self.centres, axis=axis).reshape(self._flat.shape)
            squares = np.einsum("ij,ij->i", step, step)
            real = squares > 1e-20 * self._half_squares.mean()
            slopes.append(step / np.where(real, squares, np.inf)[:, None])
        return slopes

    def _blocks(self, n_rows: int) -> list[slice]:
        depth = max(BLOCK_CELLS // max(self._flat.shape), FEWEST_BLOCK_ROWS)
        return even_spans(n_rows, max(min(depth, MOST_BLOCK_PRODUCTS // self.centres.size), 8))
