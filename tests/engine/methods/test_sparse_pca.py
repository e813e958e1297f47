from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.decomposition import SparsePCA
from sklearn.preprocessing import scale

from engine.data.recipe import Scale
from tests.engine.tables import by_svd, correlated, fit

WINE = load_wine().data


def sparse(values, sparsity, **settings):
    return fit(values, method="sparse-pca", options={"sparsity": sparsity}, **settings)


def adjusted_shares(centred, axes):
    """As Zou, Hastie and Tibshirani define them."""
    return np.linalg.qr(centred @ axes).R.diagonal() ** 2 / np.sum(centred**2)


@pytest.mark.parametrize("values", [WINE, correlated(300, 120), correlated(20, 150)])
def test_no_sparsity_is_pca(values):
    variances, axes, _ = by_svd(values)
    result = sparse(values, 0, k=5)
    assert_allclose(result.axes, axes[:, :5], atol=1e-6)
    assert_allclose(result.explained_variance_ratio, variances[:5] / variances.sum())


@pytest.mark.parametrize("shape", [(200, 20), (300, 200), (30, 400)])
@pytest.mark.parametrize("sparsity", [0.25, 0.7, 0.95])
def test_zeros_are_exact_and_shares_are_adjusted(shape, sparsity):
    values = correlated(*shape)
    result = sparse(values, sparsity, k=4)
    assert result.converged
    assert_allclose(np.mean(result.loadings == 0, axis=0), sparsity)
    assert_allclose(result.explained_variance_ratio, adjusted_shares(scale(values), result.axes))
    assert_allclose(result.scores, scale(values) @ result.axes * np.sqrt(1 - 1 / shape[0]))


@pytest.mark.parametrize("n_kept", range(2, 9))
def test_the_first_axis_of_wine_is_the_best_of_all_choices_of_columns(n_kept):
    correlation = np.corrcoef(WINE.T)
    choices = np.array(list(combinations(range(13), n_kept)))
    best = np.linalg.eigvalsh(correlation[choices[:, :, None], choices[:, None]]).max()
    result = sparse(WINE, 1 - (n_kept - 0.5) / 13)
    assert_allclose(result.explained_variance_ratio[0], best / 13)


def test_planted_blocks_are_found_as_by_scikit_learn():
    random = np.random.default_rng(0)
    planted = np.kron(np.eye(3, 5), np.ones(6))
    values = random.normal(size=(200, 3)) * [3, 2, 1.5] @ planted + random.normal(size=(200, 30))
    result = sparse(values, 0.8, scale=Scale.NONE)
    assert ((result.axes.T != 0) == planted).all()
    peer = SparsePCA(3, alpha=5, random_state=0).fit(values).components_
    assert ((peer != 0) == planted).all()
    centred = values - values.mean(axis=0)
    assert result.explained_variance_ratio.sum() >= adjusted_shares(centred, peer.T).sum()


def test_no_component_is_empty():
    assert (np.count_nonzero(sparse(WINE, 0.999, k=13).axes, axis=0) == 1).all()
    result = sparse(correlated(50, 10, rank=2, noise=0), 0.5, k=5)
    assert result.n_components == 2
    assert "No variance is left after 2 components." in result.notes
    assert result.serves(result.recipe)
