"""Every route against a plain loop of NumPy refits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

from engine.analysis.stability import Perturbation, Prober, perturbation
from engine.analysis.stability.prober import random_for
from engine.analysis.stability.resampling import QUICK, THOROUGH
from tests.engine.tables import by_svd, correlated, fit, with_deviations

RESAMPLING = Perturbation("resampling")
SCALES = pytest.mark.parametrize("scale", ["standard", "none"])
SHAPES = pytest.mark.parametrize("shape", [(80, 6), (20, 45)])


def spiked(n_rows, n_columns):
    random = np.random.default_rng(1)
    signal = random.normal(size=(n_rows, 3)) * [4, 2, 1] @ random.normal(size=(3, n_columns))
    return (signal + random.normal(size=signal.shape)) * random.uniform(1, 2, n_columns) + 50


def loop(result, copies):
    """Eigenvalues, axis angles, the first plane's angle and loadings, for three axes."""
    original, found = result.axes[:, :3], []
    for copy in copies:
        variances, axes, _ = by_svd(copy, result.recipe.scale == "standard")
        axes = axes[:, :3] * np.sign(np.sum(axes[:, :3] * original, axis=0))
        turns = 2 * np.arcsin(np.linalg.norm(axes - original, axis=0) / 2)
        plane = subspace_angles(axes[:, :2], original[:, :2]).max()
        loadings = axes * np.sqrt(variances[:3])
        found.append((variances[:3], np.degrees(turns), np.degrees(plane), loadings))
    return [np.array(each) for each in zip(*found, strict=True)]


def assert_same_refits(found, result, copies):
    variances, turns, plane, loadings = loop(result, copies)
    assert_allclose(found.eigenvalues, variances, rtol=1e-8)
    assert_allclose(found.axis_angles_deg, turns, rtol=1e-6)
    assert_allclose(found.subspace_angles_deg(2), plane, rtol=1e-6)
    bounds = np.quantile(loadings[:, :, 1], [0.025, 0.975], axis=0, method="weibull")
    assert_allclose(found.loading_intervals(1), bounds, atol=1e-5 * variances[0, 1] ** 0.5)


def assert_same_law(found, result, copies, rtol=0.25):
    variances, turns, plane, loadings = loop(result, copies)
    fitted = result.variances[:3]
    for ours, theirs in (
        (found.axis_angles_deg, turns),
        (found.subspace_angles_deg(2), plane),
        (found.eigenvalues - fitted, variances - fitted),
    ):
        assert_allclose(np.abs(ours).mean(axis=0), np.abs(theirs).mean(axis=0), rtol=rtol)
    width = np.diff(np.quantile(loadings[:, :, 1], [0.025, 0.975], axis=0), axis=0).mean()
    assert np.diff(found.loading_intervals(1), axis=0).mean() == pytest.approx(width, rel=rtol)


def resamples(values, number):
    for index in range(number):
        yield values[random_for(0, index).integers(len(values), size=len(values))]


def noisy(values, size, number):
    random = np.random.default_rng(5)
    for _ in range(number):
        yield values + size * values.std(axis=0, ddof=1) * random.normal(size=values.shape)


def rounded(values, step, number):
    for index in range(number):
        yield np.rint(values / step + random_for(0, index).random(values.shape[1])) * step


@SCALES
@SHAPES
def test_resampling_is_the_plain_bootstrap(shape, scale):
    values = spiked(*shape)
    result = fit(values, scale=scale, flipped=frozenset({1}))
    assert_same_refits(Prober(result, 3).probe(RESAMPLING, 30), result, resamples(values, 30))


@pytest.mark.parametrize("budget", [THOROUGH, replace(THOROUGH, exact_seconds_if_narrow=0)])
def test_units_are_drawn_whole_and_follow_the_files_rows(budget):
    values, units = spiked(90, 6), np.repeat(np.arange(9) * 7, np.arange(6, 15))
    result = fit(values, excluded=np.arange(8))
    found = Prober(result, 3, units=units, budget=budget).probe(RESAMPLING, 30)
    members = [values[8:][units[8:] == unit] for unit in np.unique(units[8:])]
    if budget is not THOROUGH:
        members = [members[unit] for unit in np.argsort(np.random.default_rng(0).permutation(8))]
    draws = (random_for(0, index).integers(8, size=8) for index in range(30))
    assert_same_refits(found, result, (np.vstack([members[at] for at in draw]) for draw in draws))


@SCALES
@SHAPES
def test_rounding_is_plain_rounding_on_shifted_grids(shape, scale):
    values = spiked(*shape)
    result = fit(values, scale=scale)
    found = Prober(result, 3).probe(Perturbation("rounding", decimals=1), 30)
    assert_same_refits(found, result, rounded(values, 0.1, 30))


@SCALES
@SHAPES
@pytest.mark.parametrize("size", [1e-8, 0.7])
def test_noise_has_the_law_of_noise_added_to_each_cell(shape, scale, size):
    values = spiked(*shape)
    result = fit(values, scale=scale)
    found = Prober(result, 3).probe(Perturbation("noise", size), 600)
    assert_same_law(found, result, noisy(values, size, 600), rtol=0.15)


@SCALES
@pytest.mark.parametrize("shape", [(600, 60), (60, 200)])
@pytest.mark.parametrize("size", [1e-6, 0.5])
def test_truncated_noise_is_close_and_says_so(shape, scale, size, monkeypatch):
    monkeypatch.setattr(perturbation, "FACTOR_CELLS", 1)
    values = spiked(*shape)
    result = fit(values, scale=scale)
    found = Prober(result, 3).probe(Perturbation("noise", size))
    assert found.notes[0].startswith("Approximate")
    assert_same_law(found, result, noisy(values, size, 150))


def test_rounding_of_large_data_is_close_and_says_so(monkeypatch):
    monkeypatch.setattr(perturbation, "EXACT_SECONDS", 0)
    # Shifting a column's grid varies its errors little, so it takes many columns to average out.
    values = spiked(500, 60)
    result = fit(values)
    found = Prober(result, 3).probe(Perturbation("rounding", decimals=0))
    assert "modelled as noise" in found.notes[0]
    assert_same_law(found, result, rounded(values, 1, 200))


@pytest.mark.parametrize(
    ("scale", "changes", "said"),
    [
        ("standard", {}, "bundles"),
        ("standard", {"cells_read": 20_000}, "of the 2,000 rows"),
        ("none", {"max_columns": 10, "max_scores": 5}, "first 24 components"),
    ],
)
def test_approximate_bootstraps_are_close_and_say_so(scale, changes, said):
    values = spiked(2000, 40)
    result = fit(values, scale=scale)
    budget = replace(QUICK, exact_seconds=0, exact_seconds_if_narrow=0, **changes)
    found = Prober(result, 3, budget=budget).probe(RESAMPLING)
    assert said in found.notes[0]
    assert_same_law(found, result, resamples(values, 200))


def test_a_sample_of_rows_keeps_the_outlier_that_makes_an_axis():
    values = correlated(20_000, 6)
    values[123, 0] = 2000
    budget = replace(QUICK, cells_read=3000)
    found = Prober(fit(values, scale="none"), 3, budget=budget).probe(RESAMPLING)
    assert len(found.groups[0]) > 1


def test_small_axes_of_ill_conditioned_data_keep_their_angles():
    values = with_deviations(200, 5, [1, 1e-3, 1e-7, 3e-8, 1e-8])
    result = fit(values, scale="none")
    assert_same_refits(Prober(result, 3).probe(RESAMPLING, 30), result, resamples(values, 30))
    found = Prober(result, 3).probe(Perturbation("noise", 1e-8), 400)
    assert_same_law(found, result, noisy(values, 1e-8, 400))


@SCALES
@pytest.mark.parametrize("shape", [(150, 6), (30, 150)])
def test_the_gaps_predict_the_sweep(shape, scale):
    sweep = Prober(fit(spiked(*shape), scale=scale), 3).sweep(2)
    small = sweep.sizes < 1e-3
    assert_allclose(sweep.axis_angles_deg[small], sweep.predicted_axis_deg[small], rtol=0.4)
    assert_allclose(sweep.subspace_angles_deg[small], sweep.predicted_subspace_deg[small], rtol=0.4)
    # The same draws at every size: the angles are in proportion, down to the smallest.
    slopes = sweep.subspace_angles_deg[small] / sweep.sizes[small]
    assert_allclose(slopes, slopes[0], rtol=1e-3)
