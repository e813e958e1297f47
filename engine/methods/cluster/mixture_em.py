"""EM for a mixture of Gaussians with full covariances, from several k-means starts.

EM: Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM
algorithm".
BIC: Schwarz (1978), "Estimating the dimension of a model".

The steps are those of scikit-learn's `GaussianMixture`, which has no public way to report them.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.core.wording import count
from engine.methods.cluster.clusters import Partition, largest_first
from engine.methods.cluster.kmeans import random_state, run_kmeans, starts_for

MAX_STARTS = 5
MAX_ITERATIONS = 500
TOLERANCE = 1e-4  # gain in log-likelihood per row; the usual 1e-3 stops on plateaus
RIDGE = 1e-6  # of each component's variance, so that no cluster collapses
LEAST_LOG = -200  # of a responsibility; far smaller ones make subnormal numbers, which are slow
SURE = 0.9
STRONG_BIC = 10


class _Mixture(NamedTuple):
    """Each cluster's `sizes` in rows, `responsibilities` (n_clusters, n_rows), and the mean
    `log_likelihood` of a row.
    """

    sizes: Floats
    responsibilities: Floats
    log_likelihood: float
    converged: bool = False


def best_mixture(
    whitened: Floats, deviations: Floats, n_clusters: int, seed: int, progress: Progress
) -> Partition:
    """Cluster the scores `whitened * deviations` (n_rows, n_dimensions).

    EM gives the same clusters in any units, so it runs on `whitened`, where one ridge suits all.
    """
    points = np.ascontiguousarray(whitened * (deviations / np.linalg.norm(deviations)))
    n_starts = starts_for(whitened.size * len(deviations) * n_clusters, MAX_STARTS)
    random, tried = random_state(seed), list[Ints]()
    best, most_likely, is_sound = None, -np.inf, False
    for start in range(n_starts):
        step = progress.part(start / n_starts, (start + 1) / n_starts)
        labels = largest_first(run_kmeans(points, n_clusters, random, step.part(0, 0.1)).labels)
        if any(np.array_equal(labels, each) for each in tried):
            continue
        tried.append(labels)
        mixture = _fitted(whitened, labels, step.part(0.1, 1))
        # A cluster with no more rows than dimensions is flat, and so as likely as one pleases.
        sound = bool(mixture.sizes.min() > len(deviations) + 1e-9)
        if (sound, mixture.log_likelihood) > (is_sound, most_likely + 1e-9):
            best, most_likely, is_sound = mixture, mixture.log_likelihood, sound
    assert best is not None
    (n_rows, width), units = whitened.shape, float(np.log(deviations).sum())
    per_cluster = width * (width + 3) / 2  # a mean and a covariance
    n_parameters = len(best.sizes) * (per_cluster + 1) - 1
    bic = float(n_parameters * np.log(n_rows) - 2 * n_rows * most_likely)
    labels, sure = best.responsibilities.argmax(axis=0), best.responsibilities.max(axis=0) >= SURE
    metrics = {
        "bic": bic + 2 * n_rows * units,
        "log_likelihood_per_row": most_likely - units,
        "rows_at_least_90_sure": 100 * float(sure.mean()),
    }
    one_gaussian = n_rows * width * (np.log(2 * np.pi * (n_rows - 1) / n_rows) + 1)
    one_gaussian += per_cluster * np.log(n_rows)
    # A cluster of few rows can be nearly flat by chance, which flatters the BIC.
    evident = bool(best.sizes.min() > 3 * (width + 1) and bic < one_gaussian - STRONG_BIC)
    return Partition(labels, metrics, best.converged, _notes(labels, width), evident)


@single_threaded_blas()
def _fitted(whitened: Floats, labels: Ints, progress: Progress) -> _Mixture:
    columns = np.ascontiguousarray(whitened.T)
    mixture, before = _em_step(columns, np.eye(labels.max() + 1)[:, labels]), -np.inf
    for done in range(MAX_ITERATIONS):
        progress(done / (done + 30))
        gain, before = mixture.log_likelihood - before, mixture.log_likelihood
        mixture = _em_step(columns, mixture.responsibilities)
        if abs(gain) < TOLERANCE:
            return mixture._replace(converged=True)
    return mixture


def _em_step(columns: Floats, responsibilities: Floats) -> _Mixture:
    """Fit each Gaussian to its share of `columns` (n_dimensions, n_rows), then share them anew."""
    width, n_rows = columns.shape
    sizes = responsibilities.sum(axis=1) + 10 * np.finfo(np.float64).eps  # a cluster may be empty
    means = responsibilities @ columns.T / sizes[:, None]
    logs = np.empty((len(sizes), n_rows))
    offsets, work = np.empty((2, width, n_rows))
    for cluster, size in enumerate(sizes):
        np.subtract(columns, means[cluster, :, None], out=offsets)
        np.multiply(offsets, np.sqrt(responsibilities[cluster] / size), out=work)
        root = np.linalg.cholesky(work @ work.T + RIDGE * np.eye(width))
        np.matmul(np.linalg.inv(root), offsets, out=work)
        height = np.log(size / n_rows) - np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
        logs[cluster] = height - np.einsum("ij,ij->j", work, work) / 2
    top = logs.max(axis=0)
    densities = np.exp(np.maximum(logs - top, LEAST_LOG))
    totals = densities.sum(axis=0)
    return _Mixture(sizes, densities / totals, float(np.mean(top + np.log(totals))))


def _notes(labels: Ints, n_dimensions: int) -> tuple[str, ...]:
    sizes = np.bincount(labels)
    if not (n_small := int(np.count_nonzero((sizes > 0) & (sizes <= n_dimensions)))):
        return ()
    return (
        f"{count(n_small, 'cluster has', 'clusters have')} too few rows to have a shape in "
        f"{count(n_dimensions, 'dimension')}, so the likelihood and the BIC look better than they "
        "are. Try fewer clusters.",
    )
