"""Factor analysis: latents that are independent from bin to bin, and each unit's own noise."""

import numpy as np

from engine.arrays import Floats
from engine.neural.latents.climbing import Climb, Limits, Model, climb
from engine.progress import Progress

LEAST_NOISE = 0.01  # of a unit's variance, so that no unit is taken to be free of noise
LOG_TWO_PI = float(np.log(2 * np.pi))


def fit_factors(values: Floats, axes: Floats, limits: Limits, progress: Progress) -> Climb:
    """Fit `values` (n_rows, n_units), starting along `axes` (n_units, k)."""
    offsets = values.mean(axis=0)
    centred = values - offsets
    covariance = centred.T @ centred / len(values)
    variances = covariance.diagonal()

    def improve(model: Model) -> tuple[float, Model]:
        weights, uncertainty, log_determinant = _posterior(model)
        cross = covariance @ weights
        precision = np.exp(-model.log_noise)
        misfit = (variances - (cross * model.loadings).sum(axis=1)) @ precision
        loadings = np.linalg.solve(uncertainty + weights.T @ cross, cross.T).T
        noise = np.maximum(variances - (loadings * cross).sum(axis=1), LEAST_NOISE * variances)
        height = -0.5 * (LOG_TWO_PI + (log_determinant + misfit) / len(variances))
        return height, model._replace(loadings=loadings, log_noise=np.log(noise))

    loadings = axes * np.sqrt((axes * (covariance @ axes)).sum(axis=0) / 2)
    start = Model(loadings, offsets, np.log(variances / 2), np.empty(0))
    return climb(start, improve, limits, progress)


def factor_scores(model: Model, values: Floats) -> Floats:
    """(n_rows, k) the latents' posterior means."""
    return (values - model.offsets) @ _posterior(model)[0]


def factor_log_likelihoods(model: Model, values: Floats) -> Floats:
    """(n_rows,)"""
    weights, _, log_determinant = _posterior(model)
    centred = values - model.offsets
    misfit = (centred * (centred - centred @ weights @ model.loadings.T)) @ np.exp(-model.log_noise)
    return np.asarray(-0.5 * (values.shape[1] * LOG_TWO_PI + log_determinant + misfit))


def _posterior(model: Model) -> tuple[Floats, Floats, float]:
    """Weights (n_units, k) that give the latents, their covariance, and the data's log |cov|."""
    weighted = model.loadings * np.exp(-model.log_noise)[:, None]
    precision = np.eye(weighted.shape[1]) + model.loadings.T @ weighted
    uncertainty = np.linalg.inv(precision)
    log_determinant = np.linalg.slogdet(precision)[1] + model.log_noise.sum()
    return weighted @ uncertainty, uncertainty, float(log_determinant)
