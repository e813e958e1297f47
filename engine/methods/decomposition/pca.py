"""Exact PCA, by the route that suits the shape: covariance, Gram matrix or block Lanczos.

Pearson (1901), "On lines and planes of closest fit to systems of points in space".
Hotelling (1933), "Analysis of a complex of statistical variables into principal components".
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import Bools, Floats
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, spans, thread_count
from engine.core.wording import count, percent
from engine.data.centred import Centred
from engine.data.mapped import spills
from engine.data.matrix import CACHE_CELLS, Matrix
from engine.data.recipe import Recipe
from engine.linalg.lanczos import leading_spectrum
from engine.linalg.signs import signs_of
from engine.linalg.spectrum import Spectrum, count_trusted, full_spectrum
from engine.methods.method import Components, Method

SMALL_SIDE = 1500  # up to here, a full solve takes no longer than Krylov
SLENDER_SIDE = 3000  # and up to here, if the other side is `SLENDER_RATIO` times as long
SLENDER_RATIO = 8
LARGEST_FULL_SIDE = 16_000
KRYLOV_SHARE = 1 / 16  # of all components; for more, a full solve is quicker
FIRST_COMPONENTS = 20


def fit_pca(
    data: Centred,
    recipe: Recipe,
    progress: Progress,
    earlier: Components | None = None,
    spare_axes: bool = True,
) -> Components:
    """Wide data get all their axes, so that any K is at hand, unless there are no `spare_axes`."""
    side = min(data.shape)
    wanted = max(recipe.k or 0, recipe.at_least, FIRST_COMPONENTS)
    while not _solves_fully(data.matrix):
        if earlier is not None:
            wanted = max(wanted, _next_count(earlier, recipe))
        if wanted > KRYLOV_SHARE * side:
            break
        spectrum = leading_spectrum(data, wanted, recipe.seed, progress.part(0, 0.7))
        if spectrum is None:
            break
        earlier = components_of(data, spectrum, progress.part(0.7, 0.75))
        if earlier.suffice_for(recipe):
            return earlier
        progress = progress.part(0.75, 1)
    if side > LARGEST_FULL_SIDE:
        raise InputError(
            f"With over {LARGEST_FULL_SIDE:,} rows and columns, at most "
            f"{int(KRYLOV_SHARE * side):,} components can be computed. Ask for fewer."
        )
    require_memory(
        8 * side**2 * (3 + thread_count()),
        f"Computing all {side:,} components",
        f"Ask for at most {int(KRYLOV_SHARE * side):,}." if side > SLENDER_SIDE else "",
    )
    spectrum = full_spectrum(data, progress.part(0, 0.7))
    spare_axes = spare_axes and not spills(data.matrix.source, side * data.shape[1])
    if not (data.matrix.tall or spare_axes):
        spectrum = _enough_of(spectrum, data, recipe, wanted)
    return components_of(data, spectrum, progress.part(0.7, 1))


def principal_for(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None
) -> Components:
    """The principal components that `earlier` was made from, or more if the recipe needs them."""
    principal = earlier.principal if earlier else None
    if principal is not None and principal.suffice_for(recipe):
        return principal
    return fit_pca(data, recipe, progress, principal)


def components_of(data: Centred, spectrum: Spectrum, progress: Progress) -> Components:
    """Signed axes from any route's spectrum, without those that are only rounding."""
    variances, axes, scores = spectrum.variances, spectrum.vectors, None
    if not data.matrix.tall:
        lengths = np.sqrt(variances * (data.shape[0] - 1))
        scores = spectrum.vectors * lengths
        axes = data.combine(spectrum.vectors / lengths, progress.part(0, 0.8))
        if count_trusted(variances) < len(variances):
            axes = cancellable(partial(_straightened, axes), progress.part(0.8, 0.8))
    signs = _sign_in_place(axes, progress.part(0.8, 1))
    real = _above_rounding(data, variances, axes)
    if scores is not None:
        scores = (scores * signs)[:, real]
    if not real.all():
        variances, axes = variances[real], axes[:, real]
    if data.unseen is not None and data.moments.correlation is None:
        # No correlation matrix carried what the fills lack, so each axis gets its part now.
        lacking = np.einsum("i,ij,ij->j", data.unseen, spectrum.vectors, spectrum.vectors)[real]
        if not data.matrix.tall:
            lacking *= data.shape[0] / (data.shape[0] - 1)  # none of it lies along the mean
        order = np.argsort(-(variances + lacking), kind="stable")
        variances, axes = (variances + lacking)[order], axes[:, order]
        scores = None if scores is None else scores[:, order]
    complete = spectrum.complete or not real[-1]
    components = Components(axes, variances, data.total_variance, complete, scores)
    return replace(components, notes=notes_on(data, components))


def _enough_of(spectrum: Spectrum, data: Centred, recipe: Recipe, wanted: int) -> Spectrum:
    """The part that the recipe needs: all the axes of wide data are as large as the data."""
    whole = Components(spectrum.vectors, spectrum.variances, data.total_variance, complete=True)
    k = whole.k_for(recipe)
    if recipe.variance_target is None and spills(data.matrix.source, k * data.shape[1]):
        k = 0  # only the default target asks for so many
    n_kept = max(wanted, k)
    if n_kept >= len(spectrum.variances):
        return spectrum
    return Spectrum(spectrum.variances[:n_kept], spectrum.vectors[:, :n_kept], complete=False)


def _solves_fully(matrix: Matrix) -> bool:
    short, long = sorted(matrix.shape)
    return short <= SMALL_SIDE or (short <= SLENDER_SIDE and long >= SLENDER_RATIO * short)


def _next_count(earlier: Components, recipe: Recipe) -> int:
    """Twice as many, or more if the target cannot be reached with fewer."""
    known = len(earlier.variances)
    if recipe.k is not None or recipe.variance_target is None:
        return 2 * known
    lacking = recipe.variance_target * earlier.total_variance - earlier.variances.sum()
    return known + max(known, int(1.5 * lacking / earlier.variances[-1]))


def _straightened(axes: Floats) -> Floats:
    """Take out of each axis the trace of larger ones that dividing by a small length magnified."""
    return axes @ np.linalg.inv(np.linalg.cholesky(axes.T @ axes)).T


def _sign_in_place(axes: Floats, progress: Progress) -> Floats:
    """Make each axis's largest entry positive, the first one if several tie; return the signs."""
    signs = np.empty(axes.shape[1])

    def sign(groups: Iterator[slice]) -> None:
        for group in groups:
            rows = axes.T[group]
            signs[group] = signs_of(rows.T)
            rows *= signs[group, None]

    in_threads(sign, spans(len(signs), max(1, 2 * CACHE_CELLS // len(axes))), progress)
    return signs


def _above_rounding(data: Centred, variances: Floats, axes: Floats) -> Bools:
    """Which components exceed what the rounding of the stored values alone would give them."""
    noise = data.rounding_variance
    real: Bools = variances > noise.max()
    real[~real] = variances[~real] > noise @ axes[:, ~real] ** 2
    real[0] = True
    return real


def notes_on(data: Centred, components: Components) -> tuple[str, ...]:
    n_found, possible = len(components.variances), min(data.shape[0] - 1, data.shape[1])
    if not components.complete:
        share = percent(components.variances.sum() / components.total_variance)
        return (
            f"Computed the first {n_found:,} of up to {possible:,} components, which hold {share} "
            "of the variance. A larger K or a variance target computes more.",
        )
    if n_found < possible:
        return (
            f"The data have only {count(n_found, 'component')}, not {possible:,}: "
            "any other direction varies by no more than rounding error.",
        )
    return ()


PCA = Method(
    "PC",
    fit_pca,
    lambda matrix: matrix.tall and _solves_fully(matrix),
    "PCA",
    "Finds the uncorrelated directions along which the data vary most.",
    caution="The largest variance need not be what matters, and curved structure is flattened.",
    described=(
        "Axes are unit eigenvectors, each signed so that its largest entry is positive, and "
        "loadings are axes times the root of their eigenvalue."
    ),
)
