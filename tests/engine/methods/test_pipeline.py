from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.data.dataset import Role
from engine.data.recipe import Missing, Recipe, Scale
from engine.methods import pipeline
from engine.methods.decomposition import pca
from engine.methods.pipeline import reduce
from tests.engine.tables import by_svd, correlated, fit, table, with_deviations


def again(result, **changes):
    return reduce(result.dataset, replace(result.recipe, **changes), reuse=result)


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("shape", [(50, 6), (6, 50)])
def test_transform_and_inverse_work_in_original_units(shape, scale):
    values = correlated(*shape) * np.arange(1, shape[1] + 1) + 1000
    result = fit(values, scale=scale, flipped=frozenset({1}))
    assert_allclose(result.transform(values, 3), result.scores[:, :3], atol=1e-9)
    assert_allclose(result.inverse(result.scores), values, rtol=1e-12)
    assert_array_equal(result.measurements(np.array([4, 0, 4])), values[[4, 0, 4]])
    assert result.measurements(np.array([], int)).shape == (0, shape[1])


def test_standardised_loadings_are_correlations_with_the_scores():
    values = correlated(50, 4)
    result = fit(values)
    assert_allclose(result.loadings, np.corrcoef(values.T, result.scores.T)[:4, 4:], atol=1e-12)


def test_arrays_are_read_only():
    result = fit(correlated(20, 4))
    names = [
        "rows",
        "scores",
        "axes",
        "loadings",
        "variances",
        "explained_variance_ratio",
        "filled_rows",
    ]
    assert not any(getattr(result, name).flags.writeable for name in names)


def test_k_follows_the_recipe():
    result = fit(with_deviations(30, 4, np.sqrt([60, 30, 9, 1])), scale=Scale.NONE)
    settings = [{}, {"k": 1}, {"k": 9}, {"variance_target": 0.95}, {"variance_target": 1}]
    recipes = [replace(result.recipe, **changes) for changes in settings]
    assert [result.k_for(recipe) for recipe in recipes] == [2, 1, 4, 3, 4]
    assert all(result.serves(recipe) for recipe in recipes)


@pytest.mark.parametrize(
    "changes",
    [
        {"scale": Scale.NONE},
        {"steps": {"gaps": Missing.DROP}},
        {"excluded": np.array([3])},
        {"roles": (Role.LABEL, *[Role.MEASUREMENT] * 4)},
        {"flipped": frozenset({0})},
    ],
)
def test_every_option_changes_the_result_even_on_reuse(changes):
    values = correlated(30, 5)
    values[0, 1] = np.nan
    result = fit(values)
    changed = again(result, **changes)
    assert not result.serves(changed.recipe)
    assert not np.allclose(changed.scores[:5, 0], result.scores[:5, 0])
    assert_allclose(changed.scores, reduce(result.dataset, changed.recipe).scores, atol=1e-12)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_flips_reuse_the_fit(shape):
    plain = fit(correlated(*shape))
    flipped = again(again(plain, flipped=frozenset({0, 1})), flipped=frozenset({1, 99}))
    assert flipped.components is plain.components
    for name in ("scores", "axes", "loadings"):
        assert_array_equal(getattr(flipped, name)[:, :3], getattr(plain, name)[:, :3] * [1, -1, 1])


def test_another_data_set_is_not_served_from_reuse():
    first, other = fit(correlated(30, 5)), table(correlated(30, 5, seed=1))
    assert_allclose(reduce(other, first.recipe, reuse=first).variances, by_svd(other.values)[0])


def test_scores_of_large_data_come_on_demand(monkeypatch):
    monkeypatch.setattr(pipeline, "CHEAP_SCORE_CELLS", 100)
    values = correlated(80, 30)
    result, expected = fit(values), by_svd(values)[2]
    assert result.scores.shape == (80, 10)
    assert result.serves(replace(result.recipe, k=25))
    assert not result.serves(replace(result.recipe, at_least=12))
    assert_allclose(result.scores_for(25), expected[:, :25], atol=1e-10)
    more = again(result, at_least=12)
    assert more.components is result.components
    assert_allclose(more.scores, expected[:, :12], atol=1e-10)


def test_components_of_large_data_come_on_demand(monkeypatch):
    monkeypatch.setattr(pca, "SMALL_SIDE", 0)
    values = with_deviations(900, 800, 0.97 ** np.arange(150))
    variances = 0.97 ** (2 * np.arange(150))
    result = fit(values, scale=Scale.NONE)
    assert (result.n_components, result.complete, result.k_for(result.recipe)) == (20, False, 20)
    assert result.k_for_variance(0.9) is None
    assert "first 20 of up to 800" in result.notes[-1]
    assert_allclose(result.explained_variance_ratio, variances[:20] / variances.sum())
    for changes, k in [({"k": 30}, 30), ({"variance_target": 0.9}, 38), ({"k": 200}, 150)]:
        assert not result.serves(replace(result.recipe, **changes))
        more = again(result, **changes)
        assert more.preprocessed is result.preprocessed
        assert more.serves(more.recipe)
        assert more.k_for(more.recipe) == k
        assert_allclose(more.variances[:k], variances[:k])


@pytest.mark.parametrize(
    "settings", [{"k": 0}, {"variance_target": 2}, {"method": "x"}, {"seed": -1}]
)
def test_impossible_recipes_are_refused(settings):
    with pytest.raises(InputError):
        fit(correlated(9, 3), **settings)


def test_progress_runs_forwards_and_any_call_can_cancel():
    values = correlated(20_000, 8)
    values[5, 5] = np.nan
    dataset, fractions = table(values), []
    reduce(dataset, Recipe(dataset.roles), Progress(lambda done, *_: fractions.append(done)))
    assert np.diff(fractions).min() > -1e-12
    assert fractions[-1] == 1
    for limit in (0, 0.3, 0.9):

        def cancel(fraction, *_, limit=limit):
            if fraction > limit:
                raise Cancelled

        with pytest.raises(Cancelled):
            reduce(dataset, Recipe(dataset.roles), Progress(cancel))
