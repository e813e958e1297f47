"""Simulated tables with one Gaussian cloud, or with planted clusters."""

import numpy as np


def blob(n_rows, n_columns, elongated, random):
    values = random.normal(size=(n_rows, n_columns))
    if not elongated:
        return values
    turn = np.linalg.qr(random.normal(size=(n_columns, n_columns))).Q
    return values * (10 / np.arange(1, n_columns + 1) ** 1.5) @ turn


def planted(n_rows, n_columns, n_clusters, random, apart=6.0):
    """Round clusters of unit deviation, the nearest two of them `apart`."""
    centres = random.normal(size=(n_clusters, n_columns))
    distances = np.linalg.norm(centres - centres[:, None], axis=2)
    centres *= apart / distances[distances > 0].min()
    return centres[np.arange(n_rows) % n_clusters] + random.normal(size=(n_rows, n_columns))
