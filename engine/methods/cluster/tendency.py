"""Whether rows are any more clustered than one Gaussian cloud with the same principal variances.

SigClust: Liu, Hayes, Nobel and Marron (2008), "Statistical significance of clustering for
high-dimension, low-sample size data".

The null and the k-means statistic are those of SigClust. Here the null keeps the sample's own
variances: whatever they are, a Gaussian cloud's unit scores are a random orthonormal frame, so
nothing has to be estimated, even with more columns than rows.
"""

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress

MAX_ROWS, MAX_DIMENSIONS, ROWS_PER_DIMENSION = 2000, 10, 5
N_NULLS, MIN_NULLS = 30, 6
EVIDENT, OVERWHELMING = 3.5, 12.0  # deviations of the null
GAP_GAIN = 8.0  # in log-likelihood
CLUSTER_COUNTS = (2, 4, 8)
N_STARTS, N_ITERATIONS = 3, 8


def shows_clusters(scores: Floats, random: np.random.Generator, progress: Progress) -> bool:
    """From principal `scores` (n_rows, n_components) of at most `MAX_ROWS` rows."""
    n_rows = len(scores)
    if n_rows < 4:
        return False
    frame, lengths, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    frame = frame[:, lengths > 1e-9 * lengths[0]][:, : max(n_rows // ROWS_PER_DIMENSION, 2)]
    if not frame.size:
        return False
    if _has_gap(frame):
        return True
    frame = frame[:, :MAX_DIMENSIONS]
    lengths = lengths[: frame.shape[1]] / lengths[0]
    observed, nulls = _tightness(frame, lengths, random), []
    for done in range(1, N_NULLS + 1):
        progress(done / N_NULLS)
        normal = random.standard_normal(frame.shape)
        nulls.append(_tightness(np.linalg.qr(normal - normal.mean(axis=0)).Q, lengths, random))
        if done >= MIN_NULLS:
            bar = EVIDENT if done == N_NULLS else OVERWHELMING
            if np.any(observed > np.mean(nulls, axis=0) + bar * np.std(nulls, axis=0, ddof=1)):
                return True
    return False


def _splits(frame: Floats) -> tuple[Floats, Floats]:
    """For every cut of each unit column of `frame` (n, m): the share of the rows below it
    (n - 1, 1), and the share of the variance that is left within the two sides (n - 1, m).
    """
    n_rows = len(frame)
    below = np.arange(1, n_rows)[:, None] / n_rows
    sums = np.cumsum(np.sort(frame, axis=0), axis=0)[:-1]
    return below, np.maximum(1 - sums**2 / (n_rows * below * (1 - below)), 1e-12)


def _has_gap(frame: Floats) -> bool:
    """Whether two Gaussians fit some component far better than one; finds small clusters too."""
    below, within = _splits(frame)
    gains = below * np.log(below) + (1 - below) * np.log1p(-below) - np.log(within) / 2
    return bool(len(frame) * gains[1:-1].max() > GAP_GAIN)  # one row alone is no cluster


def _tightness(frame: Floats, lengths: Floats, random: np.random.Generator) -> Floats:
    """Minus the log of the variance left within clusters: by the best cut of any one component,
    by k-means, and by k-means on unit variances, where stretched clusters come apart.
    """
    left = [_splits(frame)[1].min()]
    for n_clusters in CLUSTER_COUNTS:
        if n_clusters <= max(len(frame) // 4, 2):
            left += [_within(each, n_clusters, random) for each in (frame * lengths, frame[:, :4])]
    return np.asarray(-np.log(np.maximum(left, 1e-12)))


def _within(points: Floats, n_clusters: int, random: np.random.Generator) -> float:
    """A short Lloyd's k-means, all starts at once: the library's set-up would take far longer."""
    starts = [random.choice(len(points), n_clusters, replace=False) for _ in range(N_STARTS)]
    centres = points[np.array(starts)]
    for _ in range(N_ITERATIONS):
        nearness = centres @ points.T - np.sum(centres**2, axis=2, keepdims=True) / 2
        members = (nearness == nearness.max(axis=1, keepdims=True)).astype(float)
        members /= members.sum(axis=1, keepdims=True)  # a tied row is shared
        sizes = members.sum(axis=2, keepdims=True)
        centres = members @ points / np.maximum(sizes, 1e-9)
    return float(1 - np.sum(sizes * centres**2, axis=(1, 2)).max() / np.sum(points**2))
