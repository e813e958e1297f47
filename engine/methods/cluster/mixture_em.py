"""scikit-learn's EM for a Gaussian mixture, made to report after each iteration.

EM: Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM
algorithm".
BIC: Schwarz (1978), "Estimating the dimension of a model".
"""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

from engine.core.arrays import Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.core.wording import count
from engine.methods.cluster.clusters import Partition, largest_first
from engine.methods.cluster.kmeans import random_state, run_kmeans, starts_for

MAX_STARTS = 5
MAX_ITERATIONS = 500
TOLERANCE = 1e-4  # gain in log-likelihood per row; the library's 1e-3 stops on plateaus
RIDGE = 1e-6  # of each component's variance, so that no cluster collapses
SURE = 0.9
STRONG_BIC = 10


class _OutOfIterationsError(Exception):
    """Leaves the library's loop before it would print a warning."""


class _Mixture(GaussianMixture):  # type: ignore[misc]
    progress: Progress
    n_done = 0

    def _m_step(self, *arguments: Any, **options: Any) -> None:
        if self.n_done == MAX_ITERATIONS:
            raise _OutOfIterationsError
        self.progress(self.n_done / (self.n_done + 30))
        self.n_done += 1
        super()._m_step(*arguments, **options)


def best_mixture(
    whitened: Floats, deviations: Floats, n_clusters: int, seed: int, progress: Progress
) -> Partition:
    """Cluster the scores `whitened * deviations` (n_rows, n_dimensions).

    EM gives the same clusters in any units, so it runs on `whitened`, where one ridge suits all.
    """
    points = whitened * (deviations / np.linalg.norm(deviations))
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
        sound = bool(mixture.weights_.min() * len(whitened) > len(deviations))
        likelihood = mixture.score(whitened)
        if (sound, likelihood) > (is_sound, most_likely + 1e-9):
            best, most_likely, is_sound = mixture, likelihood, sound
    assert best is not None
    chances = best.predict_proba(whitened)
    labels, units = chances.argmax(axis=1), float(np.log(deviations).sum())
    metrics = {
        "bic": float(best.bic(whitened)) + 2 * len(whitened) * units,
        "log_likelihood_per_row": float(most_likely) - units,
        "rows_at_least_90_sure": 100 * float((chances >= SURE).any(1).mean()),
    }
    n_rows, width = whitened.shape
    one_gaussian = n_rows * width * (np.log(2 * np.pi * (n_rows - 1) / n_rows) + 1)
    one_gaussian += width * (width + 3) / 2 * np.log(n_rows)
    # A cluster of few rows can be nearly flat by chance, which flatters the BIC.
    solid = best.weights_.min() * n_rows > 3 * (width + 1)
    evident = bool(solid and best.bic(whitened) < one_gaussian - STRONG_BIC)
    return Partition(labels, metrics, bool(best.converged_), _notes(labels, width), evident)


def _fitted(whitened: Floats, labels: Ints, progress: Progress) -> _Mixture:
    members = [whitened[labels == each] for each in range(labels.max() + 1)]
    ridge = RIDGE * np.eye(whitened.shape[1])
    precisions = np.linalg.inv([np.cov(each.T, ddof=0) + ridge for each in members])
    mixture = _Mixture(
        len(members),
        tol=TOLERANCE,
        reg_covar=RIDGE,
        max_iter=MAX_ITERATIONS + 1,
        weights_init=np.bincount(labels) / len(labels),
        means_init=np.array([each.mean(axis=0) for each in members]),
        precisions_init=(precisions + precisions.transpose(0, 2, 1)) / 2,
    )
    mixture.progress = progress
    with single_threaded_blas(), suppress(_OutOfIterationsError):
        mixture.fit(whitened)
    return mixture


def _notes(labels: Ints, n_dimensions: int) -> tuple[str, ...]:
    sizes = np.bincount(labels)
    if not (n_small := int(np.count_nonzero((sizes > 0) & (sizes <= n_dimensions)))):
        return ()
    return (
        f"{count(n_small, 'cluster has', 'clusters have')} too few rows to have a shape in "
        f"{count(n_dimensions, 'dimension')}, so the likelihood and the BIC look better than they "
        "are. Try fewer clusters.",
    )
