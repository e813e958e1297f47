"""Rows sorted into cells around k-means centres, so that a search can pass over far cells.

An inverted file index: Sivic and Zisserman (2003), "Video Google: a text retrieval approach to
object matching in videos".
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Ints
from engine.core.progress import Progress
from engine.core.threads import in_threads, spans

Singles = NDArray[np.float32]

TILE_WORK = 1 << 28  # multiplications in one product, between two chances to cancel
LONGEST_SIDE = 512
SAMPLE_ROWS = 24  # for each centre
ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Tile:
    """Ascending `rows` of one `cell`. `doubled` (m, d) is -2 times their offsets from its centre.

    Their squared `lengths` are shortened by the slack, so that products give lower bounds.
    """

    cell: int
    rows: Ints
    doubled: Singles
    lengths: Singles


class Cells:
    """`homes` (n,) is the nearest of `centres` (n_cells, d) to each of `points` (n, d)."""

    def __init__(self, points: Singles, n_cells: int, progress: Progress) -> None:
        self.points = points
        # How far rounding moves a float32 product, as a share of the two squared lengths.
        self.slack = np.float32(np.finfo(np.float32).eps * (8 + 2 * np.sqrt(points.shape[1])))
        self.side = int(np.clip(np.sqrt(TILE_WORK / points.shape[1]), 8, LONGEST_SIDE))
        self.centres = _centres(points, n_cells, progress.part(0, 0.3))
        self.homes = _homes(points, np.arange(len(points)), self.centres, progress.part(0.3, 0.8))
        self._lengths = _squares(self.centres)
        self._extents = self._lengths.copy()
        self.tiles = self._tiles(progress.part(0.8, 1))
        self.tile_cells = np.array([tile.cell for tile in self.tiles])

    def by_home(self, rows: Ints, most: int) -> list[Ints]:
        """Places in `rows`, in runs of at most `most` that share a cell."""
        order = np.argsort(self.homes[rows].astype(np.uint16), kind="stable")
        runs = np.split(order, np.cumsum(np.bincount(self.homes[rows]))[:-1])
        return [
            part for run in runs if len(run) for part in np.array_split(run, -(-len(run) // most))
        ]

    def floors(self, rows: Ints) -> Singles:
        """(n_cells, m) squared distances from `rows` that nothing in each cell comes under.

        A cell lies wholly beyond the plane halfway between its centre and that of a row's home.
        """
        homes = self.homes[rows]
        few, among = np.unique(homes, return_inverse=True)
        scores = self._lengths[:, None] - 2 * (self.centres @ self.points[rows].T)
        rounding = 6 * self.slack * (self._extents[:, None] + self._extents[few])
        apart = self._lengths[:, None] + self._lengths[few] + rounding
        apart -= 2 * (self.centres @ self.centres[few].T)
        scores -= scores[homes, np.arange(len(rows))]
        scores -= rounding[:, among]
        floors: Singles = np.maximum(scores, 0, out=scores)
        floors *= floors
        floors *= (0.25 / np.maximum(apart, np.finfo(np.float32).tiny))[:, among]
        return floors

    def _tiles(self, progress: Progress) -> list[Tile]:
        members = self.by_home(np.arange(len(self.points)), self.side)
        tiles, extents = {}, np.empty(len(members), np.float32)

        def fill(numbers: Iterator[int]) -> None:
            for number in numbers:
                rows = members[number]
                cell, offsets = int(self.homes[rows[0]]), self.points[rows]
                extents[number] = _squares(offsets).max()
                offsets -= self.centres[cell]
                lengths = _squares(offsets) * (1 - self.slack)
                offsets *= -2
                tiles[number] = Tile(cell, rows, offsets, lengths)

        in_threads(fill, range(len(members)), progress)
        np.maximum.at(self._extents, [self.homes[rows[0]] for rows in members], extents)
        return [tiles[number] for number in range(len(members))]


def _squares(rows: Singles) -> Singles:
    squares: Singles = np.vecdot(rows, rows)
    return squares


def _centres(points: Singles, n_cells: int, progress: Progress) -> Singles:
    """A few rounds of k-means on a sample. Poor centres cost time, never a neighbour."""
    if n_cells == 1:
        return np.zeros((1, points.shape[1]), np.float32)
    sample = np.random.default_rng(0).permutation(len(points))[: SAMPLE_ROWS * n_cells]
    centres = points[sample[:n_cells]]
    for done in range(ROUNDS):
        homes = _homes(points, sample, centres, progress.part(done / ROUNDS, (done + 1) / ROUNDS))
        for cell in np.unique(homes):
            centres[cell] = points[sample[homes == cell]].mean(axis=0)
    return centres


def _homes(points: Singles, rows: Ints, centres: Singles, progress: Progress) -> Ints:
    homes, doubled, lengths = np.zeros(len(rows), np.intp), -2 * centres.T, _squares(centres)

    def assign(blocks: Iterator[slice]) -> None:
        for block in blocks:
            scores = points[rows[block]] @ doubled
            scores += lengths
            homes[block] = scores.argmin(axis=1)

    if len(centres) > 1:
        step = int(np.clip(TILE_WORK // centres.size, 8, LONGEST_SIDE))
        in_threads(assign, spans(len(rows), step), progress)
    return homes
