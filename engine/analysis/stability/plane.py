"""A simulated cloud whose plane is firm, however loose the axes within it are."""

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError

THICKNESS = 0.1  # deviation off the plane, where the first axis has 1
MIN_ROWS = 4


def plane_cloud(gap: float, n_rows: int = 400, seed: int = 0) -> Floats:
    """(n_rows, 3) points whose two leading sample eigenvalues are exactly 1 and 1 - `gap`.

    The third shrinks with the second, so it stays the smallest. A gap of 1 gives a line.
    """
    if not 0 <= gap <= 1:
        raise InputError(f"The gap must be from 0 to 1, not {gap:g}.")
    if n_rows < MIN_ROWS:
        raise InputError(f"The cloud needs at least {MIN_ROWS} rows, not {n_rows}.")
    points = np.random.default_rng(seed).standard_normal((n_rows, 3))
    white = np.linalg.qr(points - points.mean(axis=0)).Q * np.sqrt(n_rows - 1)
    width = np.sqrt(1 - gap)
    tilt = np.array([[6, 2, 3], [-3, 6, 2], [-2, -3, 6]]) / 7
    return np.asarray((white * [1, width, THICKNESS * width]) @ tilt)
