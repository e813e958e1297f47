"""What every method in the table must do."""

from dataclasses import replace

import numpy as np
import pytest

from engine.errors import Cancelled, InputError
from engine.methods.table import METHODS
from engine.pipeline import reduce
from engine.progress import Progress
from engine.recipe import Recipe
from tests.engine.tables import fit, table

each_method = pytest.mark.parametrize("method", METHODS)
EACH_OPTION = [(name, option) for name, method in METHODS.items() for option in method.options]


def skewed(n_rows=400, n_columns=6):
    random = np.random.default_rng(0)
    return random.exponential(size=(n_rows, n_columns)) @ random.random((n_columns, n_columns))


@each_method
def test_the_same_seed_gives_the_same_result_and_the_input_is_untouched(method):
    values = skewed()
    first, second = (fit(values, method=method, k=3, seed=7) for _ in range(2))
    assert np.array_equal(first.scores, second.scores)
    assert np.array_equal(values, skewed())
    assert not first.scores.flags.writeable


@each_method
@pytest.mark.parametrize(
    "values",
    [skewed(), skewed(8, 40), skewed(2, 3), skewed(50, 1), np.tile(skewed(50, 2), 3)],
    ids=["tall", "wide", "two rows", "one column", "rank two"],
)
def test_results_are_finite(method, values):
    result = fit(values, method=method, k=4)
    assert result.scores.shape[0] == len(values)
    assert result.k_for(result.recipe) <= result.n_components
    for array in (result.scores, result.loadings, result.variance_ratio, result.spectrum):
        assert np.isfinite(array).all()


@each_method
def test_units_and_offsets_do_not_matter_when_standardised(method):
    plain = fit(skewed(), method=method, k=3)
    changed = fit((skewed() + 1e6) * np.logspace(-6, 6, 6), method=method, k=3)
    np.testing.assert_allclose(changed.scores, plain.scores, atol=1e-3)


@each_method
def test_progress_rises_to_one_and_every_report_can_cancel(method):
    dataset, fractions = table(skewed()), []
    recipe = Recipe(dataset.roles, method=method, k=3)
    reduce(dataset, recipe, Progress(lambda fraction, *_: fractions.append(fraction)))
    assert (np.diff(fractions) > -1e-12).all()
    assert fractions[-1] == 1
    for allowed in range(len(fractions)):
        reports = iter(range(allowed))

        def cancel(*_, reports=reports):
            if next(reports, None) is None:
                raise Cancelled

        with pytest.raises(Cancelled):
            reduce(dataset, recipe, Progress(cancel))


@pytest.mark.parametrize(("method", "option"), EACH_OPTION)
def test_every_option_changes_the_result_and_is_checked(method, option):
    default = fit(skewed(), method=method, k=4)
    for value in set(option.choices or [option.least]) - {option.default}:
        recipe = replace(default.recipe, options={option.name: value})
        assert not default.serves(recipe)
        changed = reduce(default.dataset, recipe, reuse=default)
        assert np.abs(changed.scores - default.scores).max() > 1e-2
    assert default.serves(replace(default.recipe, options={option.name: option.default}))
    with pytest.raises(InputError, match=option.title):
        fit(skewed(), method=method, options={option.name: "nonsense"})
