"""The first K principal components, turned so that each column loads on few of them."""

import numpy as np

from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.ica.fit import MAX_SOURCES
from engine.linalg.rotation import varimax_rotation
from engine.linalg.signs import signs_of
from engine.methods.decomposition.pca import PCA, principal_for
from engine.methods.method import Components, Method


def fit_varimax(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    principal = principal_for(data, recipe, progress.part(0, 0.5), earlier)
    k = min(principal.k_for(recipe), MAX_SOURCES)
    basis, deviations = principal.axes[:, :k], np.sqrt(principal.variances[:k])
    with single_threaded_blas():
        rotation, converged = varimax_rotation(basis * deviations, progress.part(0.5, 1))
    rotation = rotation[:, np.argsort(-(deviations**2) @ rotation**2, kind="stable")]
    loadings = (basis * deviations) @ rotation
    lengths = np.linalg.norm(loadings, axis=0) * signs_of(loadings)
    notes = list(principal.notes)
    if k < principal.k_for(recipe):
        notes.append(f"Varimax rotates at most {MAX_SOURCES} components.")
    if not converged:
        notes.append("Varimax did not converge. A smaller K is easier to rotate.")
    return Components(
        loadings / lengths,
        lengths**2,
        data.total_variance,
        principal.complete,
        notes=tuple(notes),
        weights=(basis / deviations) @ rotation * lengths,
        principal=principal,
        converged=converged,
    )


VARIMAX = Method(
    "RC",
    fit_varimax,
    PCA.wants_correlation,
    "PCA + varimax",
    "Turns the first K principal components so that each column loads on few of them.",
    caution="The turned components no longer hold the most variance, and all change with K.",
    described=(
        "The loadings of the first K (unit eigenvectors times the root of their eigenvalue) were "
        "rotated by varimax with Kaiser's normalisation, sorted by variance, and each signed so "
        "that its largest entry is positive."
    ),
)
