"""The iterations: fixed-point steps to get near, then preconditioned L-BFGS to finish."""

from collections import deque

import numpy as np

from engine.arrays import Floats
from engine.ica.objectives import Objective, fixed_point_step
from engine.ica.statistics import Statistics, Whitened
from engine.progress import Progress

FIXED_POINT_STEPS = 10
SETTLED_COSINE = 0.999
MEMORY = 10
LONGEST_STEP = 0.5  # for any one source, as a share of itself
BACKTRACKS = 6
MOST_SWITCHES = 8  # a nearly Gaussian source could change its model for ever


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
            switching = (self._signs * at.peakedness < 0) & (switches < MOST_SWITCHES)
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
