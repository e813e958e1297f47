"""Principal axes in a kernel's space: from all the rows, or within the span of landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.centred import Centred
from engine.methods.linear.covariance import SPARE_VECTORS
from engine.methods.linear.kernels import Kernel, KernelMatrix, KernelPlacer, strips_of
from engine.methods.linear.leading import leading_pairs
from engine.methods.linear.spectrum import descending_eigh
from engine.parallel import cancellable, in_lanes
from engine.progress import Progress

RESIDUAL = 1e-6
NO_VARIANCE = 1e-11  # of the kernel's own size
WEAK_LANDMARK_AXIS = 1e-9  # of the strongest; inverting a weaker one would magnify rounding
INDEFINITE_MARGIN = 0.01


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

    lanes = in_lanes(add_up, strips, progress.part(0.05, 0.65))
    products, sums, trace = (np.sum(each, axis=0) for each in zip(*lanes, strict=True))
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

    in_lanes(fill, strips, progress.part(0.65, 1))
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
