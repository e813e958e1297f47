import numpy as np
import pytest
from sklearn.manifold import trustworthiness as peer

from engine.analysis import trustworthiness as trust
from engine.analysis.trustworthiness import trustworthiness
from tests.engine.tables import fit


def spread_out(n_rows):
    return np.random.default_rng(0).normal(size=(n_rows, 6)) * [3, 2, 1.5, 1, 1, 1]


@pytest.mark.parametrize(("n_rows", "k"), [(9, 2), (500, 1), (500, 2), (500, 6)])
def test_it_matches_scikit_learn(n_rows, k):
    result = fit(spread_out(n_rows), scale="none")
    found = trustworthiness(result, k)
    wanted = peer(spread_out(n_rows), result.scores[:, :k], n_neighbors=found.neighbors)
    assert found.value == pytest.approx(wanted, abs=1e-9)


def test_a_sample_of_rows_is_close_and_is_said(monkeypatch):
    result = fit(spread_out(2000), scale="none")
    exact = trustworthiness(result, 2)
    monkeypatch.setattr(trust, "MAX_PAIRS", 600_000)
    sampled = trustworthiness(result, 2)
    assert sampled.value == pytest.approx(exact.value, abs=0.01)
    assert "sample of 300 rows" in sampled.basis and "sample" not in exact.basis


def test_repeated_rows_are_true_neighbours():
    assert trustworthiness(fit(np.repeat(spread_out(5), 30, axis=0)), 2).value == 1


def test_two_rows_cannot_be_judged():
    assert trustworthiness(fit(spread_out(2)), 1) is None
