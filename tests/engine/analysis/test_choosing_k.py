import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

from engine.analysis import cross_validation as held_out_cells
from engine.analysis import parallel_analysis as null_spectrum
from engine.analysis.choosing_k import k_note, suggest_by, suggest_k
from engine.core.progress import SILENT, Progress
from engine.data.recipe import Scale
from engine.methods.decomposition import pca
from tests.engine.tables import correlated, fit


def answers(result):
    return {each.rule: each.k for each in suggest_k(result)}


@pytest.mark.parametrize("method", ["pca", "varimax", "ica"])
def test_wine_has_three_components_whatever_the_method(method):
    assert set(answers(fit(load_wine().data, method=method, k=2)).values()) == {3}


def test_rules_that_do_not_apply_to_unscaled_wine_say_why():
    found = {each.rule: each for each in suggest_k(fit(load_wine().data, scale=Scale.NONE))}
    assert [each.k for each in found.values()] == [1, None, 1, None]
    assert "standardised" in found["kaiser"].meaning
    assert "c12" in found["cross_validation"].meaning


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("shape", [(400, 40), (40, 600)])
@pytest.mark.parametrize(("rank", "noise"), [(1, 0.3), (3, 0), (5, 0.5)])
def test_planted_ranks(shape, rank, noise, scale):
    found = answers(fit(correlated(*shape, rank, noise), scale=scale))
    assert [found[rule] for rule in ("elbow", "parallel", "cross_validation")] == [rank] * 3


def test_a_partial_spectrum_and_samples(monkeypatch):
    monkeypatch.setattr(pca, "SMALL_SIDE", 100)
    monkeypatch.setattr(held_out_cells, "MAX_SIDE", 200)
    result = fit(correlated(1100, 1000, rank=6))
    assert not result.complete
    found = suggest_k(result)
    assert [each.k for each in found] == [6] * 4
    assert "smaller" in found[2].meaning
    assert "200 columns" in found[3].meaning
    assert suggest_by("parallel", fit(correlated(1100, 1000, rank=25))).needs_more


@pytest.mark.parametrize("shape", [(60, 8), (15, 60)])
@pytest.mark.parametrize("scale", Scale)
def test_unrelated_columns_of_any_sizes_seldom_give_a_component(shape, scale):
    tables = np.random.default_rng(5).normal(size=(40, *shape)) * np.logspace(0, 1, shape[1])
    assert sum(suggest_by("parallel", fit(each, scale=scale)).k > 0 for each in tables) <= 5


@pytest.mark.parametrize("shape", [(300, 80), (80, 600)])
@pytest.mark.parametrize("decay", [0, 1])
def test_shrunken_null_tables_stand_for_full_ones(shape, decay, monkeypatch):
    variances, random = np.arange(1.0, shape[1] + 1) ** -decay, np.random.default_rng(0)
    tables = random.normal(size=(40, *shape))
    tables = (tables - tables.mean(axis=1, keepdims=True)) / tables.std(axis=1, keepdims=True)
    spectra = np.linalg.svd(tables * np.sqrt(variances), compute_uv=False) ** 2 / shape[0]
    expected = np.quantile(spectra, 0.95, axis=0)[:10]
    monkeypatch.setattr(null_spectrum, "MARGIN", 0)  # to compare percentile with percentile
    full = null_spectrum.null_spectrum(shape[0], variances, random, SILENT)
    assert_allclose(full.limits[:10], expected, rtol=0.04)
    monkeypatch.setattr(null_spectrum, "MAX_SIDE", 40)
    shrunk = null_spectrum.null_spectrum(shape[0], variances, random, SILENT)
    assert shrunk.shrunk
    assert (shrunk.limits[:10] > 0.97 * expected).all()
    assert (shrunk.limits[:10] < 1.2 * expected).all()


def test_chance_seldom_passes_the_limit_whatever_the_seed():
    tables = np.random.default_rng(0).normal(size=(4000, 6, 50))
    largest = np.linalg.eigvalsh([np.corrcoef(each) for each in tables])[:, -1]
    for seed in range(10):
        null = null_spectrum.null_spectrum(50, np.ones(6), np.random.default_rng(seed), SILENT)
        assert 0.01 < np.mean(largest > null.limits[0]) < 0.055


def test_the_closed_form_equals_hiding_each_cell():
    rows, axes = correlated(5, 7), np.linalg.qr(correlated(7, 3, seed=1)).Q
    expected = np.zeros(4)
    for k, column in np.ndindex(4, 7):
        known = np.arange(7) != column
        scores = rows[:, known] @ np.linalg.pinv(axes[known, :k]).T
        expected[k] += np.sum((rows[:, column] - scores @ axes[column, :k]) ** 2)
    assert_allclose(held_out_cells._errors(rows, axes), expected)


@pytest.mark.parametrize(
    "values",
    [correlated(2, 3), correlated(30, 1), correlated(3, 50), correlated(10, 3), np.eye(12)],
)
def test_tiny_tables_stream_an_answer_or_a_reason(values):
    previews = []
    found = suggest_k(fit(values), Progress(lambda _, __, preview: previews.append(preview)))
    assert [each for each in previews if each] == [found[:length] for length in (1, 2, 3, 4)]
    assert all(each.meaning and 0 <= (each.k or 0) < len(values) for each in found)


def test_the_note_on_too_many_components():
    result = fit(correlated(10, 40))
    assert k_note(result, 3) is None
    assert "number of rows (10)" in k_note(result, 8)
