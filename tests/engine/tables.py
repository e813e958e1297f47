"""Data sets and reference answers for the engine's tests."""

import numpy as np

import resources
from engine.data.dataset import Column, Dataset
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce

BUNDLED = resources.ROOT / "samples"


def table(values):
    """A data set whose columns c0, c1, ... are all measurements."""
    values = np.asarray(values).view()
    values.flags.writeable = False
    columns = tuple(Column(f"c{slot}", slot=slot) for slot in range(values.shape[1]))
    return Dataset("table", values, columns)


def fit(values, **settings):
    dataset = table(values)
    return reduce(dataset, Recipe(dataset.roles, **settings))


def correlated(n_rows, n_columns, rank=3, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(n_rows, rank)) @ random.normal(size=(rank, n_columns))
    return signal + noise * random.normal(size=signal.shape)


def series(kind, n_rows, n_columns, seed=0):
    """Unrelated columns: AR(1) with the lag-1 correlation `kind`, or "smoothed", or a "walk"."""
    from scipy.signal import lfilter

    noise = np.random.default_rng([seed, n_rows]).normal(size=(n_rows + 500, n_columns))
    if kind == "walk":
        return noise[:n_rows].cumsum(axis=0)
    if kind == "smoothed":
        return lfilter(np.ones(20) / np.sqrt(20), 1, noise, axis=0)[500:]
    return lfilter([np.sqrt(1 - kind**2)], [1, -kind], noise, axis=0)[500:]


def with_deviations(n_rows, n_columns, deviations, seed=0):
    """Centred data whose components have exactly these deviations."""
    random = np.random.default_rng(seed)
    left = random.normal(size=(n_rows, len(deviations)))
    left = np.linalg.qr(left - left.mean(axis=0)).Q
    right = np.linalg.qr(random.normal(size=(n_columns, len(deviations)))).Q
    return (left * deviations * np.sqrt(n_rows - 1)) @ right.T


def by_svd(values, standardise=True):
    """Variances, signed axes and scores, the textbook way."""
    centred = np.asarray(values, np.float64) - np.mean(values, axis=0, dtype=np.float64)
    if standardise:
        centred /= centred.std(axis=0, ddof=1)
    _, singular, rows = np.linalg.svd(centred, full_matrices=False)
    axes = rows.T * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
    return singular**2 / (len(centred) - 1), axes, centred @ axes
