"""k-means by scikit-learn, in bounded runs so that it can be cancelled.

Lloyd's algorithm: Lloyd (1982), "Least squares quantization in PCM".
Its start: Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import in_steps, single_threaded_blas
from engine.data.centred import Centred
from engine.data.matrix import gathered
from engine.data.recipe import Recipe
from engine.methods.cluster.clusters import CLUSTERS, Partition, clusters_wanted, with_clusters
from engine.methods.decomposition.pca import PCA
from engine.methods.method import Components, Method

MAX_STARTS = 10
MANY_COLUMNS = 100  # with more, the starts are tried on principal components
START_DIMENSIONS = int(CLUSTERS.most)
MAX_ITERATIONS = 300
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
    recipe = replace(recipe, at_least=max(recipe.at_least, START_DIMENSIONS))
    return with_clusters(data, recipe, progress, earlier, partial(_partition, data, recipe))


def _partition(
    data: Centred, recipe: Recipe, principal: Components, progress: Progress
) -> Partition:
    unit, n_clusters = np.sqrt(data.total_variance), clusters_wanted(data, recipe)
    points = gathered(data.matrix, lambda *slab: data.read(*slab) / unit, progress.part(0, 0.05))

    def search(steps: Progress) -> Partition:
        if data.shape[1] <= MANY_COLUMNS:
            best = _best_start(points, n_clusters, recipe.seed, steps)
        else:
            leading = points @ principal.axes[:, :START_DIMENSIONS]
            rough = _best_start(leading, n_clusters, recipe.seed, steps.part(0, 0.6))
            best = _iterate(points, _means(points, rough.labels)[0], steps.part(0.6, 1))
        return Partition(best.labels, _metrics(points, best.labels), best.converged)

    return in_steps(search, progress.part(0.05, 1))


def _best_start(points: Floats, n_clusters: int, seed: int, progress: Progress) -> Run:
    n_starts, random, best = starts_for(points.size, MAX_STARTS), random_state(seed), None
    for start in range(n_starts):
        step = progress.part(start / n_starts, (start + 1) / n_starts)
        run = run_kmeans(points, n_clusters, random, step)
        if best is None or run.within < best.within * (1 - 1e-9):
            best = run
    assert best is not None
    return best


def starts_for(n_cells: int, most: int) -> int:
    return min(max(STARTS_CELLS // n_cells, 2), most)


def random_state(seed: int) -> np.random.RandomState:
    """What scikit-learn takes, for a seed of any size."""
    return np.random.RandomState(np.random.MT19937(seed))


def run_kmeans(
    points: Floats, n_clusters: int, random: np.random.RandomState, progress: Progress
) -> Run:
    """From one k-means++ start. `points` are centred with a total variance of about 1.

    They are shifted by a rounding error. Fewer distinct rows than `n_clusters` give fewer.
    """
    from sklearn.cluster import kmeans_plusplus

    progress(0.0)
    centres, _ = kmeans_plusplus(points, min(n_clusters, len(points)), random_state=random)
    distinct = np.unique(centres.round(SAME_PLACE_DECIMALS), True, axis=0)[1]
    return _iterate(points, centres[distinct], progress)


def _iterate(points: Floats, centres: Floats, progress: Progress) -> Run:
    from sklearn.cluster import KMeans

    run_length = min(max(RUN_CELLS // points.size, 20), MAX_ITERATIONS)
    most_threads = 1 if points.size < THREADED_CELLS else None
    # The library limits BLAS too, and would otherwise undo the limit of another job.
    with single_threaded_blas(), _open_mp().limit(limits=most_threads):
        for done in range(0, MAX_ITERATIONS, run_length):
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


def _means(points: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """The mean and the size of each cluster that has rows."""
    from scipy.sparse import csr_array

    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return csr_array((1 / sizes[labels], (labels, np.arange(len(labels))))) @ points, sizes


def _metrics(points: Floats, labels: Ints) -> dict[str, float]:
    """From the labels alone: the library's sums depend on the order in which threads finish."""
    n_rows, (means, sizes) = len(labels), _means(points, labels)
    between = min(float(sizes @ np.sum(means**2, axis=1)) / (n_rows - 1), 1.0)
    metrics = {"variance_between_clusters": 100 * between}
    if len(sizes) > 1 and between < 1 - 1e-9:
        freedom = (n_rows - len(sizes)) / (len(sizes) - 1)
        metrics["calinski_harabasz_index"] = between / (1 - between) * freedom
    return metrics


KMEANS = Method(
    "PC",
    fit_kmeans,
    PCA.wants_correlation,
    "k-means",
    "For parting rows into round clusters of like size, drawn on the principal axes.",
    (CLUSTERS,),
    caution="It returns clusters even where there are none; a note then says so.",
    described=(
        "The rows were clustered in all of the fitted columns by scikit-learn's k-means (Lloyd's "
        f"algorithm), keeping the best of up to {MAX_STARTS} k-means++ starts. With over "
        f"{MANY_COLUMNS} columns, the starts ran on {START_DIMENSIONS} principal components, and "
        "the best was finished in all columns. Clusters are numbered by falling size, and drawn "
        f"on the principal components. {PCA.described}"
    ),
)
