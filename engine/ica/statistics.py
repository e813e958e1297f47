"""The one pass over the whitened data that each iteration of either algorithm needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.ica.blocks import row_blocks
from engine.parallel import in_lanes
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class Statistics:
    """Means over the rows, for the sources y = `weights` times the whitened data.

    products[i, j] is of tanh(y_i) y_j, slopes[i] of tanh'(y_i), curvatures[i, j] of
    tanh'(y_i) y_j², and covariance[i, j] of y_i y_j.
    """

    weights: Floats
    products: Floats
    slopes: Floats
    curvatures: Floats
    covariance: Floats

    @property
    def peakedness(self) -> Floats:
        """(n_sources,) above 0 for super-Gaussian sources, and below for sub-Gaussian ones."""
        return self.slopes * np.diag(self.covariance) - np.diag(self.products)


@dataclass(frozen=True, eq=False)
class Whitened:
    """`values` (n_sources, n_rows) in float32, and the mean of their products."""

    values: Floats
    covariance: Floats

    def statistics(self, weights: Floats, progress: Progress) -> Statistics:
        n_sources, n_rows = self.values.shape
        single = weights.astype(np.float32)
        cuts = row_blocks(n_rows, n_sources)

        def add_up(blocks: Iterator[slice]) -> Floats:
            totals = np.zeros((2 * n_sources + 1, n_sources))
            buffers = np.empty((2, n_sources * cuts[0].stop), np.float32)
            ones = np.ones(cuts[0].stop, np.float32)
            for rows in blocks:
                block = self.values[:, rows]
                sources, bent = (each[: block.size].reshape(block.shape) for each in buffers)
                np.tanh(np.matmul(single, block, out=sources), out=bent)
                totals[:n_sources] += bent @ sources.T
                np.square(bent, out=bent)
                totals[n_sources:-1] += bent @ np.square(sources, out=sources).T
                totals[-1] += bent @ ones[: block.shape[1]]
            return totals

        means = np.sum(in_lanes(add_up, cuts, progress), axis=0) / n_rows
        covariance = weights @ self.covariance @ weights.T
        curvatures = np.diag(covariance) - means[n_sources:-1]
        return Statistics(weights, means[:n_sources], 1 - means[-1], curvatures, covariance)
