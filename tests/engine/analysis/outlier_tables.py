"""Simulated tables of low rank plus noise, ordinary or with planted outliers."""

import numpy as np

KINDS = ("normal", "skewed", "lognormal", "heavy cells", "heavy rows")
KINDS += ("clusters", "small cluster", "loose cluster", "many clusters")
NOISE = 0.5


def ordinary(kind, n_rows, n_columns, random):
    """The table, and the (3, n_columns) directions of its signal."""
    mixing = random.normal(size=(3, n_columns))
    scores, noise = random.normal(size=(n_rows, 3)), random.normal(size=(n_rows, n_columns))
    if kind == "skewed":
        scores, noise = random.exponential(size=scores.shape), random.exponential(size=noise.shape)
    elif kind == "heavy cells":
        scores, noise = random.standard_t(3, scores.shape), random.standard_t(3, noise.shape)
    elif kind == "clusters":
        scores += 5 * random.normal(size=(4, 3))[random.choice(4, n_rows, p=[0.5, 0.25, 0.15, 0.1])]
    elif kind == "small cluster":
        scores[:, 0] += 12 * (random.random(n_rows) < 0.08)
    elif kind == "loose cluster":
        loose = random.random(n_rows) < 0.15
        scores[loose, 0] += 10
        noise[loose] *= 3
    elif kind == "many clusters":
        groups = random.choice(12, n_rows, p=random.dirichlet(np.full(12, 2)))
        scores, noise = scores / 10, noise + 5 * random.normal(size=(12, n_columns))[groups]
    values = scores @ mixing + NOISE * noise
    if kind == "lognormal":
        values = np.exp(values / values.std(axis=0))
    elif kind == "heavy rows":
        values /= np.sqrt(random.chisquare(3, (n_rows, 1)) / 3)
    return values, mixing


def plant(values, mixing, n_planted, along, together, random):
    """Move the first rows by 8 deviations along the signal, or off it by 3 lengths of the noise."""
    steps = random.normal(size=(1 if together else n_planted, 3 if along else values.shape[1]))
    if not along:
        steps -= steps @ np.linalg.pinv(mixing) @ mixing
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    values[:n_planted] += 8 * steps @ mixing if along else 3 * NOISE * len(mixing.T) ** 0.5 * steps
    return values
