"""The neighbour search, against all distances in float64."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.errors import InputError
from engine.methods import neighbours
from engine.methods.neighbours import nearest
from engine.progress import SILENT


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
        nearest(np.zeros((neighbours.MOST_ROWS + 1, 1), np.float32), 3, SILENT)
