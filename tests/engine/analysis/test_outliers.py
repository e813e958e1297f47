import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from engine.analysis.new_rows import project
from engine.analysis.outliers import contributions, find_outliers
from engine.methods import pca
from engine.recipe import Scale
from tests.engine.tables import by_svd, correlated, fit, table


@pytest.mark.parametrize("method", ["pca", "varimax", "ica"])
@pytest.mark.parametrize("shape", [(90, 8), (20, 60)])
def test_distances_and_contributions(method, shape):
    values = correlated(*shape)
    result = fit(values, method=method, k=3, flipped=frozenset({1}))
    found, (variances, _, scores) = find_outliers(result, 3), by_svd(values)
    assert_allclose(found.t2, np.sum(scores[:, :3] ** 2 / variances[:3], axis=1))
    assert_allclose(found.q, np.sum(scores[:, 3:] ** 2, axis=1))
    t2, q = contributions(result, 3, values[:5])
    assert_allclose([t2.sum(), q.sum()], [found.t2[:5].mean(), found.q[:5].mean()])


def test_a_faulty_cell_is_flagged_and_blamed():
    values = correlated(300, 12, noise=0.1)
    values[17, 4] += 3
    result = fit(values)
    assert find_outliers(result, 3).beyond[17]
    assert contributions(result, 3, values[[17]])[1].argmax() == 4


def test_with_many_rows_the_limits_are_the_textbook_ones():
    result = fit(correlated(20_000, 15), scale=Scale.NONE)
    found = find_outliers(result, 3)
    first, second, third = (np.sum(result.variances[3:] ** power) for power in (1, 2, 3))
    power = 1 - 2 * first * third / (3 * second**2)  # Jackson and Mudholkar
    reach = stats.norm.ppf(0.99) * np.sqrt(2 * second) * power / first
    expected = first * (reach + 1 + second * power * (power - 1) / first**2) ** (1 / power)
    assert found.q_limit == pytest.approx(expected, rel=0.005)
    assert found.t2_limit == pytest.approx(stats.chi2.ppf(0.99, 3), rel=0.001)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(400, 10), (25, 5), (50, 300)])
def test_about_one_normal_row_in_a_hundred_passes_each_limit(n_rows, n_columns):
    rates = []
    for seed in range(4000 // n_rows):
        values = correlated(n_rows + 200, n_columns, seed=seed)
        result = fit(values[:n_rows], scale=Scale.NONE)
        both = find_outliers(result, 3), project(result, table(values[n_rows:]), 3)
        rates.append([[np.mean(x.t2 > x.t2_limit), np.mean(x.q > x.q_limit)] for x in both])
    fitted, new = np.mean(rates, axis=0)
    assert_allclose(fitted, 0.01, atol=0.005)
    assert_allclose(new, 0.0125, atol=0.0075)


def test_a_partial_spectrum_gives_nearly_the_same_limits(monkeypatch):
    values = correlated(1100, 1000, rank=20)
    whole = fit(values, scale=Scale.NONE)
    monkeypatch.setattr(pca, "SMALL_SIDE", 100)
    partial = fit(values, scale=Scale.NONE)
    assert not partial.complete
    for measure in (find_outliers, lambda result, k: project(result, result.dataset, k)):
        found, expected = measure(partial, 20), measure(whole, 20)
        assert_allclose(found.q, expected.q, rtol=1e-6)
        assert found.q_limit == pytest.approx(expected.q_limit, rel=0.02)


@pytest.mark.parametrize("values", [correlated(6, 30), correlated(2, 2), correlated(40, 9, 2, 0)])
def test_nothing_left_over(values):
    found = find_outliers(fit(values), 99)
    assert found.q_limit is None
    assert not found.q.any()
    assert not contributions(fit(values), 99, values)[1].any()
    assert "nothing is left over" in found.notes[0]


def test_rows_that_are_all_equally_far_are_not_flagged():
    result = fit(correlated(6, 30))
    assert not find_outliers(result, 5).beyond.any()
