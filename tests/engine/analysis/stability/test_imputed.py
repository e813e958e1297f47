import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.analysis.choosing_k import suggest_by
from engine.analysis.stability import Perturbation, Prober, quick_verdict
from tests.engine.tables import correlated, fit


def with_gaps(values, share, seed=0):
    return np.where(np.random.default_rng(seed + 99).random(values.shape) < share, np.nan, values)


def resampled(result, replicates=100):
    return Prober(result, 2).probe(Perturbation("resampling"), replicates)


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_intervals_cover_a_strong_and_a_weak_component(share):
    loadings = np.column_stack([np.full(12, 0.6), np.resize([0.3, -0.3], 12)])
    truth = np.linalg.eigvalsh(loadings @ loadings.T + 0.55 * np.eye(12))[::-1][:2]
    covered = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        values = random.normal(size=(200, 2)) @ loadings.T
        values += np.sqrt(0.55) * random.normal(size=values.shape)
        low, high = resampled(fit(with_gaps(values, share, seed))).eigenvalue_intervals
        covered.append((low <= truth) & (truth <= high))
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_the_spread_is_near_that_of_imputing_each_resample_anew():
    values = with_gaps(correlated(300, 8, rank=2, noise=1), 0.4)
    draws = np.random.default_rng(0).integers(300, size=(40, 300))
    anew = np.std([fit(values[rows]).variances[:2] for rows in draws], axis=0)
    ratio = resampled(fit(values), 300).eigenvalues.std(axis=0) / anew
    assert (ratio > 0.85).all() and (ratio < 1.6).all()


@pytest.mark.parametrize("shape", [(150, 10), (30, 80)])
def test_filling_makes_no_component_and_no_stable_axis(shape):
    noises = (np.random.default_rng(seed).normal(size=shape) for seed in range(10))
    results = [fit(with_gaps(noise, 0.5, seed)) for seed, noise in enumerate(noises)]
    assert sum(bool(suggest_by("parallel", each).k) for each in results) <= 1
    assert sum(quick_verdict(each).groups[0] == (0,) for each in results) <= 1


def test_a_planted_axis_is_still_found():
    result = fit(with_gaps(correlated(200, 12, rank=1, noise=1), 0.5))
    assert suggest_by("parallel", result).k == 1
    assert quick_verdict(result).groups[0] == (0,)


def test_fine_rounding_does_not_turn_the_axes():
    result = fit(with_gaps(correlated(100, 6), 0.3))
    found = Prober(result, 2).probe(Perturbation("rounding", decimals=6), 5)
    assert_allclose(found.axis_angles_deg, 0, atol=0.01)
