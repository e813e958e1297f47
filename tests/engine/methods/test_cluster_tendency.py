import numpy as np
import pytest
from sklearn import datasets

from engine.methods.cluster.clusters import NO_CLUSTERS
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from tests.engine.methods.cluster_tables import blob, planted
from tests.engine.tables import fit

pytestmark = pytest.mark.parametrize("method", ["kmeans", "gmm"])


@pytest.mark.parametrize("elongated", [False, True])
@pytest.mark.parametrize(("shape", "n_clusters"), [((200, 2), 3), ((300, 10), 6), ((50, 200), 2)])
def test_one_gaussian_shows_no_sign_of_clusters(method, shape, n_clusters, elongated):
    values = blob(*shape, elongated, np.random.default_rng(1))
    result = fit(values, method=method, options={"clusters": n_clusters})
    assert NO_CLUSTERS in methods_paragraph(Work(result.dataset, result.recipe, result=result))


def test_real_and_planted_clusters_raise_no_note(method):
    random = np.random.default_rng(0)
    side_by_side = random.normal(size=(200, 2)) * [10, 1] + np.outer(np.arange(200) % 2, [0, 6])
    for values in (
        datasets.load_iris().data,
        datasets.load_wine().data,
        planted(300, 10, 3, random, apart=4),
        planted(400, 2, 12, random),
        side_by_side @ [[1, 1], [1, -1]],
        random.normal(size=(400, 5)) + 4.0 * (np.arange(400) < 12)[:, None],
    ):
        assert NO_CLUSTERS not in fit(values, method=method).notes
