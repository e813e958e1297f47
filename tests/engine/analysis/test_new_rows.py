from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from engine.analysis.new_rows import project
from engine.core.errors import InputError
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from tests.engine.tables import correlated, fit, table

FIRST, SECOND = np.split(correlated(70, 5) * [1, 10, 100, 1, 1] + 50, [60])


def named(values, names):
    dataset = table(values)
    pairs = zip(dataset.columns, names, strict=True)
    return replace(dataset, columns=tuple(replace(column, name=name) for column, name in pairs))


def test_columns_are_matched_by_name_and_take_the_first_files_means_and_scales():
    result = fit(FIRST, scale=Scale.STANDARD)
    other = named(np.c_[SECOND[:, ::-1], np.arange(10)], ["c4", " C3 ", "c2", "c1", "c0", "more"])
    found = project(result, other, 2)
    first, second = ((each - FIRST.mean(0)) / FIRST.std(0, ddof=1) for each in (FIRST, SECOND))
    expected = PCA().fit(first).transform(second)
    assert_allclose(found.scores, expected, atol=1e-10)
    assert_allclose(found.q, np.sum(expected[:, found.k :] ** 2, axis=1))
    assert found.notes == (
        "Took ' C3 ' as 'c3'.",
        "Left out 1 column that the fit does not use: more.",
    )


@pytest.mark.parametrize("method", ["pca", "varimax", "ica"])
def test_the_fitted_rows_land_on_their_own_scores(method):
    result = fit(FIRST, method=method, k=3, flipped=frozenset({0}))
    assert_allclose(project(result, result.dataset, 3).scores, result.scores, atol=1e-10)


def test_missing_and_ambiguous_columns_are_named():
    with pytest.raises(InputError, match="lacks 1 fitted column: c4"):
        project(fit(FIRST), table(SECOND[:, :4]), 2)
    with pytest.raises(InputError, match=r"c0\. It is not clear"):
        project(
            fit(FIRST), named(np.c_[SECOND, SECOND[:, 0]], ["C0", "c1", "c2", "c3", "c4", "c0 "]), 2
        )
    first = named(FIRST, ["a", "A", "x", "y", "z"])
    with pytest.raises(InputError, match=r"column: A\."):
        project(reduce(first, Recipe(first.roles)), named(SECOND, ["a", "b", "x", "y", "z"]), 2)


def test_gaps_and_empty_rows():
    result, values = fit(FIRST), SECOND.copy()
    values[1], values[2, 3], values[4, 1:] = np.nan, np.nan, np.nan
    found = project(result, table(values), 2)
    assert found.rows.tolist() == [0, *range(2, 10)]
    assert found.filled_rows.tolist() == [2, 4]
    known = [0, 1, 2, 4]
    centred = (SECOND[2] - FIRST.mean(0)) / FIRST.std(0, ddof=1)
    scores = np.linalg.lstsq(result.axes[known, :2], centred[known])[0]
    judged = result.axes[known, : found.k]
    residual = centred[known] - judged @ np.linalg.lstsq(judged, centred[known])[0]
    assert_allclose(found.scores[1, :2], scores, rtol=1e-6)
    assert found.q[1] == pytest.approx(residual @ residual, rel=1e-6)
    assert np.isfinite(found.scores).all()
    assert [note.split()[0] for note in found.notes] == ["Left", "Placed", "Fewer"]


@pytest.mark.parametrize(("cell", "word"), [(np.inf, "infinite"), (-1e308, "too large")])
def test_unusable_cells_are_named(cell, word):
    values = SECOND.copy()
    values[6, 3] = cell
    with pytest.raises(InputError, match=f"row 7, column c3 is {word}"):
        project(fit(FIRST), table(values), 2)


@pytest.mark.parametrize("values", [np.empty((0, 5)), np.full((2, 5), np.nan)])
def test_no_values(values):
    with pytest.raises(InputError, match="no values"):
        project(fit(FIRST), table(values), 2)


@pytest.mark.parametrize(
    "values", [correlated(3, 4), np.eye(6), np.vstack([np.eye(4), -np.eye(4), np.zeros(4)])]
)
def test_few_rows_and_tied_eigenvalues_give_finite_limits(values):
    result = fit(values)
    for k in range(1, result.n_components):
        assert 0 < project(result, result.dataset, k).q_limit < np.inf
