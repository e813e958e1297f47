import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from engine.analysis.new_rows import project
from engine.analysis.outliers import contributions, find_outliers
from engine.data.recipe import Scale
from engine.methods.decomposition import pca
from tests.engine.analysis.outlier_tables import KINDS, ordinary, plant
from tests.engine.tables import by_svd, correlated, fit, table


@pytest.mark.parametrize("method", ["pca", "varimax", "ica"])
@pytest.mark.parametrize("shape", [(90, 8), (20, 60)])
def test_distances_and_contributions(method, shape):
    random = np.random.default_rng(0)  # bounded scores, so that every row is an ordinary one
    values = random.uniform(-2, 2, (shape[0], 3)) @ random.normal(size=(3, shape[1]))
    values += 0.1 * random.normal(size=shape)
    result = fit(values, method=method, k=3, flipped=frozenset({1}))
    found, scores = find_outliers(result), by_svd(values)[2]
    assert found.k == 3
    for row in range(5):  # against truly leaving the row out
        others = np.delete(scores, row, axis=0)
        offset = scores[row] - others.mean(axis=0)
        others -= others.mean(axis=0)
        t2 = offset[:3] @ np.linalg.solve(np.cov(others[:, :3].T), offset[:3])
        residual = offset[3:] - offset[:3] @ np.linalg.lstsq(others[:, :3], others[:, 3:])[0]
        assert_allclose([found.t2[row], found.q[row]], [t2, residual @ residual])
    t2, q = contributions(result, found, np.arange(5))
    assert_allclose([t2.sum(), q.sum()], [found.t2[:5].mean(), found.q[:5].mean()])


def test_a_faulty_cell_is_flagged_and_blamed():
    values = correlated(300, 12, noise=0.1)
    values[17, 4] += 3
    result = fit(values)
    found = find_outliers(result)
    assert found.beyond[17]
    assert contributions(result, found, np.array([17]))[1].argmax() == 4


def test_with_many_normal_rows_the_limits_are_the_textbook_ones():
    result = fit(correlated(30_000, 15), scale=Scale.NONE)
    found = find_outliers(result)
    first, second, third = (np.sum(result.variances[3:] ** power) for power in (1, 2, 3))
    power = 1 - 2 * first * third / (3 * second**2)  # Jackson and Mudholkar
    reach = stats.norm.ppf(0.995) * np.sqrt(2 * second) * power / first
    expected = first * (reach + 1 + second * power * (power - 1) / first**2) ** (1 / power)
    assert found.q_limit == pytest.approx(expected, rel=0.02)
    assert stats.chi2.sf(found.t2_limit, 3) == pytest.approx(0.005, abs=0.001)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(400, 10), (120, 200)])
def test_few_ordinary_rows_are_flagged_whether_fitted_or_new(kind, n_rows, n_columns):
    random, rates = np.random.default_rng(0), []
    for _ in range(10):
        values, _ = ordinary(kind, n_rows + 200, n_columns, random)
        result = fit(values[:n_rows])
        fitted, new = find_outliers(result), project(result, table(values[n_rows:]), 2)
        assert (new.k, new.t2_limit, new.q_limit) == (fitted.k, fitted.t2_limit, fitted.q_limit)
        rates.append([fitted.beyond.mean(), new.beyond.mean()])
    low, high = (0.004, 0.02) if kind == "normal" else (0, 0.05)
    high = 0.08 if kind == "many clusters" and n_rows < n_columns else high  # some hold one row
    assert all(low <= rate <= high for rate in np.mean(rates, axis=0))


@pytest.mark.parametrize("along", [True, False])
@pytest.mark.parametrize(("n_planted", "together"), [(1, True), (5, True), (30, False)])
@pytest.mark.parametrize("n_columns", [20, 400])
def test_planted_outliers_are_caught(along, n_planted, together, n_columns):
    random = np.random.default_rng(0)
    values = plant(*ordinary("normal", 300, n_columns, random), n_planted, along, together, random)
    beyond = find_outliers(fit(values)).beyond
    assert beyond[:n_planted].all()
    assert beyond[n_planted:].mean() < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_a_fifth_of_the_rows_can_be_flagged_although_they_blur_the_spectrum(seed):
    values = correlated(500, 10, seed=seed)
    values[:100] += 3 * np.random.default_rng(seed + 9).normal(size=(100, 10))
    assert find_outliers(fit(values)).beyond[:100].mean() > 0.9


def test_bounded_data_give_none():
    assert not find_outliers(fit(np.random.default_rng(0).random((500, 2)))).beyond.any()


def test_the_model_ignores_the_k_on_display_and_the_order_of_rows():
    values, _ = ordinary("skewed", 200, 30, np.random.default_rng(0))
    one, other = find_outliers(fit(values, k=1)), find_outliers(fit(values[::-1], k=25))
    assert one.k == other.k == 3
    assert np.array_equal(one.beyond, other.beyond[::-1])
    assert one.t2_limit == pytest.approx(other.t2_limit)


def test_a_partial_spectrum_gives_the_same_limits(monkeypatch):
    values = correlated(1100, 1000, rank=20)
    expected = find_outliers(fit(values, scale=Scale.NONE))
    monkeypatch.setattr(pca, "SMALL_SIDE", 100)
    partial = fit(values, scale=Scale.NONE)
    assert not partial.complete
    found = find_outliers(partial)
    assert_allclose(found.q, expected.q, rtol=1e-5)
    assert found.q_limit == pytest.approx(expected.q_limit, rel=1e-5)


@pytest.mark.parametrize("values", [correlated(2, 2), correlated(40, 9, 1, 0)])
def test_nothing_left_over(values):
    result = fit(values)
    found = find_outliers(result)
    assert found.q_limit is None
    assert not found.q.any()
    assert not contributions(result, found, np.arange(2))[1].any()
    assert "nothing is left over" in found.notes[0]


@pytest.mark.parametrize(
    "values",
    [
        correlated(6, 30),
        np.tile(np.eye(4), (30, 1)),
        np.repeat([[0.0, 1], [1, 0], [1, 1]], [80, 10, 10], axis=0),
        np.indices((3, 3, 3)).reshape(3, -1).T.astype(float),
        np.repeat([[0.0], [-1], [1]], [80, 10, 10], axis=0),
    ],
)
def test_few_rows_and_repeated_rows_are_not_flagged(values):
    found = find_outliers(fit(values))
    assert np.isfinite(found.t2_limit)
    assert not found.beyond.any()
