import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from sklearn.datasets import load_digits, load_iris
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors

from engine.core.progress import Progress
from engine.data.recipe import Recipe, Scale
from engine.methods.manifold import umap as umap_layout
from engine.methods.pipeline import reduce
from tests.engine.methods.maps import recall
from tests.engine.tables import correlated, fit, table


def nearest_ten(values):
    return NearestNeighbors(n_neighbors=10).fit(values).kneighbors()


def test_digits_keep_as_many_neighbours_as_in_umap_learn_and_far_more_than_in_pca():
    values = load_digits().data
    flat, solid, linear = (
        fit(values, method=method, scale=Scale.NONE, k=k).scores[:, :k]
        for method, k in (("umap", 2), ("umap", 3), ("pca", 2))
    )
    true = nearest_ten(values)[1]
    assert recall(true, linear) < 0.2
    # umap-learn 0.6 with its defaults and seed 0 keeps 0.493. It takes too long to compile here.
    assert recall(true, solid) > recall(true, flat) > 0.493
    assert trustworthiness(values, flat, n_neighbors=10) > 0.985


def test_memberships_solve_their_defining_equation():
    distances = nearest_ten(correlated(40, 6))[0].astype(np.float32)
    for row, found in zip(distances, umap_layout.memberships(distances), strict=True):
        beyond = np.float64(row - row[0])
        width = brentq(lambda w, b=beyond: np.exp(-b / w).sum() - np.log2(11), 1e-6, 1e3)
        assert_allclose(found, np.exp(-beyond / width), atol=1e-5)


@pytest.mark.parametrize(("distance", "expected"), [(0.1, (1.577, 0.895)), (0.5, (0.583, 1.334))])
def test_the_curve_is_that_of_umap_learn(distance, expected):
    assert umap_layout.curve_for(distance) == pytest.approx(expected, abs=1e-3)


def test_a_larger_minimum_distance_spreads_the_rows():
    tight, loose = (
        nearest_ten(fit(correlated(400, 8), method="umap", options={"min_distance": d}).scores)[0]
        for d in (0, 0.8)
    )
    assert np.median(loose) > 2 * np.median(tight)


def test_a_long_curve_is_not_torn():
    turn = np.linspace(0, 6 * np.pi, 600)
    helix = np.column_stack([np.cos(turn), np.sin(turn), turn / 4])
    layout = fit(helix, method="umap", scale=Scale.NONE).scores
    steps = np.linalg.norm(np.diff(layout, axis=0), axis=1)
    assert steps.max() < 0.02 * steps.sum()


def test_islands_are_named():
    notes = fit(load_iris().data, method="umap", scale=Scale.NONE).notes
    assert "2 parts, of 100 and 50 rows" in notes[-1] and "mean nothing" in notes[-1]


def test_drafts_move_and_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(umap_layout, "DRAFT_S", 0)
    dataset, previews = table(np.repeat(correlated(100, 5), 2, axis=0)), []
    recipe = Recipe(dataset.roles, method="umap")
    watched = reduce(dataset, recipe, Progress(lambda *report: previews.append(report[2])))
    drafts = [preview for preview in previews if preview is not None]
    assert all(draft.components.draft and draft.scores.shape == (200, 2) for draft in drafts)
    assert np.abs(drafts[0].scores - watched.scores).max() > 1
    assert_allclose(drafts[-1].scores, watched.scores, atol=0.1)
    assert not watched.components.draft
    assert np.array_equal(watched.scores, reduce(dataset, recipe).scores)
