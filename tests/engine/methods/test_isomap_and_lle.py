"""Isomap and LLE, and the graph that they share with UMAP."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris, make_blobs, make_swiss_roll
from sklearn.manifold import Isomap, LocallyLinearEmbedding

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.recipe import Scale
from engine.methods.manifold import lle as patches
from tests.engine.tables import correlated, fit

each_method = pytest.mark.parametrize("method", ["isomap", "lle"])


def unscaled(values, method, k=None, **options):
    return fit(values, method=method, scale=Scale.NONE, k=k, options=options)


def signed_like(found, expected):
    return found * np.sign(np.sum(found * expected, axis=0))


def roll(n_rows):
    """The rows, and each one's true place on the sheet."""
    values, turn = make_swiss_roll(n_rows, random_state=1)
    along = (turn * np.hypot(1, turn) + np.arcsinh(turn)) / 2
    return values, np.column_stack([along, values[:, 1]])


def note_on_parts(result):
    return next((note for note in result.notes if "parts" in note), "")


SMALL = pytest.mark.parametrize("values", [correlated(60, 8), correlated(400, 20), roll(500)[0]])


@SMALL
def test_isomap_matches_scikit_learn(values):
    expected = Isomap(n_neighbors=12, n_components=3, eigen_solver="dense").fit_transform(values)
    result = unscaled(values, "isomap")
    assert_allclose(signed_like(result.scores, expected), expected, atol=1e-4 * expected.std())
    assert not result.notes


@SMALL
def test_lle_matches_scikit_learn(values):
    peer = LocallyLinearEmbedding(n_neighbors=12, n_components=3, eigen_solver="dense")
    expected = peer.fit_transform(values) * np.sqrt(len(values) - 1)
    result = unscaled(values, "lle")
    assert_allclose(signed_like(result.scores, expected), expected, atol=2e-3)
    assert not result.notes


def test_lle_is_the_same_after_a_weak_anchor_is_replaced(monkeypatch):
    values = correlated(300, 20)
    expected = unscaled(values, "lle").scores
    monkeypatch.setattr(patches, "_likely_anchor", lambda blends: int(blends.indices[0]))
    monkeypatch.setattr(patches, "WEAK_ANCHOR", 1)
    assert_allclose(unscaled(values, "lle").scores, expected, atol=1e-6)


def test_isomap_unrolls_a_swiss_roll_in_its_own_units_and_pca_does_not():
    values, sheet = roll(2000)
    result = unscaled(values, "isomap", 2, landmarks=100)
    assert procrustes(sheet, result.scores)[2] < 0.002
    assert np.median(pdist(result.scores[:300]) / pdist(sheet[:300])) == pytest.approx(1, abs=0.05)
    assert "approximate" in result.notes[0] and "100 landmark" in result.notes[0]
    assert procrustes(sheet, unscaled(values, "pca", 2).scores[:, :2])[2] > 0.5


@pytest.mark.parametrize("landmarks", [1500, 3000])
def test_lle_unrolls_a_swiss_roll(landmarks):
    values, sheet = roll(3000)
    result = unscaled(values, "lle", 2, landmarks=landmarks)
    assert abs(np.corrcoef(result.scores[:, 0], sheet[:, 0])[0, 1]) > 0.99
    assert any("approximate" in note for note in result.notes) == (landmarks < len(values))


def test_lle_fits_all_of_a_thin_sheet_but_only_landmarks_of_a_cloud(monkeypatch):
    monkeypatch.setattr(patches, "USUAL_LANDMARKS", 400)
    sheet, cloud = roll(1200)[0], np.random.default_rng(0).normal(size=(1200, 10))
    exact = unscaled(sheet, "lle", landmarks=1200)
    assert np.array_equal(unscaled(sheet, "lle").scores, exact.scores)
    assert "400 landmark rows" in unscaled(cloud, "lle").notes[0]


def test_the_nearest_landmarks_are_found_from_inside_a_crowd_of_other_rows():
    random = np.random.default_rng(0)
    landmarks = random.normal(size=(200, 4)).astype(np.float32)
    crowd = 0.05 * random.normal(size=(150, 4)).astype(np.float32)
    found = patches._nearest_landmarks(landmarks, crowd, 7, SILENT)
    assert np.array_equal(found, np.argsort(cdist(crowd, landmarks))[:, :7])


@pytest.mark.parametrize("far", [1e3, 1e12])
def test_isomap_keeps_an_outlier_far_away_with_few_landmarks(far):
    values = np.vstack([roll(600)[0], [far, 0, 0]])
    assert unscaled(values, "isomap", landmarks=20).scores[-1, 0] == pytest.approx(far, rel=0.1)


def test_isomap_gives_a_line_one_component():
    result = unscaled(np.arange(50.0)[:, None] * [1, 2, 2], "isomap")
    assert_allclose(np.abs(np.diff(result.scores[:, 0])), 3, rtol=1e-4)
    assert not result.scores[:, 1:].any() and "set to zero" in result.notes[0]


@each_method
@pytest.mark.parametrize("values", [roll(700)[0], load_iris().data])
def test_a_third_component_leaves_the_first_two_alone(method, values):
    usual = unscaled(values, method).scores
    assert usual.shape[1] == 3
    assert_allclose(usual[:, :2], unscaled(values, method, 2).scores, atol=1e-6)


@pytest.mark.parametrize("method", ["isomap", "lle", "umap"])
def test_repeated_rows_make_no_islands(method):
    values = roll(300)[0]
    rows = np.concatenate([np.arange(300), np.repeat(np.arange(10), 40)])
    plain, repeated = unscaled(values, method), unscaled(values[rows], method)
    assert np.array_equal(repeated.scores, repeated.scores[rows])
    assert len(repeated.notes) == 1 and "300 of the 700 rows are distinct" in repeated.notes[0]
    if method != "umap":
        assert procrustes(plain.scores, repeated.scores[:300])[2] < 1e-6


@each_method
def test_the_parts_of_iris_are_named_with_the_fewest_neighbours_that_join_them(method):
    values = load_iris().data
    note = note_on_parts(unscaled(values, method))
    assert "2 parts, of 100 and 50 rows" in note and "mean nothing" in note
    fewest = int(re.search(r"(\d+) neighbours would join", note)[1])
    assert note_on_parts(unscaled(values, method, neighbours=fewest - 1))
    assert not note_on_parts(unscaled(values, method, neighbours=fewest))


@each_method
def test_each_part_is_mapped_as_if_alone_and_none_overlap(method):
    first, second = roll(300)[0], roll(450)[0][300:] + 500
    result = unscaled(np.vstack([first, second]), method, 2)
    assert "Even 100 neighbours would not join them" in note_on_parts(result)
    for values, found in ((first, result.scores[:300]), (second, result.scores[300:])):
        assert procrustes(unscaled(values, method, 2).scores, found)[2] < 1e-5
    assert result.scores[:300, 0].max() < result.scores[300:, 0].min()


def test_lle_does_not_collapse_two_groups_that_one_row_lies_between():
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    result = unscaled(np.vstack([ring - [3, 0], ring + np.array([3, 0]), [0, 0]]), "lle")
    assert "2 parts, of 121 and 120 rows" in note_on_parts(result)
    for rows in (slice(120), slice(120, 240)):
        assert procrustes(ring, result.scores[rows])[2] < 0.01


@each_method
@pytest.mark.parametrize("options", [{"neighbours": 2}, {"neighbours": 3, "landmarks": 60}])
def test_a_shattered_graph_still_gets_a_map(method, options):
    result = unscaled(make_blobs(1500, 5, centers=6, random_state=0)[0], method, 5, **options)
    assert np.isfinite(result.scores).all() and note_on_parts(result)


@each_method
def test_too_many_landmarks_for_the_memory_are_refused(method, monkeypatch):
    monkeypatch.setattr("engine.core.memory.free_bytes", lambda: 1 << 20)
    with pytest.raises(InputError, match="fewer landmarks"):
        unscaled(roll(3000)[0], method, landmarks=3000)
