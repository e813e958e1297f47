import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine

from engine.data import gaps
from engine.errors import InputError
from tests.engine.tables import by_svd, correlated, fit


def punctured(values, share, seed=0):
    missing = np.random.default_rng(seed + 100).random(values.shape) < share
    missing[missing.all(axis=1)] = False
    return np.where(missing, np.nan, values)


def filled(values, **settings):
    result = fit(values, **settings)
    return result.measurements(np.arange(len(result.rows)))


def error_against_means(truth, share, seed=0):
    values = punctured(truth, share, seed)
    missing, deviation = np.isnan(values), truth.std(axis=0)
    ours, means = ((guess - truth) / deviation for guess in (filled(values), np.nanmean(values, 0)))
    return np.linalg.norm(ours[missing]) / np.linalg.norm(means[missing])


@pytest.mark.parametrize(
    ("truth", "most"),
    [
        (correlated(200, 10), 0.3),
        (correlated(30, 400), 0.3),
        (correlated(200, 10, noise=0), 0.01),
        (load_iris().data, 0.7),
        (load_wine().data, 0.8),
    ],
)
def test_filling_beats_column_means(truth, most):
    assert error_against_means(truth, 0.1) < most


@pytest.mark.parametrize("shape", [(3000, 12), (12, 3000)])
def test_a_model_from_a_sample_fills_the_rest(monkeypatch, shape):
    monkeypatch.setattr(gaps, "SAMPLE_CELLS", 5000)
    assert error_against_means(correlated(*shape, rank=2, noise=0.1), 0.1) < 0.3


@pytest.mark.parametrize("shape", [(40, 8), (200, 20), (15, 60)])
def test_filling_finds_no_pattern_in_noise(shape):
    noises = [np.random.default_rng(seed).normal(size=shape) for seed in range(4)]
    assert (
        np.mean([error_against_means(noise, 0.3, seed) for seed, noise in enumerate(noises)]) < 1.03
    )


def test_the_fit_is_that_of_the_filled_table_and_known_cells_stand():
    values = correlated(40, 5)
    values[[3, 3, 17], [0, 2, 4]] = np.nan
    result, whole = fit(values, excluded=np.array([0])), filled(values, excluded=np.array([0]))
    assert_array_equal(np.where(np.isnan(values[1:]), np.nan, whole), values[1:])
    assert_allclose(result.scores, by_svd(whole)[2], atol=1e-10)
    assert_array_equal(result.filled_rows, [3, 17])
    assert result.notes[-1].startswith("Filled 3 gaps in 2 rows (1.5 % of the cells) by iterative")


@pytest.mark.parametrize("shape", [(60, 6), (12, 42)])
def test_estimates_do_not_depend_on_order_units_or_offsets(shape):
    values = punctured(correlated(*shape), 0.15)
    rows, columns = (np.random.default_rng(1).permutation(size) for size in shape)
    units = np.resize([1e-200, 1, 1e200], shape[1])
    moved = filled((values[rows][:, columns] + 1e6) * units) / units - 1e6
    assert_allclose(moved, filled(values)[rows][:, columns], atol=1e-6)


def test_the_seed_changes_the_estimates():
    values = punctured(correlated(30, 6), 0.2)
    assert_array_equal(filled(values, seed=1), filled(values, seed=1))
    assert not np.array_equal(filled(values, seed=1), filled(values, seed=2))


@pytest.mark.parametrize("seed", range(60))
def test_tiny_ragged_tables_give_an_answer_or_a_message(seed):
    random = np.random.default_rng(seed)
    values = punctured(random.integers(3, size=random.integers(2, 7, 2)), 0.35, seed)
    try:
        result = fit(values)
    except InputError as error:
        assert "constant" in str(error)
    else:
        assert np.isfinite(result.scores).all()
        assert result.variance_ratio.sum() == pytest.approx(1)


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_gap_in_an_outlying_row_of_exact_data_follows_the_other_cells(noise):
    along = np.r_[12, np.linspace(0, 10, 59)]
    values = np.column_stack([along, 2 * along + 1, 3 * along + 2, 10 - along])
    values += noise * np.random.default_rng(0).normal(size=values.shape)
    values[0, 3] = np.nan
    assert fit(values).measurements(np.array([0]))[0, 3] == pytest.approx(-2, abs=0.02)
