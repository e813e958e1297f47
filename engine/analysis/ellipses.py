"""Ellipses that outline groups of points."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints

COVERAGE = 0.95
MIN_ROWS = 4
STEPS = 96


@dataclass(frozen=True, eq=False)
class Spread:
    """A group's `mean` (n_dimensions,) and `covariance` (n_dimensions, n_dimensions)."""

    mean: Floats
    covariance: Floats

    def outline(self, directions: Floats) -> Floats:
        """(n_dimensions, STEPS) points on the ellipse that holds `COVERAGE` of a normal group,
        as it is seen along the orthonormal `directions` (2, n_dimensions)."""
        variances, axes = np.linalg.eigh(directions @ self.covariance @ directions.T)
        radii = np.sqrt(-2 * math.log(1 - COVERAGE) * variances.clip(0))
        angles = np.linspace(0, 2 * math.pi, STEPS, endpoint=False)
        circle = np.array([np.cos(angles), np.sin(angles)])
        return np.asarray(self.mean[:, None] + directions.T @ (axes * radii) @ circle)


def group_spreads(points: Floats, codes: Ints, groups: Iterable[int]) -> dict[int, Spread]:
    """The spread of each of `groups` that has enough of `points` (n_dimensions, n)."""
    members = ((code, points[:, codes == code].astype(np.float64)) for code in groups)
    return {
        code: Spread(group.mean(axis=1), np.cov(group))
        for code, group in members
        if group.shape[1] >= MIN_ROWS
    }
