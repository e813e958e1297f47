import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.decomposition import FactorAnalysis

from engine.core.progress import SILENT
from engine.trials.latents import gpfa
from engine.trials.latents.accelerated_em import Limits, Model
from engine.trials.latents.factors import factor_log_likelihoods, fit_factors

N_UNITS = 6


@pytest.fixture
def model():
    random = np.random.default_rng(0)
    loadings, offsets = random.normal(size=(N_UNITS, 2)), random.normal(size=N_UNITS)
    return Model(loadings, offsets, np.log(random.uniform(0.3, 1, N_UNITS)), np.log([2.0, 6.0]))


def kernels(model, length):
    lags = np.subtract.outer(np.arange(length), np.arange(length))
    timescales = np.exp(model.log_timescales)
    return [0.999 * np.exp(-0.5 * (lags / each) ** 2) + 0.001 * (lags == 0) for each in timescales]


def dense_covariance(model, length):
    pairs = zip(kernels(model, length), model.loadings.T, strict=True)
    shared = sum(np.kron(kernel, np.outer(column, column)) for kernel, column in pairs)
    return shared + np.diag(np.tile(np.exp(model.log_noise), length))


def dense_latents(model, trial):
    solved = np.linalg.solve(dense_covariance(model, len(trial)), (trial - model.offsets).ravel())
    pairs = zip(kernels(model, len(trial)), model.loadings.T, strict=True)
    return np.column_stack([kernel @ solved.reshape(trial.shape) @ each for kernel, each in pairs])


def draw(model, lengths):
    random = np.random.default_rng(1)
    factors = [np.linalg.cholesky(dense_covariance(model, length)) for length in lengths]
    return [
        (each @ random.normal(size=len(each))).reshape(-1, N_UNITS) + model.offsets
        for each in factors
    ]


def test_likelihood_and_latents_match_a_dense_normal(model):
    lengths = np.array([7, 1, 15, 7, 12])
    trials = draw(model, lengths)
    expected = sum(
        multivariate_normal.logpdf(
            (trial - model.offsets).ravel(), cov=dense_covariance(model, len(trial))
        )
        for trial in trials
    )
    values = np.concatenate(trials)
    assert_allclose(gpfa.gpfa_log_likelihood(model, values, lengths), expected, rtol=1e-11)
    latents = np.concatenate([dense_latents(model, trial) for trial in trials])
    assert_allclose(gpfa.gpfa_scores(model, values, lengths), latents, atol=1e-9)


def test_a_long_trial_has_no_seams(model):
    (trial,) = draw(model, [330])
    blended = gpfa.gpfa_scores(model, trial, np.array([330]))
    assert_allclose(blended, dense_latents(model, trial), atol=1e-3)


def test_the_fit_learns_the_timescales_and_ends_at_a_maximum(model):
    lengths = np.random.default_rng(2).integers(15, 40, 120)
    values = np.concatenate(draw(model, lengths))
    em_run = gpfa.fit_gpfa(values, lengths, 2, Limits(500, 1e-9), SILENT)
    assert em_run.converged
    assert_allclose(np.sort(np.exp(em_run.model.log_timescales)), [2, 6], rtol=0.08)
    height = gpfa.gpfa_log_likelihood(em_run.model, values, lengths)
    assert height > gpfa.gpfa_log_likelihood(model, values, lengths)
    for name, fitted in em_run.model._asdict().items():
        for nudge in (0.995, 1.005):
            nudged = em_run.model._replace(**{name: fitted * nudge})
            assert gpfa.gpfa_log_likelihood(nudged, values, lengths) < height


def test_factor_analysis_reaches_scikit_learns_likelihood(model):
    values = np.concatenate(draw(model, [30] * 40))
    fitted = fit_factors(values, 2, Limits(500, 1e-10), SILENT).model
    peer = FactorAnalysis(2, tol=1e-8, max_iter=10_000, svd_method="lapack").fit(values)
    assert_allclose(factor_log_likelihoods(fitted, values).mean(), peer.score(values), atol=1e-6)


def test_cutting_keeps_every_bin():
    assert gpfa.cut(np.array([5, 41, 20]), 20).tolist() == [5, 13, 14, 14, 20]
