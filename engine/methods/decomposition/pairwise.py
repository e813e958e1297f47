"""Components of a matrix of correlations, covariances or distances, with no rows behind it.

Classical scaling: Torgerson (1952), "Multidimensional scaling: I. Theory and method"; Gower (1966),
"Some distance properties of latent root and vector methods used in multivariate analysis".
"""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.notes import did
from engine.core.options import flag_of
from engine.core.progress import Progress
from engine.core.threads import cancellable
from engine.core.wording import count, listing, percent
from engine.data.centred import Centred
from engine.data.dataset import Dataset, Pairwise, numeric_columns
from engine.data.matrix import Matrix
from engine.data.moments import Moments
from engine.data.preprocessing import (
    MAX_MISSING,
    MISSING,
    SCALE,
    Preprocessed,
    chosen_steps,
    preprocess,
)
from engine.data.recipe import Recipe, Scale
from engine.linalg.signs import signs_of
from engine.methods.decomposition.varimax import fit_varimax
from engine.methods.method import Components

ROUNDING = 1e-10  # of the first eigenvalue
_FROM_CORRELATIONS = ("pca", "varimax")
_NEED_COLUMNS = ("varimax", "ica", "fa", "nmf", "sparse-pca", "lda")


def preprocess_pairwise(dataset: Dataset, recipe: Recipe, progress: Progress) -> Preprocessed:
    """Distances become principal coordinates. Covariances become the `moments` of data that only
    has the matrix's own cells, which no method may read."""
    kind = dataset.pairwise
    is_distance = kind is Pairwise.DISTANCE
    if recipe.method in _NEED_COLUMNS if is_distance else recipe.method not in _FROM_CORRELATIONS:
        raise InputError(f"This method needs the samples, and {dataset.name} is a {kind} matrix.")
    for name in sorted(chosen_steps(recipe).keys() - {SCALE.name, MISSING.name, MAX_MISSING.name}):
        raise InputError(f"{flag_of(name)} does not apply to a {kind} matrix.")
    kept = np.setdiff1d(dataset.measured_slots(recipe.roles), recipe.excluded)
    if len(kept) < 2:
        raise InputError("Fewer than two rows and columns of the matrix are left.")
    require_memory(48 * len(kept) ** 2, "Decomposing the matrix")
    names = np.array([each.name for each in dataset.columns if each.slot is not None], object)
    cells = np.asarray(dataset.values[np.ix_(kept, kept)], np.float64)
    if len(gaps := np.argwhere(np.isnan(cells))):
        pair = listing(names[kept[gaps[0]]])
        raise InputError(f"The matrix has no value for {pair}. Fill it in, or ignore one of them.")
    notes: tuple[str, ...] = ()
    if len(left := np.delete(names, kept)):
        notes = (did(f"Left out the row and column of {listing(left)}."),)
    if is_distance:
        found = _principal_coordinates(dataset, kept, cells, progress)
        return replace(found, notes=(*notes, *found.notes))
    if not (np.diagonal(cells) > 0).all():
        raise InputError(f"The diagonal of a {kind} matrix must be above 0.")
    deviation, zeros = np.sqrt(np.diagonal(cells)), np.zeros(len(kept))
    moments = Moments(
        mean=zeros,
        mean_residue=zeros,
        deviation=deviation,
        correlation=cells / np.outer(deviation, deviation),
    )
    scale = deviation if recipe.scale == Scale.STANDARD else np.ones(len(kept))
    if kind is Pairwise.COVARIANCE and recipe.scale == Scale.STANDARD:
        notes += (did("Standardised the covariances, which makes them correlations."),)
    data = Centred(Matrix(dataset.values, kept, kept), moments, scale)
    return Preprocessed(data, tuple(names[kept]), kept[:0], notes)


def fit_moments(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None
) -> Components:
    """The `TableFit` for correlations and covariances."""
    principal = (earlier.principal or earlier) if earlier else _eigenvectors(data, progress)
    if recipe.method == "pca":
        return principal
    return fit_varimax(data, recipe, progress, replace(principal, principal=principal))


def _eigenvectors(data: Centred, progress: Progress) -> Components:
    """PCA from the `moments` alone. Shares are of the trace."""
    assert data.moments.correlation is not None
    matrix = data.moments.correlation * np.outer(data.spread, data.spread)
    variances, axes, negative = _positive_part(matrix, progress)
    notes = ["A matrix holds no samples, so there are no scores. The plot shows the loadings."]
    if len(negative):
        notes.append(
            did(
                f"Left out {count(len(negative), 'negative eigenvalue')}, down to "
                f"{negative.min():.3g}, which rounding or pairwise deletion can cause. Shares are "
                "of the positive ones."
            )
        )
    return Components(axes, variances, float(variances.sum()), True, notes=tuple(notes))


def _principal_coordinates(
    dataset: Dataset, kept: Ints, distances: Floats, progress: Progress
) -> Preprocessed:
    if (distances < 0).any() or np.diagonal(distances).max() > 1e-6 * distances.max():
        raise InputError("Distances are 0 or more, with 0 on the diagonal.")
    products = -0.5 * distances**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    positive, vectors, negative = _positive_part(products, progress.part(0, 0.8))
    if not len(positive):
        raise InputError("Every distance is 0, so there is nothing to fit.")
    values = np.zeros((dataset.n_rows, len(positive)))
    values[kept] = vectors * np.sqrt(positive)
    columns = numeric_columns(f"Coordinate {at + 1}" for at in range(len(positive)))
    points = Dataset(dataset.name, read_only(values), columns)
    recipe = Recipe(points.roles, Scale.NONE, excluded=np.delete(np.arange(len(values)), kept))
    found = preprocess(points, recipe, lambda _: False, progress.part(0.8, 1))
    notes: tuple[str, ...] = ()
    if len(negative):
        share = -negative.sum() / positive.sum()
        size = f"{percent(share)} of the positive ones" if share >= 1e-3 else "as small as rounding"
        notes = (
            did(
                f"Left out {count(len(negative), 'negative eigenvalue')} (together {size}), as the "
                "distances are not exactly Euclidean. Shares are of the positive ones."
            ),
        )
    return replace(found, notes=notes)


def _positive_part(matrix: Floats, progress: Progress) -> tuple[Floats, Floats, Floats]:
    """The positive eigenvalues, largest first, their signed vectors, and the negative ones."""
    values, vectors = cancellable(partial(np.linalg.eigh, matrix), progress)
    values, vectors = values[::-1], vectors[:, ::-1]
    positive = values > ROUNDING * values[0]
    vectors = vectors[:, positive]
    return values[positive], vectors * signs_of(vectors), values[values < -ROUNDING * values[0]]
