import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_score

from engine.core.errors import InputError
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from tests.engine.tables import correlated, table

ACCURACY = "cross_validated_accuracy"


def labelled(values, codes):
    names = tuple(f"g{each}" for each in range(max(codes) + 1))
    label = Column("kind", Role.LABEL, text=Categories(np.asarray(codes), names))
    measured = table(values)
    return Dataset("table", measured.values, (*measured.columns, label))


def lda(values, codes, **settings):
    dataset = labelled(values, codes)
    return reduce(dataset, Recipe(dataset.roles, method="lda", **settings))


def grouped(n_rows, n_columns, gap, seed=0):
    codes = np.arange(n_rows) % 4 % 3
    means = gap * np.random.default_rng(seed + 1).normal(size=(3, n_columns))
    return correlated(n_rows, n_columns, noise=1, seed=seed) + means[codes], codes


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
@pytest.mark.parametrize("scale", Scale)
def test_agrees_with_scikit_learn(load, scale):
    values, codes = load(return_X_y=True)
    result = lda(values, codes, k=9, scale=scale)
    peer = LinearDiscriminantAnalysis().fit(values, codes)
    expected = peer.transform(values)
    residuals = expected - np.array([expected[codes == each].mean(axis=0) for each in codes])
    expected /= residuals.std(axis=0, ddof=codes.max() + 1)
    assert_allclose(result.scores * np.sign(result.scores[0] * expected[0]), expected, atol=1e-6)
    assert_allclose(result.explained_variance_ratio, peer.explained_variance_ratio_, atol=1e-8)
    assert any("supervised" in note and "kind" in note for note in result.notes)


@pytest.mark.parametrize("shape", [(60, 8), (30, 90)])
def test_shrinkage_solves_the_textbook_problem(shape):
    values, codes = grouped(*shape, gap=0.5)
    result = lda(values, codes, options={"shrinkage": 0.4})
    standard = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    means = np.array([standard[codes == each].mean(axis=0) for each in codes])
    within = (standard - means).T @ (standard - means) / (len(codes) - 3)
    within = 0.6 * within + 0.4 * within.diagonal().mean() * np.eye(shape[1])
    ratios = np.sort(np.linalg.eigvals(np.linalg.solve(within, means.T @ means)).real)[:-3:-1]
    weights = result.weights
    assert_allclose(weights.T @ within @ weights, np.eye(2), atol=1e-9)
    assert_allclose(np.sum((means @ weights) ** 2, axis=0), ratios)
    assert_allclose(result.loadings, np.corrcoef(values.T, result.scores.T)[:-2, -2:], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_accuracy_is_that_of_refitting_without_each_row(seed):
    values, codes = grouped(48, 6, gap=0.5, seed=seed)
    found = lda(values, codes, options={"shrinkage": 0}).components.metrics[ACCURACY]
    right = 0
    for kept, (row,) in LeaveOneOut().split(values):
        means = np.array([values[kept][codes[kept] == each].mean(axis=0) for each in range(3)])
        within = np.cov((values[kept] - means[codes[kept]]).T, ddof=3)
        steps = values[row] - means
        costs = np.sum(steps * np.linalg.solve(within, steps.T).T, axis=1)
        right += np.argmin(costs - 2 * np.log(np.bincount(codes[kept]))) == codes[row]
    assert 1 / 3 < found == right / 48 < 1


def test_the_accuracy_on_iris_is_scikit_learns():
    values, codes = load_iris(return_X_y=True)
    peer = cross_val_score(LinearDiscriminantAnalysis(), values, codes, cv=LeaveOneOut())
    assert lda(values, codes).components.metrics[ACCURACY] == pytest.approx(peer.mean())


def test_wide_noise_is_exposed_and_wide_groups_are_found():
    codes = np.arange(40) % 2
    noise = np.random.default_rng(0).normal(size=(40, 2000))
    result = lda(noise, codes)
    assert result.n_components == 1
    assert abs(np.corrcoef(result.scores[:, 0], codes)[0, 1]) > 0.9
    assert result.components.metrics[ACCURACY] < 0.65
    assert "may be chance" in result.notes[-1]
    real = lda(noise + np.outer(codes, np.arange(2000) < 150), codes)
    assert real.components.metrics[ACCURACY] > 0.9
    assert "may be chance" not in real.notes[-1]


@pytest.mark.parametrize("shape", [(90, 5), (40, 35), (30, 90)])
def test_rows_with_no_group_are_placed_but_not_fitted(shape):
    values, codes = grouped(*shape, gap=1)
    values[:10] *= 50
    values[10:, 0], codes[:10] = 7, -1
    result, alone = lda(values, codes), lda(values[10:], codes[10:])
    expected = alone.transform(values[:, 1:], 2)
    assert_allclose(result.scores, expected - expected.mean(axis=0), atol=1e-7)
    assert any("Placed 10 rows" in note for note in result.notes)


def test_a_column_that_is_the_label_parts_the_groups():
    values, codes = grouped(200, 4, gap=0)
    assert lda(np.c_[values, codes, values[:, 0]], codes).components.metrics[ACCURACY] == 1


def test_what_cannot_be_parted_is_refused():
    with pytest.raises(InputError, match="same mean"):
        lda([[0, 1], [1, 0], [1, 0], [0, 1.0]], [0, 0, 1, 1])
    with pytest.raises(InputError, match="Without shrinkage"):
        lda(*grouped(20, 50, gap=1), options={"shrinkage": 0})
    with pytest.raises(InputError, match="two groups or more"):
        lda(correlated(6, 2), [0, 0, 0, 0, 1, 1], excluded=np.array([4, 5]))
