"""ICA of a table: its first K principal components, turned to be as independent as they can."""

import numpy as np

from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.wording import count, percent
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.ica.fit import ALGORITHMS, DEFAULT_ITERATIONS, MAX_SOURCES, unmix
from engine.linalg.signs import signs_of
from engine.methods.decomposition.pca import PCA, principal_for
from engine.methods.method import Components, Method

OPTIONS = (
    Option(
        "algorithm",
        "Algorithm",
        "FastICA keeps the components uncorrelated; Infomax finds the most likely ones.",
        "fastica",
        ALGORITHMS,
    ),
    Option(
        "max_iterations",
        "Iteration limit",
        "The search stops here, with a note, if it has not converged.",
        DEFAULT_ITERATIONS,
    ),
)


def fit_ica(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options = settle_options(OPTIONS, recipe.options)
    principal = principal_for(data, recipe, progress.part(0, 0.3), earlier)
    k = min(principal.k_for(recipe), MAX_SOURCES)
    require_memory(16 * k * data.shape[0], "ICA", "Ask for a smaller K.", (k, "components"))
    basis = principal.axes[:, :k]
    scores = data.project(basis, progress.part(0.3, 0.4))
    algorithm, limit = str(options["algorithm"]), int(options["max_iterations"] or 0)
    found = unmix(scores, k, algorithm, limit, recipe.seed, progress.part(0.4, 1))
    mixing = basis @ found.mixing
    lengths = np.linalg.norm(mixing, axis=0) * signs_of(mixing)
    return Components(
        mixing / lengths,
        lengths**2,
        data.total_variance,
        principal.complete,
        notes=(*principal.notes, *_left_out_note(principal, k), *found.notes),
        weights=basis @ found.unmixing.T * lengths,
        principal=principal,
        converged=found.converged,
    )


def _left_out_note(principal: Components, k: int) -> list[str]:
    if principal.complete and k == len(principal.variances):
        return []
    share = percent(principal.variances[:k].sum() / principal.total_variance)
    advice = "It takes no more." if k == MAX_SOURCES else "A larger K gives it more to unmix."
    return [
        f"ICA was given {count(k, 'principal component')}, with {share} of the variance. {advice}"
    ]


ICA = Method(
    "IC",
    fit_ica,
    PCA.wants_correlation,
    "ICA",
    "Finds K components that are as independent of each other as possible.",
    OPTIONS,
    caution="It cannot tell Gaussian sources apart, and the order and signs mean nothing.",
    described=(
        "The scores on the first K were whitened and unmixed. The independent components are "
        "sorted by variance; loadings are the columns of the mixing matrix for components of unit "
        "variance, each signed so that its largest entry is positive."
    ),
)
