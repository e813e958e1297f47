"""Factor analysis: what the columns share, and each one's own noise, by maximum likelihood."""

import math

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import cancellable, single_threaded_blas
from engine.core.wording import count, listing
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.linalg.covariance import Covariance, standardised, stores_covariance
from engine.linalg.rotation import varimax_rotation
from engine.linalg.signs import signs_of
from engine.methods.decomposition.factor_likelihood import Factors, likeliest_factors, posterior
from engine.methods.method import Components, Method, Sizes, standalone

LEAST_UNIQUENESS = 0.005  # as in R's factanal
USUAL_FACTORS = 3
MAX_FACTORS = 50
MAX_ITERATIONS = 1000
TOLERANCE = 1e-5
EMPTY_SHARE = 1e-9
QUICK_COLUMNS = 500

ROTATION = Option(
    "rotation",
    "Rotation",
    "Varimax turns the factors so that each column loads on few of them. The fit is the same.",
    "varimax",
    {"varimax": "Varimax", "none": "None"},
)


def fit_factor_analysis(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    sizes = _sizes(*data.shape)
    k = sizes.k_for(recipe)
    correlation = Covariance.of(standardised(data), "Factor analysis", progress.part(0, 0.1))
    factors = likeliest_factors(
        correlation, k, LEAST_UNIQUENESS, MAX_ITERATIONS, TOLERANCE, progress.part(0.1, 0.85)
    )
    loadings, settled = factors.loadings.copy(), True
    real = np.mean(loadings**2, axis=0) > EMPTY_SHARE
    with single_threaded_blas():
        if settle_options([ROTATION], recipe.options)[ROTATION.name] != "none" and real.sum() > 1:
            rotation, settled = varimax_rotation(
                loadings[:, real], progress.part(0.85, 1), TOLERANCE / 10
            )
            loadings[:, real] = loadings[:, real] @ rotation
        loadings = loadings[:, np.argsort(-np.sum(loadings**2, axis=0), kind="stable")]
        loadings *= signs_of(loadings)
        weights = posterior(loadings, factors.uniquenesses)[0]
        metrics = _test_of_fit(correlation, factors, data.shape[0], progress.part(1, 1))
    notes = _notes(data, factors)
    if (recipe.k or 0) > k:
        notes.append(f"At most {count(k, 'factor')} can be fitted to a table of this size.")
    if not real.all():
        notes.append(f"Empty factors: {k - real.sum()} of {k}. The columns share nothing more.")
    if not settled:
        notes.append("Varimax did not converge. A smaller K is easier to rotate.")
    return standalone(
        data,
        sizes,
        loadings=loadings * data.spread[:, None],
        weights=weights / data.spread[:, None],
        explained_variance_ratio=np.mean(loadings**2, axis=0),
        per_column={"uniqueness": factors.uniquenesses},
        metrics=metrics,
        notes=tuple(notes),
        converged=factors.converged and settled,
        iterations=factors.iterations,
    )


def _freedom(n_columns: int, k: int) -> int:
    """How many more correlations there are than the model has parameters."""
    return ((n_columns - k) ** 2 - n_columns - k) // 2


def _sizes(n_rows: int, n_columns: int) -> Sizes:
    if min(n_rows, n_columns) < 3:
        raise InputError(
            "Factor analysis needs at least three rows and three columns that vary, to tell what "
            "they share from their noise. Use PCA."
        )
    offered = range(1, min(MAX_FACTORS, n_rows - 2, n_columns) + 1)
    most = max(k for k in offered if _freedom(n_columns, k) >= 0)
    return Sizes(1, min(USUAL_FACTORS, most), most)


def _test_of_fit(
    correlation: Covariance, factors: Factors, n_rows: int, progress: Progress
) -> dict[str, float]:
    """The likelihood-ratio test with Bartlett's correction. A singular matrix has none.

    Bartlett (1950), "Tests of significance in factor analysis".
    """
    n_columns, k = factors.loadings.shape
    freedom = _freedom(n_columns, k)
    rows = n_rows - 1 - (2 * n_columns + 5) / 6 - 2 * k / 3
    if correlation.as_rows or freedom == 0 or rows <= 0:
        return {}

    def unexplained() -> Floats:
        try:
            return np.linalg.cholesky(correlation.cells).diagonal() ** 2
        except np.linalg.LinAlgError:
            return np.zeros(1)

    pivots = unexplained() if n_columns <= QUICK_COLUMNS else cancellable(unexplained, progress)
    if pivots.min() < 1e-11:
        return {}
    statistic = max(rows * float(factors.misfit - np.log(pivots).sum() - n_columns), 0.0)
    return {
        "chi_square": statistic,
        "degrees_of_freedom": freedom,
        "rmsea": math.sqrt(max(statistic / freedom - 1, 0) / (n_rows - 1)),
    }


def _notes(data: Centred, factors: Factors) -> list[str]:
    notes = []
    if len(stuck := np.flatnonzero(factors.uniquenesses <= LEAST_UNIQUENESS)):
        notes.append(
            f"The uniqueness of {listing([data.names[each] for each in stuck])} stopped at its "
            f"lower limit of {LEAST_UNIQUENESS} (a Heywood case). K may be too large, the rows "
            "too few, or some columns nearly copies of others."
        )
    if not data.matrix.tall:
        notes.append(
            "With no more rows than columns, the fit cannot be tested and the loadings are rough."
        )
    if not factors.converged:
        notes.append(
            f"Factor analysis did not converge in {count(factors.iterations, 'iteration')}. "
            "A smaller K is easier to fit."
        )
    return notes


FACTOR_ANALYSIS = Method(
    "F",
    fit_factor_analysis,
    stores_covariance,
    "Factor analysis",
    "For noisy measures of a few hidden causes: it models only what columns share.",
    (ROTATION,),
    described=(
        "Factors were fitted to the correlation matrix by maximum likelihood, with no uniqueness "
        f"below {LEAST_UNIQUENESS}. Any varimax rotation used Kaiser's normalisation. Factors are "
        "sorted by variance, and each is signed so that its largest standardised loading is "
        "positive. Scores are by regression."
    ),
    caution="Any rotation fits equally well, so a factor is not proof of a cause.",
    loadings_are="Each column's covariance with a factor of variance 1.",
    share_of="the standardised variance",
    on_principal=False,
)
