import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import FactorAnalysis

from engine.core.errors import InputError
from engine.data.recipe import Scale
from engine.methods.decomposition import factor_analysis
from tests.engine.methods.test_references import FROM_R
from tests.engine.tables import BUNDLED, correlated, fit

WINE = load_wine().data


def columns_of(path, columns):
    values = np.genfromtxt(path, delimiter=",", skip_header=1)[:, columns]
    return values[np.isfinite(values).all(axis=1)]


def test_wine_has_the_uniquenesses_of_rs_factanal():
    result = fit(WINE, method="fa")
    found = result.components.per_column["uniqueness"]
    assert_allclose(found[:5], [0.38749, 0.72653, 0.52162, 0.07292, 0.83720], atol=1e-4)
    assert_allclose(result.components.metrics["chi_square"], 158.548, atol=1e-3)
    assert result.components.metrics["degrees_of_freedom"] == 42
    assert result.converged
    assert not result.notes


def assert_as_factanal(values, expected, tolerance):
    options = {"rotation": expected["rotation"]}
    result = fit(values, method="fa", k=expected["factors"], options=options)
    signs = np.sign(np.sum(result.loadings * expected["loadings"], axis=0))
    uniquenesses = result.components.per_column["uniqueness"]
    assert_allclose(uniquenesses, expected["uniquenesses"], atol=1e-4)
    assert_allclose(result.loadings * signs, expected["loadings"], atol=tolerance)
    scores = result.scores[:5] * signs
    assert_allclose(scores, expected["regression_scores_first5"], atol=3 * tolerance)
    assert_allclose(result.components.metrics["chi_square"], expected["chisq"], atol=1e-3)
    shares = np.mean(np.square(expected["loadings"]), axis=0)
    assert_allclose(result.explained_variance_ratio, shares, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "columns", "key", "tolerance"),
    [
        ("wine", slice(13), "factanal_unrotated", 5e-4),
        ("wine", slice(13), "factanal_varimax", 5e-3),  # R stops its rotation early
        ("penguins", slice(2, 6), "factanal_unrotated", 2e-4),
    ],
)
def test_agrees_with_r(name, columns, key, tolerance):
    assert_as_factanal(columns_of(BUNDLED / f"{name}.csv", columns), FROM_R[name][key], tolerance)


def test_agrees_with_r_on_us_arrests(shared):
    values = columns_of(shared / "tables/USArrests.csv", slice(1, 5))
    assert_as_factanal(values, FROM_R["USArrests"]["factanal_unrotated"], 2e-4)


@pytest.mark.parametrize("shape", [(300, 20), (400, 150), (40, 200), (120, 300)])
def test_every_route_reaches_scikit_learns_model(shape):
    values = correlated(*shape, noise=np.linspace(1, 2, shape[1]))
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    result = fit(values, method="fa", k=3)
    peer = FactorAnalysis(3, tol=1e-9, svd_method="lapack").fit(values)
    assert_allclose(result.components.per_column["uniqueness"], peer.noise_variance_, atol=1e-4)
    shared = peer.components_.T @ peer.components_
    assert_allclose(result.loadings @ result.loadings.T, shared, atol=1e-4)
    assert any("no more rows than columns" in note for note in result.notes) == (shape[0] < 200)


def test_scores_do_not_depend_on_units():
    standard, raw = (fit(WINE, method="fa", scale=scale) for scale in Scale)
    assert_allclose(raw.scores, standard.scores, atol=1e-6)
    assert_allclose(raw.loadings / WINE.std(axis=0, ddof=1)[:, None], standard.loadings, atol=1e-6)


def test_a_heywood_case_is_named():
    values = correlated(200, 6, rank=1, noise=1)
    result = fit(np.c_[values, values[:, 2]], method="fa", k=1)
    assert result.converged
    assert "uniqueness of c2 and c6 stopped" in result.notes[0]
    assert not result.components.metrics


@pytest.mark.parametrize(("n_columns", "most"), [(3, 1), (4, 1), (5, 2), (6, 3), (13, 8)])
def test_k_is_limited_by_the_degrees_of_freedom(n_columns, most):
    result = fit(WINE[:, :n_columns], method="fa", k=12)
    assert result.n_components == result.most_components == most
    assert result.converged
    assert any(note.startswith(f"At most {most} factor") for note in result.notes)


def test_many_factors_converge():
    assert fit(load_digits().data, method="fa", k=20).converged


def test_two_columns_are_refused():
    with pytest.raises(InputError, match="three columns"):
        fit(WINE[:, :2], method="fa")


def test_stopping_early_is_said(monkeypatch):
    monkeypatch.setattr(factor_analysis, "MAX_ITERATIONS", 2)
    result = fit(WINE, method="fa")
    assert not result.converged
    assert "did not converge in 2 iterations" in result.notes[-1]
