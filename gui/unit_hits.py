"""Which rows fall in each cell of a self-organising map, laid out as the projection is."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.result import Result
from gui.colouring import NO_VALUE, Colouring


@dataclass(frozen=True, eq=False)
class Hits:
    """The rows in sight, with their `homes`; and each unit's distance, count and colour code.

    `units` (height, width) are the cells as they lie on the screen, from the top left, and
    `axes` are the components that run across and up.
    """

    result: Result
    colouring: Colouring
    distances: Floats
    units: Ints
    axes: tuple[int, int]
    rows: Ints
    homes: Ints
    counts: Ints
    codes: Ints

    def scores_of(self, unit: int) -> list[int]:
        """Where the projection draws the middle of a cell: across, then up."""
        cell = divmod(int(unit), self.units.shape[1 - self.axes[0]])[::-1]
        flipped = self.result.recipe.flipped
        return [(cell[axis] + 1) * (-1 if axis in flipped else 1) for axis in self.axes]


def count_hits(
    result: Result, colouring: Colouring, axes: tuple[int, ...], hidden: frozenset[int]
) -> Hits | None:
    if not (grid := result.components.grid):
        return None
    codes, n_units = colouring.codes[result.rows], grid.distances.size
    shown = ~np.isin(np.arange(NO_VALUE + 1), list(hidden))[codes]
    homes = grid.homes[shown]
    tally = np.bincount(homes * 256 + codes[shown], minlength=256 * n_units).reshape(-1, 256)
    typical = tally.argmax(axis=1)
    if colouring.span:
        known = tally[:, :NO_VALUE].sum(axis=1)
        means = tally[:, :NO_VALUE] @ np.arange(NO_VALUE) / np.maximum(known, 1)
        typical = np.where(known, means.round(), NO_VALUE).astype(np.intp)
    units = np.arange(n_units).reshape(grid.distances.shape)
    units = np.flip(units, tuple(1 - each for each in result.recipe.flipped & {0, 1}))
    across = axes[0]
    units = (units.T if across else units)[::-1]
    parts = (result.rows[shown], homes, tally.sum(axis=1), typical)
    return Hits(result, colouring, grid.distances.ravel(), units, (across, 1 - across), *parts)
