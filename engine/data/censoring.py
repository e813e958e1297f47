"""Gaps that the file bounds, such as <0.55, and the values that any gap can have."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.data.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Limits:
    """Censored cells: `cells` are ascending flat (C order) indices into a data set's values.

    Each lies below its one of `values`, or `above` it. NaN is a limit with no number, as in <LOD.
    After a transform, `zeros` are what 0 has become in each cell.
    """

    cells: Ints
    values: Floats
    above: Bools
    zeros: Floats | None = None

    @classmethod
    def of(cls, cells: Ints, values: Floats, above: Bools) -> "Limits | None":
        order = np.argsort(cells)
        return cls(cells[order], values[order], above[order]) if len(cells) else None

    def transposed(self, shape: tuple[int, ...], slots: Ints) -> "Limits | None":
        """For `values[:, slots].T`, where `values` has this shape."""
        rows, own = np.divmod(self.cells, shape[1])
        new_rows = positions_in(slots, shape[1])[own]
        kept = new_rows >= 0
        return Limits.of((new_rows * shape[0] + rows)[kept], self.values[kept], self.above[kept])

    def through(self, matrix: Matrix, first: int = 0) -> "Limits":
        """In the units of `matrix`, by the steps of its chain from `first` on, which must rise."""
        if not matrix.chain:
            return self
        zeros = np.zeros(len(self.cells)) if self.zeros is None else self.zeros
        ends = np.array([self.values, zeros])
        rows, slots = np.divmod(self.cells, matrix.source.shape[1])
        for slot in np.intersect1d(slots, matrix.slots):
            own = np.flatnonzero(slots == slot)
            for link in matrix.chain[first:]:
                mapped = link.transform(
                    ends[:, own].reshape(-1, 1), np.tile(rows[own], 2), slots[own[:1]]
                )
                ends[:, own] = mapped.reshape(2, -1)
        ends[np.isinf(ends)] = np.nan
        return Limits(self.cells, ends[0], self.above, ends[1])

    def find(self, cells: Ints) -> tuple[Bools, Ints]:
        """Which of `cells` are censored, and where those stand here."""
        places = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        found = self.cells[places] == cells
        return found, places[found]


def positions_in(chosen: Ints, length: int) -> Ints:
    """(length,) where each number stands in `chosen`; -1 if nowhere."""
    positions = np.full(length, -1, np.int64)
    positions[chosen] = np.arange(len(chosen))
    return positions


def possible_range(
    limits: Limits | None, cells: Ints, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """The bounds on these gaps, whose columns' known values run from `low` to `high`."""
    if limits is None:
        return low, high
    found, places = limits.find(cells)
    above, least, most = limits.above[places], low[found], high[found]
    limit = limits.values[places]
    limit = np.where(np.isnan(limit), np.where(above, most, least), limit)
    zero = np.zeros(len(places)) if limits.zeros is None else limits.zeros[places]
    # Where 0 has no image, as under a logarithm, the column's range is allowed once more below.
    zero = np.where(np.isnan(zero), np.minimum(least, limit) - (most - least), zero)
    floor = np.where(limit > zero, zero, np.minimum(least, limit))
    low, high = low.copy(), high.copy()
    low[found] = np.where(above, limit, floor)
    high[found] = np.where(above, np.maximum(most, limit), limit)
    return low, high


def truncated_normal(
    mean: Floats, variance: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of a normal value that is known to lie from `low` to `high`."""
    from scipy.special import log_ndtr  # slow to import, and few tables need it

    deviation = np.sqrt(variance)
    # Mirrored into the lower tail, where the logarithm of the distribution function is exact.
    sign = np.where(low + high > 2 * mean, -1.0, 1.0)
    a, b = np.sort(sign * (np.array([low, high]) - mean) / deviation, axis=0)
    with np.errstate(all="ignore"):
        log_mass = log_ndtr(b) + np.log(-np.expm1(log_ndtr(a) - log_ndtr(b)))
        at_a, at_b = np.exp(-(np.array([a, b]) ** 2) / 2 - log_mass) / np.sqrt(2 * np.pi)
        shift = at_a - at_b
        share = 1 + a * at_a - b * at_b - shift**2
    sound = np.isfinite(share)
    centre = np.clip(mean + np.where(sound, sign * shift * deviation, 0), low, high)
    share = np.clip(np.where(sound, share, 0), 0, 1)
    return centre, np.minimum(variance * share, (high - low) ** 2 / 12)
