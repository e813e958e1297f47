import threading
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.core.threads import in_steps
from engine.data.recipe import Scale
from engine.methods.cluster import kmeans, mixture_em
from engine.methods.decomposition import pca
from engine.methods.pipeline import reduce
from tests.engine.tables import fit, with_deviations

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("method", ["kmeans", "gmm"])


def blobs(sizes=(20, 60, 40), n_columns=5):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(scale=10, size=(len(sizes), n_columns))
    return centres[groups] + random.normal(size=(len(groups), n_columns))


def test_kmeans_agrees_with_scikit_learn():
    wine = load_wine().data
    peer = KMeans(3, n_init=50, random_state=0).fit(scale(wine))
    found = fit(wine, method="kmeans").components
    assert adjusted_rand_score(found.clusters, peer.labels_) == 1
    between, index = found.metrics.values()
    assert between == pytest.approx(100 * (1 - peer.inertia_ / wine.size))
    assert index == pytest.approx(calinski_harabasz_score(scale(wine), peer.labels_))


def test_the_mixture_agrees_with_scikit_learn():
    iris = load_iris()
    peer = GaussianMixture(3, tol=1e-4, n_init=5, random_state=0).fit(iris.data)
    found = fit(iris.data, method="gmm", scale=Scale.NONE).components
    assert adjusted_rand_score(found.clusters, peer.predict(iris.data)) == 1
    assert adjusted_rand_score(found.clusters, iris.target) > 0.9
    assert found.metrics["bic"] == pytest.approx(peer.bic(iris.data), abs=0.05)
    assert found.metrics["log_likelihood_per_row"] == pytest.approx(peer.score(iris.data), 1e-4)
    assert not found.notes


@both
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1e8), (1e-30, 0), (1e30, 0)])
def test_clusters_come_largest_first_on_the_principal_components(method, unit, offset):
    values = blobs() * unit + offset
    result = fit(values, method=method, scale=Scale.NONE)
    assert_array_equal(result.components.clusters, np.repeat([2, 0, 1], [20, 60, 40]))
    assert_allclose(result.scores, fit(values, scale=Scale.NONE).scores)
    assert result.nested


@both
def test_the_number_of_clusters_is_an_option(method):
    result = fit(blobs((30, 30, 30, 30, 30)), method=method, options={"clusters": 5})
    assert_array_equal(result.components.clusters, np.repeat(np.arange(5), 30))
    with pytest.raises(InputError, match="4 rows cannot make 5 clusters"):
        fit(blobs()[:4], method=method, options={"clusters": 5})


@both
@pytest.mark.parametrize("repeats", [1, 50])
def test_equal_rows_are_never_parted(method, repeats):
    result = fit(np.tile([[0.1, 5], [0.7, 2]], (repeats, 1)), method=method)
    assert_array_equal(result.components.clusters, np.tile([0, 1], repeats))
    assert any("Found 2 clusters, not 3" in note for note in result.notes)
    assert np.isfinite(list(result.components.metrics.values())).all()


@both
def test_more_components_keep_the_clusters_and_their_notes(method, monkeypatch):
    monkeypatch.setattr(pca, "SMALL_SIDE", 10)
    monkeypatch.setattr(pca, "KRYLOV_SHARE", 0.3)
    values = with_deviations(450, 300, 0.95 ** np.arange(300))
    first = fit(values, method=method, options={"clusters": 2}, k=2, scale=Scale.NONE)
    assert not first.complete
    more = reduce(first.dataset, replace(first.recipe, k=200), reuse=first)
    assert more.complete
    assert more.components.clusters is first.components.clusters
    assert more.notes == first.notes[1:]


def test_kmeans_in_many_columns_ends_at_an_optimum_of_them_all():
    values = np.random.default_rng(0).normal(size=(300, 150))
    clusters = fit(values, method="kmeans", scale=Scale.NONE).components.clusters
    means = [values[clusters == each].mean(axis=0) for each in range(3)]
    assert_array_equal(cdist(values, means).argmin(axis=1), clusters)


def test_a_mixture_in_many_columns_says_what_it_was_given():
    result = fit(blobs(n_columns=200), method="gmm")
    assert_array_equal(np.bincount(result.components.clusters), [60, 40, 20])
    assert "fitted to 13 principal components" in result.notes[-1]


def test_bounded_runs_end_where_one_long_run_does(monkeypatch):
    values, options = np.random.default_rng(0).normal(size=(3000, 6)), {"clusters": 8}
    whole = fit(values, method="kmeans", options=options)
    monkeypatch.setattr(kmeans, "RUN_CELLS", 1)
    bounded = fit(values, method="kmeans", options=options)
    assert bounded.converged
    assert adjusted_rand_score(bounded.components.clusters, whole.components.clusters) > 0.99


@pytest.mark.parametrize(("method", "module"), [("kmeans", kmeans), ("gmm", mixture_em)])
def test_running_out_of_iterations_is_said(method, module, monkeypatch):
    monkeypatch.setattr(module, "MAX_ITERATIONS", 1)
    result = fit(np.random.default_rng(0).exponential(size=(300, 3)), method=method)
    assert not result.converged
    assert "did not converge" in result.notes[-1]


def test_cancelling_does_not_wait_for_a_step_and_no_further_step_runs():
    release, ended, steps = threading.Event(), threading.Event(), []

    def work(progress):
        try:
            release.wait(10)
            progress(0.5)
            steps.append("second")
        finally:
            ended.set()

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        in_steps(work, Progress(cancel))
    assert not ended.is_set()
    release.set()
    assert ended.wait(10)
    assert not steps


def test_a_mixture_prefers_sound_clusters_to_a_flat_one_that_is_likelier():
    values, cultivars = load_wine(return_X_y=True)
    assert adjusted_rand_score(cultivars, fit(values, method="gmm").components.clusters) > 0.8
