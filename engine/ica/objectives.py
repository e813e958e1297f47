"""What the two algorithms minimise, as gradients for a step from W to (I + step) W.

`signs` (n_sources,) is 1 for a source taken as super-Gaussian, and -1 for a sub-Gaussian one.
"""

from typing import Protocol

import numpy as np

from engine.arrays import Floats
from engine.ica.statistics import Statistics

LEAST_CURVATURE = 0.01


class Objective(Protocol):
    def gradient(self, at: Statistics, signs: Floats) -> Floats: ...

    def newton_step(self, at: Statistics, signs: Floats, gradient: Floats) -> Floats:
        """`gradient` over the curvature, as if each pair of sources stood alone."""

    def moved(self, weights: Floats, step: Floats) -> Floats: ...


class Likelihood:
    """Extended Infomax. A density is 1 / cosh(y), or else two unit Gaussians at -1 and 1."""

    def gradient(self, at: Statistics, signs: Floats) -> Floats:
        scores = np.where(signs[:, None] > 0, at.products, at.covariance - at.products)
        return scores - np.eye(len(signs))

    def newton_step(self, at: Statistics, signs: Floats, gradient: Floats) -> Floats:
        own = np.where(signs[:, None] > 0, at.curvatures, np.diag(at.covariance) - at.curvatures)
        # Entries (i, j) and (j, i) share the matrix [[own_ij, 1], [1, own_ji]].
        lowest = (own + own.T - np.sqrt((own - own.T) ** 2 + 4)) / 2
        lifted = own + np.maximum(LEAST_CURVATURE - lowest, 0)
        step: Floats = (lifted.T * gradient - gradient.T) / (lifted * lifted.T - 1)
        np.fill_diagonal(step, np.diag(gradient) / (np.diag(own) + 1))
        return step

    def moved(self, weights: Floats, step: Floats) -> Floats:
        return weights + _exponential_less_one(step) @ weights


class Contrast:
    """FastICA's log cosh contrast, over rotations, so that the sources stay uncorrelated."""

    def gradient(self, at: Statistics, signs: Floats) -> Floats:
        signed = signs[:, None] * at.products
        return (signed - signed.T) / 2

    def newton_step(self, at: Statistics, signs: Floats, gradient: Floats) -> Floats:
        own = signs[:, None] * (at.curvatures - np.diag(at.products)[:, None])
        return np.asarray(gradient / np.maximum((own + own.T) / 2, LEAST_CURVATURE))

    def moved(self, weights: Floats, step: Floats) -> Floats:
        half, identity = step / 2, np.eye(len(step))
        return np.linalg.solve(identity - half, (identity + half) @ weights)


def fixed_point_step(at: Statistics) -> Floats:
    """The weights after one iteration of symmetric FastICA."""
    left, _, right = np.linalg.svd(at.products - at.slopes[:, None] * at.covariance)
    return np.asarray(left @ right @ at.weights)


def _exponential_less_one(step: Floats) -> Floats:
    """To second order, which keeps the path's direction that of `step` all along it."""
    return step + step @ step / 2
