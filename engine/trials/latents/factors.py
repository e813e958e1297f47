"""Factor analysis: latents that are independent from bin to bin, and each unit's own noise."""

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.linalg.covariance import Covariance
from engine.methods.decomposition.factor_likelihood import likeliest_factors, posterior
from engine.trials.latents.accelerated_em import EmRun, Limits, Model

LEAST_NOISE = 0.01  # of a unit's variance, so that no unit is taken to be free of noise
LOG_TWO_PI = float(np.log(2 * np.pi))


def fit_factors(values: Floats, k: int, limits: Limits, progress: Progress) -> EmRun:
    """Fit k latents to `values` (n_rows, n_units)."""
    offsets, deviations = values.mean(axis=0), values.std(axis=0)
    standard = (values - offsets) / deviations
    correlation = Covariance(standard.T @ standard / len(values))
    slope = np.sqrt(limits.tolerance) / 10  # what is left to gain goes with the slope's square
    found = likeliest_factors(correlation, k, LEAST_NOISE, limits.iterations, slope, progress)
    log_noise = np.log(found.uniquenesses * deviations**2)
    model = Model(found.loadings * deviations[:, None], offsets, log_noise, np.empty(0))
    return EmRun(model, found.iterations, found.converged)


def factor_scores(model: Model, values: Floats) -> Floats:
    """(n_rows, k) the latents' posterior means."""
    return (values - model.offsets) @ posterior(model.loadings, np.exp(model.log_noise))[0]


def factor_log_likelihoods(model: Model, values: Floats) -> Floats:
    """(n_rows,)"""
    weights, log_determinant = posterior(model.loadings, np.exp(model.log_noise))
    centred = values - model.offsets
    misfit = (centred * (centred - centred @ weights @ model.loadings.T)) @ np.exp(-model.log_noise)
    return np.asarray(-0.5 * (values.shape[1] * LOG_TWO_PI + log_determinant + misfit))
