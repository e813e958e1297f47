import itertools
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

from engine.core.progress import SILENT, Progress
from engine.data.recipe import Recipe, Scale
from engine.methods.manifold import som
from engine.methods.manifold.som import Units
from engine.methods.pipeline import reduce
from tests.engine.tables import fit, table

pytestmark = pytest.mark.filterwarnings("error")
WINE = load_wine().data
STANDARD_WINE = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0, ddof=1)


def test_an_epoch_is_the_textbook_weighted_mean():
    random = np.random.default_rng(0)
    centres, points = random.normal(size=(4, 4, 3)), random.normal(size=(100, 3))
    cells = np.array(list(np.ndindex(4, 4)))
    homes = cdist(points, centres.reshape(16, 3)).argmin(axis=1)
    weights = np.exp(-cdist(cells, cells[homes], "sqeuclidean") / (2 * 1.3**2))
    expected = weights @ points / weights.sum(axis=1, keepdims=True)
    trained = Units(centres).trained(points, 1.3, SILENT)
    assert_allclose(trained.centres.reshape(16, 3), expected, atol=1e-6)


def test_rows_lie_apart_within_the_cell_of_their_nearest_unit():
    result = fit(WINE, method="som", k=5)
    grid, centres = result.components.grid, result.components.placer.centres
    assert grid.distances.shape == (8, 8)
    assert_array_equal(grid.homes, cdist(STANDARD_WINE, centres.reshape(64, -1)).argmin(axis=1))
    assert_array_equal(result.scores.round() - 1, np.transpose(np.divmod(grid.homes, 8))[:, ::-1])
    assert len(np.unique(result.scores.round(3), axis=0)) == len(WINE)
    assert_allclose(result.transform(WINE, 2), result.scores, atol=1e-9)
    around = [centres[0, 3], centres[2, 3], centres[1, 2], centres[1, 4]]
    assert grid.distances[1, 3] == pytest.approx(cdist(around, [centres[1, 3]]).mean())


def test_a_sheet_is_mapped_in_order_within_cells_too():
    sheet = np.random.default_rng(0).random((1000, 2)) * [3, 2]
    result = fit(sheet, method="som", scale=Scale.NONE, options={"grid_side": 5})
    assert result.components.grid.distances.shape == (5, 5)
    for axis in range(2):
        assert np.corrcoef(sheet[:, axis], result.scores[:, axis])[0, 1] > 0.98


def test_the_errors_follow_their_definitions():
    found = fit(WINE, method="som").components
    centres = found.placer.centres
    distances = np.linalg.norm(STANDARD_WINE[:, None] - centres.reshape(-1, 13), axis=2)
    nearest_two = np.unravel_index(np.argsort(distances, axis=1)[:, :2], centres.shape[:2])
    apart = np.abs(np.diff(nearest_two, axis=2)).max(axis=0) > 1
    assert_allclose(
        list(found.metrics.values()), [distances.min(axis=1).mean(), 100 * apart.mean()]
    )


def test_errors_are_measured_as_minisom_does_and_are_no_higher():
    minisom = pytest.importorskip("minisom")
    peer = minisom.MiniSom(8, 8, 13, sigma=3, random_seed=0)
    peer.pca_weights_init(STANDARD_WINE)
    peer.train(STANDARD_WINE, 10 * len(WINE), random_order=True)

    def errors():
        return [peer.quantization_error(STANDARD_WINE), 100 * peer.topographic_error(STANDARD_WINE)]

    theirs, found = errors(), fit(WINE, method="som").components
    peer.get_weights()[:] = found.placer.centres
    assert_allclose(list(found.metrics.values()), errors())
    assert np.less_equal(errors(), theirs).all()


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e8), (1e-30, 0), (1e30, 0)])
def test_units_and_offsets_do_not_matter(unit, offset):
    plain = fit(STANDARD_WINE, method="som", scale=Scale.NONE)
    changed = fit(STANDARD_WINE * unit + offset, method="som", scale=Scale.NONE)
    assert_allclose(changed.scores, plain.scores, atol=1e-5)


@pytest.mark.parametrize("side", [None, 2, 50])
@pytest.mark.parametrize(
    "values",
    [WINE[:2], WINE[:, :1], np.tile(WINE[:3], (40, 1))],
    ids=["two rows", "one column", "repeats"],
)
def test_scant_data_give_a_finite_map_on_which_equal_rows_meet(values, side):
    result = fit(values, method="som", options={"grid_side": side})
    assert np.isfinite(result.components.grid.distances).all()
    _, firsts, kinds = np.unique(values, True, True, axis=0)
    assert_allclose(result.scores, result.scores[firsts[kinds]], atol=1e-6, equal_nan=False)


def test_a_slow_fit_sends_drafts_which_change_nothing(monkeypatch):
    monkeypatch.setattr(som, "DRAFT_EVERY_S", 0)
    dataset, drafts, drafted = table(WINE), [], threading.Event()
    trained, epochs = Units.trained, itertools.count()

    def slowly(*arguments):
        assert next(epochs) < som.ORDERING_EPOCHS or drafted.wait(10)
        return trained(*arguments)

    def listen(_fraction, _message, preview):
        if preview:
            drafts.append(preview)
            drafted.set()

    monkeypatch.setattr(Units, "trained", slowly)
    result = reduce(dataset, Recipe(dataset.roles, method="som"), Progress(listen))
    draft = drafts[0]
    assert draft.components.draft and draft.components.grid
    assert not result.components.draft
    assert_array_equal(result.scores, fit(WINE, method="som").scores)
