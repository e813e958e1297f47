from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

from engine.core.progress import SILENT
from engine.data.recipe import Scale
from engine.linalg import rotation
from engine.linalg.rotation import varimax_rotation
from engine.methods.pipeline import reduce
from tests.engine.methods.test_references import FROM_R
from tests.engine.tables import correlated, fit


def criterion(loadings):
    return (loadings**2 / np.sum(loadings**2, axis=1, keepdims=True)).var(axis=0).sum()


def test_agrees_with_r():
    reference = FROM_R["wine"]
    unrotated, expected = (
        np.array(reference[key]["loadings"]) for key in ("factanal_unrotated", "factanal_varimax")
    )
    found = unrotated @ varimax_rotation(unrotated, SILENT)[0]
    found = found[:, np.argsort(-np.sum(found**2, axis=0))]
    # R stops once its criterion gains less than 1e-5, a little short of the optimum.
    assert_allclose(found * np.sign(np.sum(found * expected, axis=0)), expected, atol=2e-3)
    assert criterion(found) >= criterion(expected)


@pytest.mark.parametrize(
    ("values", "k"),
    [(load_wine().data, 3), (load_wine().data, 8), (correlated(50, 2), 2), (correlated(9, 60), 4)],
)
def test_no_turn_of_any_pair_does_better(values, k):
    result = fit(values, method="varimax", k=k)
    assert result.converged
    best = criterion(result.loadings)
    for pair in map(list, combinations(range(k), 2)):
        for angle in [-1e-4, 1e-4, *np.linspace(0, np.pi / 2, 19)]:
            turned, cosine, sine = result.loadings.copy(), np.cos(angle), np.sin(angle)
            turned[:, pair] = turned[:, pair] @ [[cosine, -sine], [sine, cosine]]
            assert criterion(turned) <= best + 1e-13


@pytest.mark.parametrize("scale", Scale)
def test_rotating_keeps_the_rebuilt_data_and_uncorrelated_scores(scale):
    values = correlated(80, 7)
    rotated, plain = (fit(values, method=name, k=3, scale=scale) for name in ("varimax", "pca"))
    assert_allclose(rotated.inverse(rotated.scores), plain.inverse(plain.scores[:, :3]), atol=1e-10)
    assert_allclose(np.cov(rotated.scores.T), np.diag(rotated.variances), atol=1e-10)
    assert_allclose(
        rotated.explained_variance_ratio.sum(), plain.explained_variance_ratio[:3].sum()
    )
    assert (np.diff(rotated.variances) <= 0).all()
    assert (rotated.component_name(0), rotated.nested) == ("RC1", False)


def test_another_k_only_rotates_again():
    three = fit(correlated(80, 7), method="varimax", k=3)
    four = reduce(three.dataset, replace(three.recipe, k=4), reuse=three)
    assert four.principal is three.principal
    assert four.n_components == 4


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(rotation, "MAX_ROUNDS", 1)
    result = fit(correlated(80, 30), method="varimax", k=12)
    assert not result.converged
    assert "did not converge" in result.notes[-1]
