"""k-means by scikit-learn, in bounded runs so that it can be cancelled."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.memory import require_memory
from engine.methods.clusters import CLUSTERS, Partition, clusters_wanted, with_clusters
from engine.methods.method import Components, Method
from engine.methods.pca import PCA
from engine.methods.stepwise import gathered, in_steps
from engine.parallel import single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe

MOST_STARTS = 10
MOST_ITERATIONS = 300
TOLERANCE = 1e-4  # the centres' squared shift over a column's mean variance, as in scikit-learn
STARTS_CELLS = 100_000_000  # the starts together get about this many cells
RUN_CELLS = 2_000_000_000  # and one call to the library visits about this many
THREADED_CELLS = 100_000  # on fewer, threads gain little, and stall badly when a core is busy
SAME_PLACE_DECIMALS = 7  # squared distances cannot tell closer rows apart


@dataclass(frozen=True, eq=False)
class Run:
    """`within` is the sum of squared distances from the rows to their centres."""

    labels: Ints
    within: float
    converged: bool


def fit_kmeans(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    if earlier is None:
        n_rows, n_columns = data.shape
        advice = "Use fewer rows or columns."
        require_memory(16 * n_rows * (n_columns + 10), "k-means", advice, (n_rows, "rows"))
    return with_clusters(data, recipe, progress, earlier, partial(_partition, data, recipe))


def _partition(data: Centred, recipe: Recipe, _: Components, progress: Progress) -> Partition:
    unit = np.sqrt(data.total_variance)
    points = gathered(data.matrix, lambda *slab: data.read(*slab) / unit, progress.part(0, 0.05))
    n_starts = starts_for(points.size, MOST_STARTS)

    def search(steps: Progress) -> Partition:
        random, best = random_state(recipe.seed), None
        for start in range(n_starts):
            step = steps.part(start / n_starts, (start + 1) / n_starts)
            run = run_kmeans(points, clusters_wanted(data, recipe), random, step)
            if best is None or run.within < best.within * (1 - 1e-9):
                best = run
        assert best is not None
        return Partition(best.labels, _figures(points, best.labels), best.converged)

    return in_steps(search, progress.part(0.05, 1))


def starts_for(n_cells: int, most: int) -> int:
    return min(max(STARTS_CELLS // n_cells, 2), most)


def random_state(seed: int) -> np.random.RandomState:
    """What scikit-learn takes, for a seed of any size."""
    return np.random.RandomState(np.random.MT19937(seed))


def run_kmeans(
    points: Floats, n_clusters: int, random: np.random.RandomState, progress: Progress
) -> Run:
    """From one k-means++ start. `points` are centred with a total variance of 1.

    They are shifted by a rounding error. Fewer distinct rows than `n_clusters` give fewer.
    """
    from sklearn import config_context
    from sklearn.cluster import KMeans, kmeans_plusplus

    run_length = min(max(RUN_CELLS // points.size, 20), MOST_ITERATIONS)
    most_threads = 1 if points.size < THREADED_CELLS else None
    with config_context(assume_finite=True):
        progress(0.0)
        centres, _ = kmeans_plusplus(points, min(n_clusters, len(points)), random_state=random)
        centres = centres[np.unique(centres.round(SAME_PLACE_DECIMALS), True, axis=0)[1]]
        # The library limits BLAS too, and would otherwise undo the limit of another job.
        with single_threaded_blas(), _open_mp().limit(limits=most_threads):
            for done in range(0, MOST_ITERATIONS, run_length):
                progress(done / (done + 50))
                model = KMeans(
                    len(centres), init=centres, max_iter=run_length, tol=TOLERANCE, copy_x=False
                ).fit(points)
                centres = model.cluster_centers_
                if model.n_iter_ < run_length:
                    break
    return Run(model.labels_, float(model.inertia_), model.n_iter_ < run_length)


@cache
def _open_mp() -> Any:
    """Call once scikit-learn is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _figures(points: Floats, labels: Ints) -> dict[str, float]:
    """From the labels alone: the library's sums depend on the order in which threads finish."""
    from scipy.sparse import csr_array

    n_rows, sizes = len(labels), np.bincount(labels)
    sums = csr_array((np.ones(n_rows), (labels, np.arange(n_rows)))) @ points
    between = float(np.sum(sums**2 / np.maximum(sizes, 1)[:, None])) / (n_rows - 1)
    figures = {"Variance between clusters (%)": 100 * min(between, 1)}
    if (n_found := np.count_nonzero(sizes)) > 1 and between < 1 - 1e-9:
        freedom = (n_rows - int(n_found)) / (int(n_found) - 1)
        figures["Calinski-Harabasz index"] = between / (1 - between) * freedom
    return figures


KMEANS = Method(
    "PC",
    fit_kmeans,
    PCA.wants_correlation,
    "k-means",
    "For parting rows into round clusters of like size, drawn on the principal axes.",
    (CLUSTERS,),
    caution="It returns clusters even where there are none.",
    described=(
        "The rows were clustered in all of the fitted columns by scikit-learn's k-means (Lloyd's "
        f"algorithm), keeping the best of up to {MOST_STARTS} k-means++ starts. Clusters are "
        f"numbered by falling size, and drawn on the principal components. {PCA.described}"
    ),
)
