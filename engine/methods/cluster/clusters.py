"""What k-means and the Gaussian mixture share: clusters, drawn on the principal components."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas, spans
from engine.core.wording import count
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.methods.cluster.tendency import MAX_ROWS, shows_clusters
from engine.methods.decomposition.pca import fit_pca, notes_on
from engine.methods.method import Components

CLUSTERS = Option(
    "clusters", "Clusters", "How many clusters to part the rows into.", 3, least=2, most=40
)
NO_CLUSTERS = (
    "There is no sign of clusters: one Gaussian cloud of this shape would part as well, so these "
    "are arbitrary slices."
)
TESTED_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class Partition:
    """`labels` (n_rows,) number the clusters in any order.

    `evident` if the method itself has shown that there is more than one.
    """

    labels: Ints
    metrics: dict[str, float]
    converged: bool
    notes: tuple[str, ...] = ()
    evident: bool = False


def clusters_wanted(data: Centred, recipe: Recipe) -> int:
    wanted = int(settle_options([CLUSTERS], recipe.options)[CLUSTERS.name] or 0)
    if wanted > data.shape[0] and wanted != CLUSTERS.default:
        raise InputError(f"{count(data.shape[0], 'row')} cannot make {wanted} clusters.")
    return wanted


def with_clusters(
    data: Centred,
    recipe: Recipe,
    progress: Progress,
    earlier: Components | None,
    find: Callable[[Components, Progress], Partition],
) -> Components:
    """The principal components, with the clusters of `earlier`, or else those that `find` gives."""
    wanted = clusters_wanted(data, recipe)
    if earlier is not None:
        principal = fit_pca(data, recipe, progress, earlier)
        own_notes = earlier.notes[len(notes_on(data, earlier)) :]
        return replace(
            principal,
            notes=(*principal.notes, *own_notes),
            converged=earlier.converged,
            metrics=earlier.metrics,
            clusters=earlier.clusters,
        )
    principal = fit_pca(data, recipe, progress.part(0, 0.1))
    found = find(principal, progress.part(0.1, 0.9, "Finding the clusters"))
    clusters = largest_first(found.labels)
    notes = [*principal.notes, *found.notes]
    testing = progress.part(0.9, 1, "Testing the clusters")
    if clusters.any() and not (found.evident or _has_clusters(data, principal, recipe, testing)):
        notes.insert(len(principal.notes), NO_CLUSTERS)
    if (n_found := int(clusters.max()) + 1) < wanted:
        notes.append(f"Found {count(n_found, 'cluster')}, not {wanted}: no row fell in the others.")
    if not found.converged:
        notes.append("The clusters did not converge. Fewer are easier to find.")
    return replace(
        principal,
        notes=tuple(notes),
        converged=found.converged,
        metrics=found.metrics,
        clusters=clusters,
    )


def _has_clusters(data: Centred, principal: Components, recipe: Recipe, progress: Progress) -> bool:
    random, axes = np.random.default_rng(recipe.seed), principal.axes[:, :TESTED_COMPONENTS]
    rows = np.sort(random.choice(data.shape[0], min(data.shape[0], MAX_ROWS), replace=False))
    scores = np.vstack([data.read(rows[span]) @ axes for span in spans(len(rows), 100)])
    with single_threaded_blas():
        return shows_clusters(scores, random, progress)


def largest_first(labels: Ints) -> Ints:
    """`labels` renumbered from 0 by falling size; among equals, by their first rows."""
    _, firsts, places, sizes = np.unique(labels, True, True, True)
    ranks: Ints = np.argsort(np.lexsort((firsts, -sizes)))
    return ranks[places]
