"""Judging a t-SNE map in float64, with nothing of the engine's."""

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import entr, softmax
from sklearn.neighbors import NearestNeighbors


def reference_affinities(values, perplexity=30):
    """The sparse joint probabilities, and each row's sorted neighbours."""
    distances, rows = NearestNeighbors(n_neighbors=3 * perplexity).fit(values).kneighbors()

    def weights(squares):
        def excess(log_precision):
            return entr(softmax(-np.exp(log_precision) * squares)).sum() - np.log(perplexity)

        return softmax(-np.exp(brentq(excess, -40, 40, xtol=1e-6)) * squares)

    cells = np.concatenate([weights(row**2) for row in distances])
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    directed = csr_array((cells, rows.flatten(), starts), (len(rows),) * 2)
    return (directed + directed.T) / (2 * len(rows)), rows


def divergence(affinities, layout):
    """The KL divergence, with its normaliser summed over all pairs."""
    blocks = np.array_split(layout, len(layout) // 100 + 1)
    total = sum((1 / (1 + cdist(block, layout, "sqeuclidean"))).sum() for block in blocks)
    edges = affinities.tocoo()
    squares = ((layout[edges.row] - layout[edges.col]) ** 2).sum(axis=1)
    return edges.data @ np.log(edges.data * (1 + squares) * (total - len(layout)))


def recall(neighbors, layout, n=10):
    """The share of each row's `n` nearest in the data that are among its `n` nearest in the map."""
    mapped = NearestNeighbors(n_neighbors=n).fit(layout).kneighbors(return_distance=False)
    return (neighbors[:, :n, None] == mapped[:, None]).sum() / mapped.size
