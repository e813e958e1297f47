"""Kernel PCA: principal components in the space in which a kernel is a dot product."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.data.matrix import Slab
from engine.errors import InputError
from engine.memory import require_memory
from engine.methods.linear.kernel_axes import exact_axes, landmark_axes, signed
from engine.methods.linear.kernels import Kernel
from engine.methods.method import Components, Method, Sizes, standalone
from engine.options import Option, settle_options
from engine.parallel import lane_count, single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe
from engine.signs import signs_of
from engine.words import count

USUAL_COMPONENTS = 3
MOST_COMPONENTS = 50
MOST_EXACT_ROWS = 8000
USUAL_LANDMARKS = 1000
NEAR_SHARE = 0.14  # of all pairs of rows lie within the automatic width
GAUGED_ROWS = 400
OUTER_SHARE = 0.1  # of the landmarks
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
        "Approximate the kernel from this many rows. Default: exact up to "
        f"{MOST_EXACT_ROWS:,} rows, and {USUAL_LANDMARKS:,} landmarks for more.",
        least=10,
        most=4000,
    ),
)


def fit_kernel_pca(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options, (n_rows, n_columns) = settle_options(OPTIONS, recipe.options), data.shape
    name = str(options["kernel"])
    usual = n_rows if n_rows <= MOST_EXACT_ROWS else USUAL_LANDMARKS
    n_points = min(int(options["landmarks"] or usual), n_rows)
    exact = n_points == n_rows
    cells = n_points**2 // 2 if exact else n_points**2 * (6 + 2 * lane_count())
    require_memory(8 * (cells + 2 * n_points * n_columns), "Kernel PCA", "Use fewer landmarks.")
    most = min(MOST_COMPONENTS, n_points - 1)
    k = Sizes(1, USUAL_COMPONENTS, most).k_for(recipe)
    outwards = _rows_outwards(data, progress.part(0, 0))
    with single_threaded_blas():
        gamma = float(options["gamma"] or 1)
        if name == "rbf" and options["gamma"] is None:
            gamma = _automatic_gamma(data, outwards)
        stretch = float(np.sqrt(gamma / data.total_variance))
        kernel = Kernel(name, stretch, int(options["degree"] or 1))
        if exact:
            axes = exact_axes(data, kernel, k, progress)
        else:
            landmarks = _landmarks(outwards, n_points, recipe.seed)
            axes = landmark_axes(data, kernel, landmarks, k, progress)
    if (n_found := axes.scores.shape[1]) == 0:
        raise InputError(
            "With this kernel and gamma all rows look alike. Try another gamma"
            + ("." if exact else ", or more landmarks.")
        )
    axes, notes = signed(axes, signs_of(axes.scores)), []
    if not exact:
        notes.append(
            f"Kernel PCA is approximate: it compares each row with {n_points:,} landmark "
            "rows, most of them random (Nyström's method)."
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


def _automatic_gamma(data: Centred, outwards: Ints) -> float:
    """One over a short squared distance: the median is too wide to tell a ring from its hole."""
    n_rows, n_columns = data.shape
    size = min(n_rows, GAUGED_ROWS, max(GAUGED_CELLS // n_columns, 10))
    # Evenly spaced, so that the sample does not depend on the order of the rows.
    rows = data.read(np.sort(outwards[((np.arange(size) + 0.5) * n_rows / size).astype(np.intp)]))
    products = rows @ rows.T / data.total_variance
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    squares = squares[squares > SAME_ROW]
    if len(squares) == 0:
        return 1.0
    place = int(NEAR_SHARE * len(squares))
    return min(1 / float(np.partition(squares, place)[place]), MOST_GAMMA)


def _rows_outwards(data: Centred, progress: Progress) -> Ints:
    """All the rows, in order of their distance from the mean."""

    def measure(slabs: Iterator[Slab]) -> Floats:
        squares = np.zeros(data.shape[0])
        for slab in slabs:
            block = data.read(*slab)
            squares[slab[0]] += np.einsum("ij,ij->i", block, block)
        return squares

    return np.argsort(np.sum(data.matrix.sweep(measure, progress), axis=0))


def _landmarks(outwards: Ints, size: int, seed: int) -> Ints:
    """Random rows and the outermost ones, which can hold most of a polynomial kernel's variance."""
    inner, outer = np.split(outwards, [len(outwards) - int(OUTER_SHARE * size)])
    drawn = np.random.default_rng(seed).choice(inner, size - len(outer), replace=False)
    return np.sort(np.concatenate([drawn, outer]))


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
