"""Picard: ICA by preconditioned L-BFGS, after FastICA's fixed-point steps to get near.

Picard: Ablin, Cardoso and Gramfort (2018), "Faster independent component analysis by
preconditioning with Hessian approximations".
Picard-O: Ablin, Cardoso and Gramfort (2018), "Faster ICA under orthogonal constraint".
FastICA: Hyvärinen (1999), "Fast and robust fixed-point algorithms for independent component
analysis".
Extended Infomax: Lee, Girolami and Sejnowski (1999), "Independent component analysis using an
extended infomax algorithm for mixed subgaussian and supergaussian sources".
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import in_threads
from engine.ica.blocks import row_blocks

LEAST_CURVATURE = 0.01
FIXED_POINT_STEPS = 10
SETTLED_COSINE = 0.999
MEMORY = 10
LONGEST_STEP = 0.5  # for any one source, as a share of itself
BACKTRACKS = 6
MAX_SWITCHES = 8  # a nearly Gaussian source could change its model for ever


@dataclass(frozen=True, eq=False)
class Statistics:
    """Means over the rows, for the sources y = `weights` times the whitened data.

    products[i, j] is of tanh(y_i) y_j, slopes[i] of tanh'(y_i), curvatures[i, j] of
    tanh'(y_i) y_j², and covariance[i, j] of y_i y_j.
    """

    weights: Floats
    products: Floats
    slopes: Floats
    curvatures: Floats
    covariance: Floats

    @property
    def peakedness(self) -> Floats:
        """(n_sources,) above 0 for super-Gaussian sources, and below for sub-Gaussian ones."""
        return self.slopes * np.diag(self.covariance) - np.diag(self.products)


@dataclass(frozen=True, eq=False)
class Whitened:
    """`values` (n_sources, n_rows) in float32, and the mean of their products."""

    values: Floats
    covariance: Floats

    def statistics(self, weights: Floats, progress: Progress) -> Statistics:
        n_sources, n_rows = self.values.shape
        single = weights.astype(np.float32)
        cuts = row_blocks(n_rows, n_sources)

        def add_up(blocks: Iterator[slice]) -> Floats:
            totals = np.zeros((2 * n_sources + 1, n_sources))
            buffers = np.empty((2, n_sources * cuts[0].stop), np.float32)
            ones = np.ones(cuts[0].stop, np.float32)
            for rows in blocks:
                block = self.values[:, rows]
                sources, bent = (each[: block.size].reshape(block.shape) for each in buffers)
                np.tanh(np.matmul(single, block, out=sources), out=bent)
                totals[:n_sources] += bent @ sources.T
                np.square(bent, out=bent)
                totals[n_sources:-1] += bent @ np.square(sources, out=sources).T
                totals[-1] += bent @ ones[: block.shape[1]]
            return totals

        means = np.sum(in_threads(add_up, cuts, progress), axis=0) / n_rows
        covariance = weights @ self.covariance @ weights.T
        curvatures = np.diag(covariance) - means[n_sources:-1]
        return Statistics(weights, means[:n_sources], 1 - means[-1], curvatures, covariance)


# What the two algorithms minimise, as gradients for a step from W to (I + step) W. `signs`
# (n_sources,) is 1 for a source taken as super-Gaussian, and -1 for a sub-Gaussian one.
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


class Search:
    """Holds the weights, and what is known of the curvature, from one set of rows to the next."""

    def __init__(self, objective: Objective, weights: Floats) -> None:
        self.weights = weights
        self.iterations = 0
        self._objective = objective
        self._signs = np.ones(len(weights))
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)

    def approach(self, data: Whitened, limit: int, progress: Progress) -> None:
        while self.iterations < min(limit, FIXED_POINT_STEPS):
            before = self.weights
            self.weights = fixed_point_step(data.statistics(before, progress.part(0, 0)))
            self.iterations += 1
            if np.abs(np.sum(before * self.weights, axis=1)).min() > SETTLED_COSINE:
                return

    def descend(self, data: Whitened, tolerance: float, limit: int, progress: Progress) -> bool:
        """Whether every entry of the gradient fell below `tolerance` by iteration `limit`."""
        at = data.statistics(self.weights, progress.part(0, 0))
        switches = np.zeros(len(self._signs))
        done = 0.0
        while True:
            switching = (self._signs * at.peakedness < 0) & (switches < MAX_SWITCHES)
            if switching.any():
                self._signs[switching] *= -1
                switches += switching
                self._history.clear()
            gradient = self._objective.gradient(at, self._signs)
            size = float(np.abs(gradient).max())
            if size < tolerance or self.iterations >= limit:
                return size < tolerance
            done = max(done, np.log(size) / np.log(tolerance), self.iterations / limit)
            at = self._step(data, at, gradient, progress.part(done, done))
            self.weights = at.weights
            self.iterations += 1

    def _step(
        self, data: Whitened, at: Statistics, gradient: Floats, progress: Progress
    ) -> Statistics:
        step = self._direction(at, gradient)
        step *= min(1.0, LONGEST_STEP / np.linalg.norm(step, axis=1).max())
        for remaining in reversed(range(BACKTRACKS)):
            reached = data.statistics(self._objective.moved(at.weights, step), progress)
            change = self._objective.gradient(reached, self._signs) - gradient
            descent, curvature = -np.vdot(step, gradient), np.vdot(step, change)
            # The slopes at both ends tell whether the objective fell. Its own value would cost a
            # logarithm for each sample, and drown in float32 rounding near the end.
            if curvature < 1.9 * descent or not remaining:
                break
            step = step * max(float(descent / curvature), 0.1)
        if curvature > 0:
            self._history.append((step, change, float(curvature)))
        else:
            self._history.clear()
        return reached

    def _direction(self, at: Statistics, gradient: Floats) -> Floats:
        rest, amounts = gradient.copy(), []
        for step, change, curvature in reversed(self._history):
            amounts.append(np.vdot(step, rest) / curvature)
            rest -= amounts[-1] * change
        direction = self._objective.newton_step(at, self._signs, rest)
        for step, change, curvature in self._history:
            direction += (amounts.pop() - np.vdot(change, direction) / curvature) * step
        return -direction
