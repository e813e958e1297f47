import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from engine.analysis.reconstruction import (
    compression_ratio,
    nearest_rows,
    predicted_errors,
    rebuild_rows,
    rebuild_trial,
    start_trial,
    walk,
)
from engine.data.recipe import Scale
from engine.methods import pipeline
from tests.engine.tables import correlated, fit


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("shape", [(200, 12), (15, 300)])
@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("method", ["pca", "ica"])
def test_the_error_is_what_the_discarded_eigenvalues_predict(shape, scale, method):
    values = correlated(*shape) * np.linspace(1, 9, shape[1]) + 50
    unit = values.std(axis=0, ddof=1) if scale == Scale.STANDARD else 1
    for k in (1, 3, 8):
        result = fit(values, scale=scale, method=method, k=k)
        peer = PCA(k, svd_solver="full").fit(values / unit)
        rebuilt = rebuild_rows(result, k)
        assert np.allclose(rebuilt, peer.inverse_transform(peer.transform(values / unit)) * unit)
        assert predicted_errors(result)[k] == pytest.approx(rms((rebuilt - values) / unit))


def test_components_that_were_not_computed_count_as_discarded():
    values = correlated(2600, 2600, rank=5).astype(np.float32)
    result = fit(values, scale=Scale.NONE, k=4)
    assert not result.complete
    assert predicted_errors(result)[4] == pytest.approx(rms(rebuild_rows(result, 4) - values))


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_rows_errors_are_those_measured_at_each_k(noise):
    values = correlated(20, 50) * np.linspace(1, 9, 50)
    trial = start_trial(fit(values, excluded=np.array([2])), 7, noise)
    assert (trial.original == values[7]).all()
    unit = np.delete(values, 2, axis=0).std(axis=0, ddof=1)
    for k in (1, 5, 18):
        rebuilt = rebuild_trial(trial, k)
        measured = rms((rebuilt.values - values[7]) / unit)
        assert [rebuilt.error, trial.errors[k]] == pytest.approx([measured] * 2, abs=1e-12)


def test_rebuilding_removes_noise():
    values = correlated(100, 2000, noise=0.01)
    trial = start_trial(fit(values), 0, 0.5)
    assert trial.noisy_error == pytest.approx(0.5, rel=0.05)
    assert rebuild_trial(trial, 3).error < 0.1 * trial.noisy_error


def test_compression_counts_scores_axes_means_and_scales():
    values = correlated(100, 20)
    assert compression_ratio(fit(values, scale=Scale.NONE), 2) == 2000 / (200 + 40 + 20)
    assert compression_ratio(fit(values), 2) == 2000 / (200 + 40 + 20 + 20)


def test_a_walk_moves_by_deviations():
    values = correlated(60, 4)
    result = fit(values)
    assert np.allclose(walk(result, None, 0, ()), values.mean(axis=0))
    moved = result.transform(walk(result, 5, 1, (0, 2, 0, 0, 9, 9)), 4)
    assert np.allclose(moved, [result.scores[5, 0], 2 * result.scores[:, 1].std(ddof=1), 0, 0])


@pytest.mark.parametrize("k", [2, 15])
def test_nearest_rows_keep_the_files_numbers(k, monkeypatch):
    monkeypatch.setattr(pipeline, "CHEAP_SCORE_CELLS", 0)
    values = correlated(300, 20)
    result = fit(values, scale=Scale.NONE, excluded=np.array([0]))
    scores = PCA(k, svd_solver="full").fit_transform(values[1:])
    distances, positions = NearestNeighbors(n_neighbors=6).fit(scores).kneighbors(scores[[9]])
    rows, found = nearest_rows(result, 10, k, 5)
    assert rows.tolist() == (positions[0, 1:] + 1).tolist()
    assert np.allclose(found, distances[0, 1:])
    assert sorted(nearest_rows(fit(values[:3]), 1, 2, 12)[0]) == [0, 2]
