"""Kernel PCA: principal components in the space in which a kernel is a dot product."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.data.matrix import Slab
from engine.errors import InputError
from engine.ica.whitening import signs_of
from engine.memory import require_memory
from engine.methods.kernel_axes import exact_axes, landmark_axes, signed
from engine.methods.kernels import Kernel
from engine.methods.method import Components, Method, Sizes, standalone
from engine.options import Option, settle_options
from engine.parallel import lane_count, single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe
from engine.words import count

USUAL_COMPONENTS = 3
MOST_COMPONENTS = 50
MOST_EXACT_ROWS = 8000
USUAL_LANDMARKS = 1000
NEAR_SHARE = 0.1  # of all pairs of rows lie within the automatic width
GAUGED_ROWS = 400
GAUGED_CELLS = 1 << 22
SAME_ROW = 1e-9  # a squared distance, in units of the total variance
MOST_GAMMA = 10_000

OPTIONS = (
    Option(
        "kernel",
        "Kernel",
        "How alike two rows are taken to be: by their distance (RBF) or by their dot product.",
        "rbf",
        {"rbf": "RBF", "polynomial": "Polynomial", "sigmoid": "Sigmoid"},
    ),
    Option(
        "gamma",
        "Gamma",
        "Larger values bend the picture more. It applies to rows scaled to a total variance of 1. "
        "Default: for RBF, set by the distances between rows; otherwise 1.",
        least=0.001,
        most=MOST_GAMMA,
        decimals=3,
    ),
    Option("degree", "Degree", "The power of the polynomial kernel; others have none.", 3, most=10),
    Option(
        "landmarks",
        "Landmarks",
        "Approximate the kernel from this many random rows. Default: exact up to "
        f"{MOST_EXACT_ROWS:,} rows, and {USUAL_LANDMARKS:,} landmarks for more.",
        least=10,
        most=4000,
    ),
)


def fit_kernel_pca(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options, (n_rows, n_columns) = settle_options(OPTIONS, recipe.options), data.shape
    name, random = str(options["kernel"]), np.random.default_rng(recipe.seed)
    usual = n_rows if n_rows <= MOST_EXACT_ROWS else USUAL_LANDMARKS
    n_points = min(int(options["landmarks"] or usual), n_rows)
    exact = n_points == n_rows
    cells = n_points**2 // 2 if exact else n_points**2 * (6 + 2 * lane_count())
    require_memory(8 * (cells + 2 * n_points * n_columns), "Kernel PCA", "Use fewer landmarks.")
    most = min(MOST_COMPONENTS, n_points - 1)
    k = Sizes(1, USUAL_COMPONENTS, most).k_for(recipe)
    with single_threaded_blas():
        gamma = float(options["gamma"] or 1)
        if name == "rbf" and options["gamma"] is None:
            gamma = _automatic_gamma(data, progress.part(0, 0))
        stretch = float(np.sqrt(gamma / data.total_variance))
        kernel = Kernel(name, stretch, int(options["degree"] or 1))
        if exact:
            axes = exact_axes(data, kernel, k, progress)
        else:
            landmarks = np.sort(random.choice(n_rows, n_points, replace=False))
            axes = landmark_axes(data, kernel, landmarks, k, progress)
    if (n_found := axes.scores.shape[1]) == 0:
        raise InputError("With this kernel and gamma all rows look alike. Try another gamma.")
    axes, notes = signed(axes, signs_of(axes.scores)), []
    if not exact:
        notes.append(
            f"Kernel PCA is approximate: it compares each row with {n_points:,} random landmark "
            "rows (Nyström's method)."
        )
    if n_found < k:
        most = n_found
        notes.append(f"The rows have only {count(most, 'component')} in this kernel's space.")
    if name == "sigmoid":
        notes.append("The sigmoid kernel is not a true dot product, so there are no shares.")
    if not axes.converged:
        notes.append("Kernel PCA did not converge. A smaller gamma gives more distinct components.")
    return standalone(
        data,
        Sizes(1, min(USUAL_COMPONENTS, most), most),
        scores=axes.scores,
        placer=axes.placer,
        shares=None if name == "sigmoid" else np.sum(axes.scores**2, axis=0) / axes.scatter,
        figures={"Gamma": gamma},
        notes=tuple(notes),
        converged=axes.converged,
    )


def _automatic_gamma(data: Centred, progress: Progress) -> float:
    """One over a short squared distance: the median is too wide to tell a ring from its hole."""
    rows = data.read(_typical_rows(data, progress))
    products = rows @ rows.T / data.total_variance
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    squares = squares[squares > SAME_ROW]
    if len(squares) == 0:
        return 1.0
    place = int(NEAR_SHARE * len(squares))
    return min(1 / float(np.partition(squares, place)[place]), MOST_GAMMA)


def _typical_rows(data: Centred, progress: Progress) -> Ints:
    """A sample that does not depend on the rows' order: evenly spaced in distance from the mean."""
    n_rows, n_columns = data.shape
    size = min(GAUGED_ROWS, max(GAUGED_CELLS // n_columns, 10))
    if n_rows <= size:
        return np.arange(n_rows)

    def measure(slabs: Iterator[Slab]) -> Floats:
        squares = np.zeros(n_rows)
        for slab in slabs:
            block = data.read(*slab)
            squares[slab[0]] += np.einsum("ij,ij->i", block, block)
        return squares

    order = np.argsort(np.sum(data.matrix.sweep(measure, progress), axis=0))
    return np.sort(order[((np.arange(size) + 0.5) * n_rows / size).astype(np.intp)])


KERNEL_PCA = Method(
    "KPC",
    fit_kernel_pca,
    lambda _: False,
    "Kernel PCA",
    "For curved structure, such as rings, when new rows must be placed too.",
    OPTIONS,
    described=(
        "With the rows scaled to a total variance of 1, the kernels are exp(-gamma |x - y|²), "
        "(gamma x·y + 1) to the power of the degree, and tanh(gamma x·y + 1). Scores are "
        "projections on unit axes in the centred kernel's space, each signed so that its largest "
        "score is positive."
    ),
    caution="The picture depends on the kernel and its width, and its axes have no units.",
    share_of="the variance in the kernel's space",
    on_principal=False,
)
