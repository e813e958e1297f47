"""The neighbour search, against all distances in float64."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.methods.neighbors import nearest as neighbors
from engine.methods.neighbors.nearest import nearest


def cloud(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def all_distances(points):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return distances


@pytest.mark.parametrize("n_columns", [1, 3, 40, 700])
@pytest.mark.parametrize("tightness", [1, 1e-4])
def test_distances_are_the_smallest_even_in_tight_clusters_far_from_the_mean(n_columns, tightness):
    centres = np.repeat(cloud(3, n_columns), 400, axis=0)
    points = (centres + tightness * cloud(1200, n_columns)).astype(np.float32)
    rows, distances = nearest(points, 15, SILENT)
    truth = all_distances(points)
    assert (rows.dtype, distances.dtype) == (np.int32, np.float32)
    np.testing.assert_allclose(distances, np.sort(truth, axis=1)[:, :15], rtol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, rows, axis=1), rtol=1e-5)


@pytest.mark.parametrize("n_columns", [1, 2, 6, 30])
def test_ties_and_repeated_rows_go_by_row_number(n_columns):
    points = (cloud(1500, n_columns) > 0).astype(np.float32)
    expected = np.argsort(all_distances(points), axis=1, kind="stable")[:, :20]
    np.testing.assert_array_equal(nearest(points, 20, SILENT)[0], expected)


@pytest.mark.parametrize("n_columns", [2, 50])
def test_queries_get_their_rows_of_the_whole_answer(n_columns):
    points, queries = cloud(1300, n_columns).astype(np.float32), np.array([900, 3, 3, 1299])
    parts = nearest(points, 7, SILENT, queries)
    for whole, part in zip(nearest(points, 7, SILENT), parts, strict=True):
        np.testing.assert_array_equal(part, whole[queries])


@pytest.mark.parametrize("n_rows", [2, 3, 12])
def test_every_other_row_can_be_asked_for(n_rows):
    points = cloud(n_rows, 4).astype(np.float32)
    expected = np.argsort(all_distances(points), axis=1)[:, :-1]
    np.testing.assert_array_equal(nearest(points, n_rows - 1, SILENT)[0], expected)


def test_too_many_rows_and_too_few_are_refused():
    with pytest.raises(InputError, match="too few"):
        nearest(np.zeros((3, 2), np.float32), 3, SILENT)
    with pytest.raises(InputError, match="Use PCA"):
        nearest(np.zeros((neighbors.MAX_ROWS + 1, 1), np.float32), 3, SILENT)


def awkward(kind):
    points = cloud(4000, 3)
    match kind:
        case "line":
            return points[:, :1]
        case "grid":
            return np.round(2 * points)
        case "mostly one row":
            return points * (np.arange(4000) % 10 == 0)[:, None]
        case "tight clusters":
            return np.sign(points[::-1]) + 1e-5 * points
        case "outlier":
            points[7] = 1e7
            return points - points.mean(axis=0)
    return np.tanh(points @ cloud(3, 40))


@pytest.mark.parametrize(
    "kind", ["line", "grid", "mostly one row", "tight clusters", "outlier", "curved"]
)
def test_passing_over_far_cells_loses_nothing(kind):
    points = awkward(kind).astype(np.float32)
    rows, distances = nearest(points, 12, SILENT)
    truth = all_distances(points)[::5]
    expected = np.argsort(truth, axis=1, kind="stable")[:, :12]
    np.testing.assert_allclose(distances[::5], np.take_along_axis(truth, expected, 1), rtol=1e-5)
    if kind in ("grid", "mostly one row"):
        np.testing.assert_array_equal(rows[::5], expected)
    some = np.arange(0, 4000, 20)
    np.testing.assert_array_equal(nearest(points, 12, SILENT, some)[0], rows[some])


def test_only_a_caller_that_takes_notes_gets_an_approximate_search(monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT_WORK", 0)
    points, notes = np.tanh(cloud(5000, 6) @ cloud(6, 30)).astype(np.float32), []
    search = NearestNeighbors(n_neighbors=15).fit(points.astype(float))
    truth = search.kneighbors(return_distance=False)

    def recall(rows):
        return (rows[:, :, None] == truth[:, None]).sum() / truth.size

    assert recall(nearest(points, 15, SILENT)[0]) == 1
    assert 0.99 < recall(nearest(points, 15, SILENT, notes=notes)[0]) < 1
    assert "approximate" in notes[0]


def test_progress_never_falls():
    fractions = []
    listening = Progress(lambda fraction, *_: fractions.append(fraction))
    nearest(cloud(4000, 200).astype(np.float32), 10, listening)
    assert len(fractions) > 20
    assert (np.diff(fractions) > -1e-12).all()
