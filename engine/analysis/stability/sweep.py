"""Angles against the size of the noise, and what the eigenvalue gaps predict for them."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.stability.perturbation import LARGEST_NOISE, SMALLEST_NOISE
from engine.analysis.stability.refit import Space
from engine.core.arrays import Floats
from engine.data.moments import EPSILON

SIZES = np.geomspace(SMALLEST_NOISE, LARGEST_NOISE, 17)
LOST_DEG = 45.0  # the median turn of two tied axes, past which first order says nothing
N_DRAWS = 200
MAX_NEIGHBORS = 100


@dataclass(frozen=True, eq=False)
class Sweep:
    """Medians at each of `sizes`: (n_sizes, n_axes) for axes, (n_sizes,) for the first `k`."""

    k: int
    sizes: Floats
    axis_angles_deg: Floats
    subspace_angles_deg: Floats
    predicted_axis_deg: Floats
    predicted_subspace_deg: Floats
    notes: tuple[str, ...]


def predict(space: Space, n_axes: int, k: int) -> tuple[Floats, Floats]:
    """First-order median angles in degrees, of each axis and of the first `k` together."""
    near, far = _turn_variances(space, n_axes)
    turns = np.random.default_rng(0).standard_normal((N_DRAWS, *near.shape)) * np.sqrt(near)
    by_axis = np.median(np.sum(turns**2, axis=2), axis=0) + far
    leaving = turns[:, :k, k:]
    products = leaving @ leaving.transpose(0, 2, 1) + np.diag(far[:k])
    together = np.median(np.linalg.eigvalsh(products)[:, -1])
    angles = np.degrees(np.outer(SIZES, np.sqrt(np.append(by_axis, together))))
    return np.minimum(angles[:, :-1], LOST_DEG), np.minimum(angles[:, -1], LOST_DEG)


def _turn_variances(space: Space, n_axes: int) -> tuple[Floats, Floats]:
    """Under noise of size 1, the variance of each axis's turn, in radians, towards each near
    component (n_axes, n_near), and summed over all other directions (n_axes,).
    """
    result = space.result
    n_near = min(result.n_components, MAX_NEIGHBORS)
    n_far = space.width - n_near
    squares = result.axes[:, :n_near] ** 2
    variances = result.variances[:n_near] / result.variances[0]
    if n_far:  # they stand as one more direction, of their mean variance
        rest = max(result.total_variance / result.variances[0] - variances.sum(), 0) / n_far
        squares = np.column_stack([squares, np.maximum(1 - squares.sum(axis=1), 0) / n_far])
        variances = np.append(variances, min(rest, variances[-1]))
    own, noise = variances[:n_axes, None], result.preprocessed.data.spread**2 @ squares
    coupling = own * noise + variances * noise[:n_axes, None]
    if space.standardises:  # standardising anew takes back the part that only rescales columns
        overlap = squares[:, :n_axes].T @ squares
        coupling -= result.variances[0] * (own + variances) ** 2 * overlap
    gaps = np.maximum(np.abs(own - variances), EPSILON * own)
    turns = np.maximum(coupling, 0) / result.variances[0] / (gaps**2 * (space.n_rows - 1))
    np.fill_diagonal(turns, 0)
    return turns[:, :n_near], n_far * turns[:, -1]
