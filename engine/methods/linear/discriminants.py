"""Fisher's discriminants of standardised rows, with shrinkage and a leave-one-out check."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.data.matrix import Slab
from engine.methods.linear.spectrum import QUICK_SIZE, descending_eigh
from engine.parallel import cancellable, even_spans, in_lanes
from engine.progress import Progress

LEAST_RIDGE = 1e-10  # of a column's own scatter, so that copies of a column do no harm
NO_SPREAD = 1e-13  # of the largest eigenvalue
BATCH_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Space:
    """The rows in as few coordinates as hold them: the columns if tall, or else `places`.

    scatter: (size, size) the rows' summed products. means: (n_groups, size).
    places: (n_rows, size) principal scores, if the data are wide.
    """

    data: Centred
    codes: Ints
    counts: Ints
    scatter: Floats
    means: Floats
    places: Floats | None = None

    @classmethod
    def of(cls, data: Centred, codes: Ints, progress: Progress) -> "Space":
        counts = np.bincount(codes)
        products = data.cross_products(progress.part(0, 0.5)) * (len(codes) - 1)
        if not data.matrix.tall:
            values, vectors = descending_eigh(products, progress.part(0.5, 1))
            real = values > NO_SPREAD * values[0]
            places = vectors[:, real] * np.sqrt(values[real])
            means = _group_sums(places, codes, len(counts)) / counts[:, None]
            return cls(data, codes, counts, np.diag(values[real]), means, places)

        def add_up(slabs: Iterator[Slab]) -> Floats:
            total = np.zeros((len(counts), data.shape[1]))
            for rows, _ in slabs:
                total += _group_sums(data.read(rows), codes[rows], len(counts))
            return total

        first, *others = data.matrix.sweep(add_up, progress.part(0.5, 1))
        return cls(data, codes, counts, products, sum(others, first) / counts[:, None])

    @property
    def freedom(self) -> int:
        return len(self.codes) - len(self.counts)

    def rows(self, chosen: Ints) -> Floats:
        return self.data.read(chosen) if self.places is None else self.places[chosen]

    def on_columns(self, vectors: Floats, progress: Progress) -> Floats:
        """(n_columns, k) from `vectors` (size, k)."""
        if self.places is None:
            return vectors
        mixes = self.places @ (vectors / self.scatter.diagonal()[:, None])
        return self.data.combine(mixes, progress)


@dataclass(frozen=True, eq=False)
class Discriminants:
    """`directions` (size, n) have variance 1 within groups, by the shrunken covariance.

    `ratios` (n,), of the scatter between groups to that within, descend.
    `precision` (size, size) is the inverse of the shrunken scatter within groups,
    `pulls` (size, n_groups) is that times the means, and `products` is the means times `pulls`.
    """

    directions: Floats
    ratios: Floats
    shrinkage: float
    precision: Floats
    pulls: Floats
    products: Floats


def discriminants(space: Space, shrinkage: float | None, progress: Progress) -> Discriminants:
    """The scatter within groups is moved by `shrinkage` towards a multiple of the identity."""
    roots = np.sqrt(space.counts)
    weighted = space.means * roots[:, None]

    def solve() -> tuple[float, Floats, Floats, Floats]:
        within, n_columns = space.scatter - weighted.T @ weighted, space.data.shape[1]
        share = _oas(within, n_columns, space.freedom) if shrinkage is None else shrinkage
        ridge = max(share * within.trace() / n_columns, LEAST_RIDGE * len(space.codes))
        within *= 1 - share
        within[np.diag_indices(len(within))] += ridge
        precision = np.linalg.inv(within)
        pulls = precision @ space.means.T
        return share, precision, pulls, space.means @ pulls

    quick = len(space.scatter) <= QUICK_SIZE
    share, precision, pulls, products = solve() if quick else cancellable(solve, progress)
    ratios, turn = descending_eigh(products * np.outer(roots, roots), progress)
    n_real = min(int(np.sum(ratios > NO_SPREAD * ratios[0])), len(ratios) - 1, len(precision))
    ratios, turn = ratios[:n_real], turn[:, :n_real]
    directions = pulls @ (roots[:, None] * turn * np.sqrt(space.freedom / ratios))
    return Discriminants(directions, ratios, share, precision, pulls, products)


def left_out_guesses(space: Space, fit: Discriminants, tested: Ints, progress: Progress) -> Ints:
    """The group that each tested row is given by a fit to all the other rows.

    Taking a row out changes the scatter by rank one, so nothing is refitted. The columns' scales,
    the shrinkage and its target stay those of all the rows.
    """
    pulls, products = fit.pulls, fit.products
    apart = products.diagonal()[:, None] + products.diagonal() - 2 * products
    guesses = np.empty(len(tested), np.intp)

    def guess(batches: Iterator[slice]) -> None:
        for batch in batches:
            own = space.codes[tested[batch]]
            each, peers = np.arange(len(own)), space.counts[own] - 1
            stretch = (peers + 1) / np.maximum(peers, 1)
            residuals = space.rows(tested[batch]) - space.means[own]
            length = np.einsum("ij,ij->i", residuals @ fit.precision, residuals)[:, None]
            along = residuals @ pulls
            along = along[each, own, None] - along
            # For the step from each group's mean to the row: its square, and its overlap with
            # the residual. The row's own group's mean moves away when the row leaves.
            squares, overlaps = length + 2 * along + apart[own], length + along
            squares[each, own] *= stretch**2
            overlaps[each, own] *= stretch
            lost = (1 - fit.shrinkage) * stretch[:, None]
            squares += lost * overlaps**2 / np.maximum(1 - lost * length, NO_SPREAD)
            sizes = np.tile(space.counts, (len(own), 1))
            sizes[each, own] = np.maximum(peers, 1)
            costs = squares * max(space.freedom - 1, 1) - 2 * np.log(sizes)
            costs[each[peers == 0], own[peers == 0]] = np.inf
            guesses[batch] = costs.argmin(axis=1)

    in_lanes(guess, even_spans(len(tested), BATCH_CELLS // max(pulls.shape) + 1), progress)
    return guesses


def _group_sums(rows: Floats, codes: Ints, n_groups: int) -> Floats:
    return np.asarray((codes == np.arange(n_groups)[:, None]).astype(np.float64) @ rows)


def _oas(scatter: Floats, n_columns: int, freedom: int) -> float:
    """Oracle approximating shrinkage (Chen and others, 2010), which needs only the matrix."""
    squares, trace_squared = float(np.vdot(scatter, scatter)), float(scatter.trace()) ** 2
    error = (1 - 2 / n_columns) * squares + trace_squared
    structure = (freedom + 1 - 2 / n_columns) * (squares - trace_squared / n_columns)
    return error / structure if structure > error > 0 else 1.0
