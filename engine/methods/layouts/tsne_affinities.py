"""How much each row counts as the neighbour of each other: what t-SNE tries to keep."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.methods.nearby.neighbours import Rows, Singles
from engine.parallel import cancellable, in_lanes, spans
from engine.progress import Progress

BLOCK_CELLS = 1 << 16
HALVINGS = 22
LOG_PRECISION_RANGE = 40.0  # either way, with squared distances that run from 0 to 1
SMALLEST_EXPONENT = -60.0  # keeps weights clear of subnormal numbers, which are slow


def affinities(rows: Rows, distances: Singles, perplexity: float, progress: Progress) -> Any:
    """A symmetric sparse (n, n) that sums to 1, from each row's sorted neighbours (n, m)."""
    n_rows, n_neighbours = rows.shape
    weights = np.empty_like(distances)

    def fill(blocks: Iterator[slice]) -> None:
        for block in blocks:
            weights[block] = _gaussians(distances[block], perplexity) / (2 * n_rows)

    in_lanes(fill, spans(n_rows, max(BLOCK_CELLS // n_neighbours, 1)), progress)

    def symmetrise() -> Any:
        from scipy.sparse import csr_array

        starts = np.arange(n_rows + 1) * n_neighbours
        directed = csr_array((weights.ravel(), rows.ravel(), starts), (n_rows, n_rows))
        return directed + directed.T

    return cancellable(symmetrise, progress.part(1, 1))


def _gaussians(distances: Singles, perplexity: float) -> Singles:
    """(n, m) weights that sum to 1 in each row, at the width that gives the perplexity."""
    squares = distances**2 - distances[:, :1] ** 2
    squares /= np.where(squares[:, -1:] > 0, squares[:, -1:], 1)
    log_precision = np.zeros(len(squares), np.float32)
    for halving in range(1, HALVINGS + 1):
        exponents = np.maximum(squares * -np.exp(log_precision)[:, None], SMALLEST_EXPONENT)
        weights: Singles = np.exp(exponents)
        totals = np.einsum("ij->i", weights)
        entropy = np.log(totals) - np.einsum("ij,ij->i", weights, exponents) / totals
        log_precision += np.sign(entropy - np.log(perplexity)) * (LOG_PRECISION_RANGE / 2**halving)
    weights /= totals[:, None]
    return weights
