from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import truncnorm
from sklearn.datasets import load_iris, load_wine

from engine.analysis.new_rows import project
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data import imputation as gaps
from engine.data.censoring import truncated_normal
from engine.data.recipe import Missing, Recipe, Scale
from engine.data.transpose import transpose
from engine.methods.decomposition import pca
from engine.methods.pipeline import reduce
from engine.readers import read
from engine.readers.text import read_string
from tests.engine.tables import by_svd, correlated, fit

CASES = Path(__file__).parents[2] / "cases" / "verdicts"


def case(name):
    return read(CASES / f"{name}.csv")


def pasted(text):
    return read_string("Pasted", text, SILENT, {})


def cells_of(dataset):
    return reduce(dataset, Recipe(dataset.roles)).measurements(np.arange(dataset.n_rows))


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
    possible = np.clip(truth, np.nanmin(values, 0), np.nanmax(values, 0))
    guesses = filled(values, steps={"max_gaps": 100}), np.nanmean(values, 0)
    ours, means = ((guess - possible) / deviation for guess in guesses)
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


def test_known_cells_stand_and_the_scores_are_those_of_the_filled_rows():
    values = correlated(40, 5)
    values[[3, 3, 17], [0, 2, 4]] = np.nan
    result, whole = fit(values, excluded=np.array([0])), filled(values, excluded=np.array([0]))
    assert_array_equal(np.where(np.isnan(values[1:]), np.nan, whole), values[1:])
    assert_allclose(result.inverse(result.scores), whole, atol=1e-10)
    assert_array_equal(result.filled_rows, [3, 17])
    assert result.notes[-1].startswith("Filled 3 gaps in 2 rows (1.5 % of the cells) by EM")


def textbook_em(values):
    """The normal model's maximum-likelihood covariance, row by row."""
    mean, covariance = np.nanmean(values, 0), np.diag(np.nanvar(values, 0))
    for _ in range(30):
        whole, lacking = values.copy(), np.zeros_like(covariance)
        for row in whole:
            gap = np.isnan(row)
            across = covariance[np.ix_(~gap, gap)]
            slopes = np.linalg.solve(covariance[np.ix_(~gap, ~gap)], across).T
            row[gap] = mean[gap] + slopes @ (row[~gap] - mean[~gap])
            lacking[np.ix_(gap, gap)] += covariance[np.ix_(gap, gap)] - slopes @ across
        mean, covariance = whole.mean(0), np.cov(whole.T, ddof=0) + lacking / len(whole)
    return covariance


def test_the_variances_are_those_of_textbook_em():
    values = punctured(correlated(300, 6, noise=0.7) * [1, 2, 3, 1, 2, 3], 0.3)
    expected = np.linalg.eigvalsh(textbook_em(values))[::-1]
    assert_allclose(fit(values, scale=Scale.NONE).variances[:3], expected[:3], rtol=0.02)


@pytest.mark.parametrize("shape", [(600, 15), (100, 300), (700, 320)])
def test_half_of_the_cells_give_the_shares_of_the_whole_table(shape):
    whole = correlated(*shape, rank=2, noise=1.5)
    result, expected = fit(punctured(whole, 0.5)), by_svd(whole)[0] / shape[1]
    assert_allclose(result.spectrum[:2], expected[:2], rtol=0.1)
    assert result.spectrum.sum() == pytest.approx(1)
    assert (np.diff(result.variances) <= 0).all()


def test_the_krylov_route_allows_for_the_fills_too(monkeypatch):
    values = punctured(correlated(900, 660, rank=22, noise=1), 0.1)
    full = fit(values)
    monkeypatch.setattr(pca, "SMALL_SIDE", 10)
    leading = fit(values)
    assert not leading.complete
    assert_allclose(leading.spectrum[:3], full.spectrum[:3], rtol=1e-3)


def test_fills_stay_in_the_known_range():
    dataset = case("positive_gaps")
    whole, known = cells_of(dataset), dataset.values
    assert (whole >= np.nanmin(known, 0)).all() and (whole <= np.nanmax(known, 0)).all()


@pytest.mark.parametrize("form", ["text", "pasted", "workbook", "transposed", "new rows"])
def test_censored_cells_lie_between_zero_and_their_limit(form, tmp_path):
    path = CASES / "below_detection_limit.csv"
    rows = [line.split(",") for line in path.read_text().splitlines()]
    limits = np.array([[float(c[1:]) if c[0] == "<" else np.nan for c in r] for r in rows[1:]])
    dataset = read(path)
    if form == "pasted":
        dataset = pasted("\n".join(";".join(row).replace(".", ",") for row in rows))
    elif form == "workbook":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([float(cell) if cell[0].isdigit() else cell for cell in row])
        book.save(tmp_path / "book.xlsx")
        dataset = read(tmp_path / "book.xlsx")
    elif form == "transposed":
        dataset = transpose(dataset, dataset.roles)
        dataset = transpose(dataset, dataset.roles)
    whole = cells_of(dataset)
    if form == "new rows":
        result = reduce(dataset, Recipe(dataset.roles))
        whole = result.inverse(project(result, dataset, 3).scores)
    censored = ~np.isnan(limits)
    assert censored.sum() == 640
    assert (whole[censored] > -1e-9).all() and (whole[censored] < limits[censored] + 1e-9).all()


@pytest.mark.parametrize(
    ("cell", "low", "high"),
    [
        ("<LOD", 0, 10),
        ("BDL", 0, 10),
        ("< 2.5 mg/L", 0, 2.5),
        ("≤1e-3", 0, 1e-3),
        ("<LOQ (4)", 0, 4),
        ("<-1", -1, -1),
        (">100", 100, 100),
        (">30", 30, 39),
        ("n.d.", 10, 39),
        ("#DIV/0!", 10, 39),
    ],
)
def test_what_each_spelling_allows(cell, low, high):
    rows = [f"{10 + n}.0\t{(n * 7) % 11}.5\t{n + n % 3}.5" for n in range(30)]
    dataset = pasted("\n".join(["a\tb\tc", *rows[:9], f"{cell}\t3.5\t15.5", *rows[9:]]))
    assert low <= cells_of(dataset)[9, 0] <= high


def test_censoring_a_third_keeps_the_low_rows_and_the_shares():
    random = np.random.default_rng(0)
    whole = (random.normal(size=(400, 1)) + random.normal(20, 0.5, (400, 4))).round(3)
    limits = np.quantile(whole, 0.33, axis=0).round(3)
    cells = np.where(whole < limits, [f"<{limit}" for limit in limits], whole.astype(str))
    assert (whole < limits).all(axis=1).sum() > 20
    dataset = pasted("\n".join(map("\t".join, ["abcd", *cells])))
    result = reduce(dataset, Recipe(dataset.roles))
    assert len(result.rows) == 400
    assert result.variances[0] == pytest.approx(by_svd(whole)[0][0], rel=0.04)


def test_truncated_moments_match_scipy():
    low, high = np.array([[-1.0, 0, 9, -30], [2, 0.5, 12, -29]])
    mean, variance = truncated_normal(np.full(4, 0.3), np.full(4, 4.0), low, high)
    law = truncnorm((low - 0.3) / 2, (high - 0.3) / 2, 0.3, 2)
    assert_allclose([mean, variance], [law.mean(), law.var()], rtol=1e-5)


@pytest.mark.parametrize("handling", list(Missing))
def test_columns_that_are_mostly_gaps_start_out(handling):
    values = correlated(100, 6)
    values[:50, 2] = values[:51, 3] = values[:94, 4] = values[:70, 5] = np.nan
    result = fit(values, steps={"gaps": handling})
    assert result.columns == ("c0", "c1", "c2")
    assert result.notes[0].startswith("Left out 3 columns with over 50 % gaps: c3 (51")
    recipe = replace(result.recipe, steps={"max_gaps": 70})
    assert len(reduce(result.dataset, recipe, reuse=result).columns) == 5


def test_a_table_that_is_gappy_throughout_keeps_its_columns():
    dataset = case("gaps_60")
    shares = [reduce(dataset, Recipe(dataset.roles, seed=seed)).spectrum for seed in range(3)]
    assert len(shares[0]) == 12 and shares[0][0] == pytest.approx(0.3, abs=0.05)
    assert_array_equal(shares[0], shares[1])
    assert_array_equal(shares[0], shares[2])
    with pytest.raises(InputError, match="Every column has over 20 % gaps"):
        reduce(dataset, Recipe(dataset.roles, steps={"max_gaps": 20}))


@pytest.mark.parametrize("shape", [(60, 6), (12, 42)])
def test_estimates_do_not_depend_on_order_units_or_offsets(shape):
    values = punctured(correlated(*shape), 0.15)
    rows, columns = (np.random.default_rng(1).permutation(size) for size in shape)
    units = np.resize([1e-200, 1, 1e200], shape[1])
    moved = filled((values[rows][:, columns] + 1e6) * units) / units - 1e6
    assert_allclose(moved, filled(values)[rows][:, columns], atol=1e-6)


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
        assert result.explained_variance_ratio.sum() == pytest.approx(1)


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_gap_in_an_outlying_row_of_exact_data_follows_the_other_cells(noise):
    along = np.r_[12, np.linspace(0, 10, 58), 13]
    values = np.column_stack([along, 2 * along + 1, 3 * along + 2, 10 - along])
    values += noise * np.random.default_rng(0).normal(size=values.shape)
    values[0, 3] = np.nan
    assert fit(values).measurements(np.array([0]))[0, 3] == pytest.approx(-2, abs=0.02)
