"""A mixture of Gaussians with full covariances, on the principal components."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import in_steps
from engine.core.wording import count, percent
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.methods.cluster.clusters import CLUSTERS, Partition, clusters_wanted, with_clusters
from engine.methods.cluster.mixture_em import best_mixture
from engine.methods.decomposition.pca import PCA
from engine.methods.method import Components, Method

MAX_DIMENSIONS = 30
ROWS_PER_DIMENSION = 3  # in an average cluster; with fewer, its covariance is mostly noise


def fit_gaussian_mixture(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    n_rows, n_clusters = data.shape[0], clusters_wanted(data, recipe)
    supported = max(n_rows // (ROWS_PER_DIMENSION * n_clusters), 2)
    n_dimensions = min(supported, MAX_DIMENSIONS, data.shape[1])
    if earlier is None:
        n_bytes = 8 * n_rows * (5 * n_dimensions + 6 * n_clusters)
        require_memory(n_bytes, "The mixture", "Use fewer rows or clusters.", (n_rows, "rows"))
    recipe = replace(recipe, at_least=max(recipe.at_least, n_dimensions))
    find = partial(_partition, data, n_clusters, n_dimensions, recipe.seed)
    return with_clusters(data, recipe, progress, earlier, find)


def _partition(
    data: Centred,
    n_clusters: int,
    n_dimensions: int,
    seed: int,
    principal: Components,
    progress: Progress,
) -> Partition:
    deviations = np.sqrt(principal.variances[:n_dimensions])
    whitened = data.project(principal.axes[:, :n_dimensions] / deviations, progress.part(0, 0.05))
    search = partial(best_mixture, whitened, deviations, n_clusters, seed)
    found = in_steps(search, progress.part(0.05, 1))
    if principal.complete and len(deviations) == len(principal.variances):
        return found
    share = percent(float(np.sum(deviations**2)) / data.total_variance)
    why = (
        "It takes no more."
        if n_dimensions == MAX_DIMENSIONS
        else "There are too few rows to learn each cluster's shape in more."
    )
    note = (
        f"The mixture was fitted to {count(len(deviations), 'principal component')}, with {share} "
        f"of the variance. {why}"
    )
    return replace(found, notes=(note, *found.notes))


GAUSSIAN_MIXTURE = Method(
    "PC",
    fit_gaussian_mixture,
    PCA.wants_correlation,
    "Gaussian mixture",
    "For stretched or overlapping clusters, drawn on the principal axes.",
    (CLUSTERS,),
    caution="One skewed group can be cut into several.",
    described=(
        "A mixture of Gaussians with full covariances was fitted by EM to the "
        f"scores on up to {MAX_DIMENSIONS} principal components, keeping the likeliest of several "
        "k-means starts, with flat clusters only as a last resort. "
        "Each row was given its most probable cluster, and clusters are numbered "
        f"by falling size. {PCA.described}"
    ),
)
