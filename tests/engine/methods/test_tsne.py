"""t-SNE, against sums over all pairs and against scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.recipe import Recipe, Scale
from engine.methods.manifold import tsne
from engine.methods.manifold.tsne import affinities
from engine.methods.manifold.tsne_gradient import Forces
from engine.methods.neighbors import nearest as neighbors
from engine.methods.neighbors.nearest import nearest
from engine.methods.pipeline import reduce
from tests.engine.methods.maps import divergence, recall, reference_affinities
from tests.engine.tables import fit, table


def mapped(values, **recipe):
    return fit(values, method="tsne", scale=Scale.NONE, **recipe)


def cloud(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


@pytest.fixture(scope="module")
def digits():
    values = load_digits().data[:500]
    return values, *reference_affinities(values)


def test_affinities_have_the_perplexity():
    points = cloud(300, 5).astype(np.float32)
    ours = affinities(*nearest(points, 30, SILENT), 10, SILENT).toarray()
    theirs = reference_affinities(points.astype(float), 10)[0].toarray()
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-10)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("n_rows", [5, 33, 3100])
@pytest.mark.parametrize("regrouped", [True, False])
def test_the_tree_gives_the_gradient_of_all_pairs(k, n_rows, regrouped):
    wanted = affinities(*nearest(cloud(n_rows, 4), 4, SILENT), 2, SILENT)
    layout = np.zeros((n_rows, 3), np.float32)
    layout[:, :k] = 15 * cloud(k, n_rows).T
    forces = Forces(wanted, k)
    if regrouped:
        forces.regroup(layout, SILENT)
    closeness = 1 / (1 + cdist(layout, layout, "sqeuclidean"))
    weights = closeness**2 / (closeness.sum() - n_rows)
    push = weights.sum(axis=1)[:, None] * layout - weights @ layout
    weights = wanted.toarray() * closeness
    pull = weights.sum(axis=1)[:, None] * layout - weights @ layout
    error = forces.gradient(layout, 2, SILENT) - (2 * pull - push)
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(push)
    assert forces.divergence(layout, SILENT) == pytest.approx(divergence(wanted, layout), abs=1e-3)


def test_the_map_is_as_good_as_scikit_learns_and_pca_is_not(digits):
    values, wanted, near = digits
    result = mapped(values)
    with threadpool_limits(1):  # its threads spin, which is slow on a busy machine
        theirs = TSNE(random_state=0).fit_transform(values).astype(float)
    principal = fit(values, scale=Scale.NONE).scores[:, :2]
    assert recall(near, principal) < 0.6 * recall(near, theirs)
    assert recall(near, result.scores) > 0.99 * recall(near, theirs)
    assert divergence(wanted, result.scores) < 1.01 * divergence(wanted, theirs)
    reported = result.components.metrics["kl_divergence"]
    assert reported == pytest.approx(divergence(wanted, result.scores), rel=0.01)
    assert result.components.converged


def test_a_third_axis_keeps_more(digits):
    values, wanted, _ = digits
    flat, solid = (mapped(values, k=k).scores for k in (2, 3))
    assert (flat.shape, solid.shape) == ((500, 2), (500, 3))
    assert divergence(wanted, solid) < 0.95 * divergence(wanted, flat)


def test_drafts_move_from_the_principal_components_to_the_map(digits, monkeypatch):
    monkeypatch.setattr(tsne, "DRAFT_S", 0)
    dataset, previews = table(digits[0]), []
    recipe = Recipe(dataset.roles, Scale.NONE, method="tsne")
    result = reduce(dataset, recipe, Progress(lambda *report: previews.append(report[2])))
    drafts = [preview for preview in previews if preview is not None]
    assert all(draft.components.draft for draft in drafts)
    assert not result.components.draft
    principal = fit(digits[0], scale=Scale.NONE).scores
    for axis in range(2):
        assert np.corrcoef(drafts[0].scores[:, axis], principal[:, axis])[0, 1] > 0.99
        assert np.corrcoef(drafts[-1].scores[:, axis], result.scores[:, axis])[0, 1] > 0.99
    np.testing.assert_array_equal(result.scores, mapped(digits[0]).scores)


def test_repeated_rows_share_a_place_and_make_no_islands():
    values = cloud(150, 4)
    result = mapped(np.vstack([values, np.tile(values[7], (400, 1))]))
    assert (result.scores[150:] == result.scores[7]).all()
    assert recall(reference_affinities(values)[1], result.scores[:150]) > 0.55
    assert any("distinct" in note for note in result.notes)


@pytest.mark.parametrize("n_rows", [2, 3, 4, 5, 20, 60])
@pytest.mark.parametrize("k", [2, 3])
def test_few_rows_lower_the_perplexity_and_stay_apart(n_rows, k):
    result = mapped(cloud(n_rows, 3), k=k)
    assert len(np.unique(result.scores, axis=0)) == n_rows
    assert np.isfinite(result.scores).all()
    assert any("perplexity was lowered" in note for note in result.notes)


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e8)])
def test_units_and_offsets_leave_the_map_as_good(digits, unit, offset):
    values, wanted, _ = digits
    changed, plain = mapped(values * unit + offset).scores, mapped(values).scores
    assert divergence(wanted, changed) == pytest.approx(divergence(wanted, plain), rel=0.03)


def test_a_map_that_is_still_moving_says_so():
    result = mapped(cloud(6000, 2), options={"max_iterations": 250, "perplexity": 5})
    assert not result.components.converged
    assert any("still settling" in note for note in result.notes)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(neighbors, "MAX_ROWS", 99)
    with pytest.raises(InputError, match="Use PCA"):
        mapped(cloud(100, 2))
