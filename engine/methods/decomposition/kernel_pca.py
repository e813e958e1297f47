"""Kernel PCA: principal components in the space in which a kernel is a dot product.

Schölkopf, Smola and Müller (1998), "Nonlinear component analysis as a kernel eigenvalue problem".
Landmarks: Williams and Seeger (2001), "Using the Nyström method to speed up kernel machines".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, single_threaded_blas, thread_count
from engine.core.wording import count
from engine.data.centred import Centred
from engine.data.matrix import Slab
from engine.data.recipe import Recipe
from engine.linalg.covariance import SPARE_VECTORS
from engine.linalg.lanczos import leading_pairs
from engine.linalg.signs import signs_of
from engine.linalg.spectrum import descending_eigh
from engine.methods.decomposition.kernels import Kernel, KernelMatrix, KernelPlacer, strips_of
from engine.methods.method import Components, Method, Sizes, standalone

RESIDUAL = 1e-6
NO_VARIANCE = 1e-11  # of the kernel's own size
WEAK_LANDMARK_AXIS = 1e-9  # of the strongest; inverting a weaker one would magnify rounding
INDEFINITE_MARGIN = 0.01
USUAL_COMPONENTS = 3
MAX_COMPONENTS = 50
MAX_EXACT_ROWS = 8000
USUAL_LANDMARKS = 1000
NEAR_SHARE = 0.14  # of all pairs of rows lie within the automatic width
GAUGED_ROWS = 400
OUTER_SHARE = 0.1  # of the landmarks
GAUGED_CELLS = 1 << 22
SAME_ROW = 1e-9  # a squared distance, in units of the total variance
MAX_GAMMA = 10_000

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
        most=MAX_GAMMA,
        decimals=3,
    ),
    Option("degree", "Degree", "The power of the polynomial kernel; others have none.", 3, most=10),
    Option(
        "landmarks",
        "Landmarks",
        "Approximate the kernel from this many rows. Default: exact up to "
        f"{MAX_EXACT_ROWS:,} rows, and {USUAL_LANDMARKS:,} landmarks for more.",
        least=10,
        most=4000,
    ),
)


@dataclass(frozen=True, eq=False)
class KernelAxes:
    """Up to K axes. `scatter` is the centred rows' sum of squares in the kernel's space."""

    scores: Floats
    placer: KernelPlacer
    scatter: float
    converged: bool


def exact_axes(data: Centred, kernel: Kernel, k: int, progress: Progress) -> KernelAxes:
    n_rows = data.shape[0]
    points = _lifted(data, kernel, np.arange(n_rows), progress.part(0, 0.05))
    matrix = KernelMatrix(kernel, points, progress.part(0.05, 0.5))
    trace, waiting = kernel.with_itself(points).sum(), progress.part(0.5, 0.5)

    def apply(vectors: Floats) -> Floats:
        return _less_means(matrix.times(_less_means(vectors), waiting))

    guess = np.random.default_rng(0).standard_normal((min(k + SPARE_VECTORS, n_rows), n_rows))
    pairs = leading_pairs(apply, _less_means(guess), k, RESIDUAL, waiting, trace)
    means = matrix.times(np.full((1, n_rows), 1 / n_rows), progress.part(0.9, 1))[0]
    real = pairs.values[:k] > NO_VARIANCE * trace
    lengths, vectors = np.sqrt(pairs.values[:k][real]), _less_means(pairs.vectors[:k][real]).T
    placer = KernelPlacer(kernel, points, vectors / lengths, means @ vectors / lengths)
    return KernelAxes(vectors * lengths, placer, float(trace - means.sum()), pairs.converged)


def landmark_axes(
    data: Centred, kernel: Kernel, landmarks: Ints, k: int, progress: Progress
) -> KernelAxes:
    """Nyström's method: the PCA of all the rows, projected on the span of the `landmarks`."""
    n_rows, size = data.shape[0], len(landmarks)
    points = _lifted(data, kernel, landmarks, progress.part(0, 0))
    among = KernelMatrix(kernel, points, progress.part(0, 0.05)).whole()
    centre = among.mean(axis=0)
    basis = _unit_basis(among, progress.part(0.05, 0.05))
    strips = strips_of(n_rows, points)

    def add_up(own: Iterator[slice]) -> tuple[Floats, Floats, float]:
        products, sums, trace = np.zeros((size, size)), np.zeros(size), 0.0
        for strip in own:
            lifted = kernel.lift(data.read(strip))
            cells = kernel.between(lifted, points)
            cells -= centre
            products += cells.T @ cells
            sums += cells.sum(axis=0)
            trace += kernel.with_itself(lifted).sum()
        return products, sums, trace

    workers = in_threads(add_up, strips, progress.part(0.05, 0.65))
    products, sums, trace = (np.sum(each, axis=0) for each in zip(*workers, strict=True))
    shift, waiting = sums / n_rows, progress.part(0.65, 0.65)
    products -= np.outer(sums, shift)
    scatter = cancellable(lambda: basis.T @ products @ basis, waiting)
    guess = np.random.default_rng(0).standard_normal((k + SPARE_VECTORS, len(scatter)))
    pairs = leading_pairs(lambda rows: rows @ scatter, guess, k, RESIDUAL, waiting)
    weights = basis @ pairs.vectors[:k][pairs.values[:k] > NO_VARIANCE * trace].T
    placer = KernelPlacer(kernel, points, weights, (centre + shift) @ weights)
    scores = np.empty((n_rows, weights.shape[1]))

    def fill(own: Iterator[slice]) -> None:
        for strip in own:
            scores[strip] = placer.place_strip(data.read(strip))

    in_threads(fill, strips, progress.part(0.65, 1))
    # The scatter about the landmarks' mean, less what is known of the step to the rows' mean.
    total = trace - n_rows * (centre.mean() + 2 * shift.mean() + np.sum((shift @ basis) ** 2))
    return KernelAxes(scores, placer, float(total), pairs.converged)


def signed(axes: KernelAxes, signs: Floats) -> KernelAxes:
    placer = axes.placer
    placer = replace(placer, weights=placer.weights * signs, offsets=placer.offsets * signs)
    return replace(axes, scores=axes.scores * signs, placer=placer)


def _unit_basis(among: Floats, progress: Progress) -> Floats:
    """(n_landmarks, n) mixes of the centred landmarks that are orthonormal in the kernel's space.

    A sigmoid has negative eigenvalues too, and positive ones far smaller than those are unsafe.
    """
    values, vectors = descending_eigh(_less_means(_less_means(among).T), progress)
    floor = max(WEAK_LANDMARK_AXIS * values[0], -INDEFINITE_MARGIN * values[-1])
    kept = values > max(floor, NO_VARIANCE * among.trace())
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def _lifted(data: Centred, kernel: Kernel, rows: Ints, progress: Progress) -> Floats:
    points = np.empty((len(rows), data.shape[1] + 2))
    for strip in strips_of(len(rows), points):
        progress(strip.start / len(rows))
        points[strip] = kernel.lift(data.read(rows[strip]))
    return points


def _less_means(rows: Floats) -> Floats:
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def fit_kernel_pca(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options, (n_rows, n_columns) = settle_options(OPTIONS, recipe.options), data.shape
    name = str(options["kernel"])
    usual = n_rows if n_rows <= MAX_EXACT_ROWS else USUAL_LANDMARKS
    n_points = min(int(options["landmarks"] or usual), n_rows)
    exact = n_points == n_rows
    cells = n_points**2 // 2 if exact else n_points**2 * (6 + 2 * thread_count())
    require_memory(8 * (cells + 2 * n_points * n_columns), "Kernel PCA", "Use fewer landmarks.")
    most = min(MAX_COMPONENTS, n_points - 1)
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
        explained_variance_ratio=None
        if name == "sigmoid"
        else np.sum(axes.scores**2, axis=0) / axes.scatter,
        metrics={"gamma": gamma},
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
    return min(1 / float(np.partition(squares, place)[place]), MAX_GAMMA)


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
