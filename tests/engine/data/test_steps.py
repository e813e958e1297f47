"""A step that is added to the table is honoured everywhere, with no other edit."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.analysis.new_rows import project
from engine.analysis.outliers import find_outliers
from engine.analysis.reconstruction import rebuild_rows, rebuild_trial, start_trial
from engine.analysis.stability import Perturbation, Prober
from engine.api import functions
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import Column, Dataset
from engine.data.matrix import Matrix
from engine.data.preprocessing import STEPS, preprocess
from engine.data.recipe import Recipe
from engine.data.steps import Transform
from engine.methods.pipeline import reduce
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.readers import read
from tests.extra_steps import BOTH, ByNumpy, Log, counts, extra_steps  # noqa: F401

pytestmark = pytest.mark.usefixtures("extra_steps")
LOG = {"logs": "log"}


def table(values, order=None):
    order = range(values.shape[1]) if order is None else order
    columns = tuple(Column(f"g{own}", slot=slot) for slot, own in enumerate(order))
    return Dataset("counts", values[:, list(order)], columns)


def fit(values, steps=BOTH, **settings):
    dataset = table(values)
    return reduce(dataset, Recipe(dataset.roles, steps=steps, k=2, **settings))


@pytest.mark.parametrize("shape", [(60, 7), (30_000, 7), (12, 15_000)], ids=str)
def test_the_fit_new_rows_and_rebuilt_rows_agree_with_numpy(shape):
    values, new = np.split(counts(shape[0] + 5, shape[1]), [shape[0]])
    result, kept = fit(values, excluded=np.array([0])), values[1:]
    wanted = ByNumpy(kept)
    assert_allclose(result.variances[:2], wanted.variances)
    assert_allclose(result.scores[:, :2], wanted.scores(kept), atol=1e-8)
    assert_allclose(result.transform(new, 2), wanted.scores(new), atol=1e-8)
    shuffled = table(new, np.random.default_rng(0).permutation(shape[1]))
    assert_allclose(project(result, shuffled, 2).scores[:, :2], wanted.scores(new), atol=1e-8)
    assert_allclose(rebuild_rows(result, 2), wanted.rebuilt(kept), atol=1e-7)
    rebuilt = rebuild_trial(start_trial(result, 3), 2)
    assert_allclose(rebuilt.trial.original, values[3])
    assert_allclose(rebuilt.values, wanted.rebuilt(values[3:4])[0])


def test_the_options_are_keywords_in_python():
    values = counts(40, 5)
    found = functions.reduce(values, k=2, resize="ratios", logs="log")
    assert_allclose(found.scores, ByNumpy(values).scores(values), atol=1e-8)


def test_outliers_and_stability_are_those_of_the_transformed_table():
    values = counts(80, 6)
    own, plain = fit(values), fit(ByNumpy(values).logs(values), {})
    assert_allclose(find_outliers(own).t2, find_outliers(plain).t2)
    for how in (Perturbation("resampling"), Perturbation("noise", 0.2)):
        angles = [Prober(each, 2, 0).probe(how, 20).subspace_angles_deg(2) for each in (own, plain)]
        assert_allclose(*angles, rtol=1e-4)


def test_rounding_is_of_the_original_values():
    """Values near 1e6 lose nothing at one decimal, although their logarithms would."""
    values = counts(80, 6) * 1e4 + np.random.default_rng(0).random((80, 6))
    rounding = Perturbation("rounding", 1)
    own, plain = (
        Prober(each, 2, 0).probe(rounding, 20).subspace_angles_deg(2).max()
        for each in (fit(values, LOG), fit(np.log1p(values), {}))
    )
    assert own < 1e-3 < plain


def test_gaps_are_filled_after_the_transform_and_shown_in_original_units():
    values = counts(80, 6)
    values[[3, 9], [1, 4]] = np.nan
    own, plain = fit(values, LOG), fit(np.log1p(values), {})
    assert_allclose(own.scores, plain.scores, atol=1e-8)
    assert_allclose(own.measurements([3, 9]), np.expm1(plain.measurements([3, 9])))


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_a_censored_cell_stays_under_its_limit(tmp_path, unit):
    cells = (counts(60, 4) * unit).astype(str)
    cells[5, 2] = f"<{2 * unit}"
    path = tmp_path / "censored.csv"
    path.write_text("\n".join(map(",".join, ["abcd", *cells])))
    dataset = read(path)
    result = reduce(dataset, Recipe(dataset.roles, steps={**LOG, "pseudocount": 0}))
    assert 0 < result.measurements([5])[0, 2] < 2 * unit


def test_new_rows_are_sized_by_columns_that_the_fit_left_out():
    values, new = np.split(counts(65, 4), [60])
    values[5:, 0] = np.nan
    result = fit(values)
    assert result.columns == ("g1", "g2", "g3")
    sizes = np.median(new / np.exp(np.nanmean(np.log(values), axis=0)), axis=1, keepdims=True)
    assert_allclose(project(result, table(new), 2).matrix.read(), np.log1p(new / sizes)[:, 1:])
    with pytest.raises(InputError, match="lacks 1 fitted column: g0"):
        project(result, table(new, [1, 2, 3]), 2)


def test_a_value_that_a_step_cannot_take_is_named_and_never_imputed():
    values = counts(20, 4)
    good = fit(values.copy(), LOG)
    values[6, 2] = -5
    for attempt in (lambda: fit(values, LOG), lambda: project(good, table(values), 2)):
        with pytest.raises(InputError, match="ow 7, column g2 is -5, which the preprocessing"):
            attempt()
    with pytest.raises(InputError, match="g2 is -5"):
        good.transform(values, 2)


def test_without_an_inverse_rebuilt_rows_stay_transformed_and_a_note_says_so(monkeypatch):
    monkeypatch.setattr(Log, "inverse_transform", Transform.inverse_transform)
    values = counts(30, 4)
    result = fit(values)
    assert_allclose(rebuild_rows(result, 4), ByNumpy(values).logs(values))
    assert "cannot be undone" in result.notes[-1]


def test_only_options_that_have_an_effect_make_a_new_fit():
    result = fit(counts(30, 4), {})
    for steps, shared in [({"pseudocount": 3}, True), ({"gaps": "fill"}, True), (LOG, False)]:
        assert result.shares_fit_with(replace(result.recipe, steps=steps)) == shared
    with pytest.raises(InputError, match="no option 'transfrom'"):
        reduce(result.dataset, replace(result.recipe, steps={"transfrom": "log"}), reuse=result)


def test_a_project_keeps_what_was_learnt_and_is_newer_without_the_step(tmp_path, monkeypatch):
    values, new = np.split(counts(45, 5), [40])
    result, path = fit(values), tmp_path / "work.eigenlens"
    write_project(path, Work(result.dataset, result.recipe, result=result))
    again = read_project(path).result
    assert again.recipe.steps == BOTH
    assert_allclose(again.transform(new, 2), ByNumpy(values).scores(new), atol=1e-8)
    assert_allclose(rebuild_rows(again, 2), ByNumpy(values).rebuilt(values))
    monkeypatch.setattr("engine.project.codec.STEPS", STEPS[1:])
    with pytest.raises(InputError, match="newer"):
        read_project(path)


@pytest.mark.parametrize(("steps", "passes"), [({}, 1), (LOG, 1), (BOTH, 3)])
def test_the_data_are_read_by_blocks_and_no_more_often_than_needed(steps, passes, monkeypatch):
    dataset, sizes, read_block = table(counts(50_000, 60)), [], Matrix.read

    def counted(*arguments):
        sizes.append((block := read_block(*arguments)).size)
        return block

    monkeypatch.setattr(Matrix, "read", counted)
    monkeypatch.setattr("engine.data.matrix.CACHE_CELLS", 1 << 13)
    tracemalloc.start()
    preprocess(dataset, Recipe(dataset.roles, steps=steps), lambda _: True, SILENT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert round(sum(sizes) / dataset.values.size, 1) == passes
    assert peak < dataset.values.nbytes / 2
