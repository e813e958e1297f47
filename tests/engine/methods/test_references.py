"""Published answers, and R's prcomp."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, load_wine

from engine.data.dataset import Role
from engine.data.recipe import Recipe, Scale
from engine.data.transpose import transpose
from engine.methods.pipeline import reduce
from engine.readers import read
from tests.engine.tables import BUNDLED, fit

FROM_R = json.loads((Path(__file__).parents[2] / "cases/r_references.json").read_text())["datasets"]
SCALINGS = [("scaled", Scale.STANDARD), ("centered", Scale.NONE)]


def test_iris():
    result = fit(load_iris().data)
    assert_allclose(100 * result.explained_variance_ratio[:2], [72.96, 22.85], atol=0.005)
    assert result.component_label(0) == "PC1 (73.0 %)"


def test_wine():
    assert_allclose(
        100 * fit(load_wine().data).explained_variance_ratio[:3], [36.2, 19.21, 11.12], atol=0.005
    )


def test_lindsay_smiths_tutorial():
    first = [2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2.0, 1.0, 1.5, 1.1]
    second = [2.4, 0.7, 2.9, 2.2, 3.0, 2.7, 1.6, 1.1, 1.6, 0.9]
    result = fit(np.c_[first, second], scale=Scale.NONE)
    assert_allclose(result.variances, [1.2840, 0.0491], atol=5e-5)
    assert_allclose(result.axes, [[0.6779, 0.7352], [0.7352, -0.6779]], atol=5e-5)


def assert_same_but_for_signs(found, expected):
    assert_allclose(found * np.sign(np.sum(found * expected, axis=0)), expected, rtol=0, atol=1e-9)


def assert_as_prcomp(folder, reference, key, scale):
    expected = reference[f"prcomp_{key}"]
    dataset = read(folder / reference["file"])
    result = reduce(dataset, Recipe(dataset.roles, scale))
    assert (len(result.rows), list(result.columns)) == (reference["n"], reference["columns"])
    assert_allclose(np.sqrt(result.variances), expected["sdev"], rtol=1e-9)
    assert_allclose(result.explained_variance_ratio, expected["variance_ratio"], rtol=1e-9)
    assert_same_but_for_signs(result.axes, expected["rotation"])
    assert_same_but_for_signs(result.scores[:5], expected["scores_first5"])


@pytest.mark.parametrize("name", ["iris", "wine", "penguins"])
@pytest.mark.parametrize(("key", "scale"), SCALINGS)
def test_prcomp(name, key, scale):
    assert_as_prcomp(BUNDLED, FROM_R[name], key, scale)


@pytest.mark.parametrize(("key", "scale"), SCALINGS)
def test_prcomp_of_us_arrests(shared, key, scale):
    assert_as_prcomp(shared, FROM_R["USArrests"], key, scale)


def assert_first_ten_as_prcomp(folder, reference):
    dataset = read(folder / reference["file"])
    if dataset.n_rows != reference["n"]:
        dataset = transpose(dataset, dataset.roles)
    assert dataset.roles.count(Role.MEASUREMENT) == reference["p"]
    result = reduce(dataset, Recipe(dataset.roles, Scale.NONE))
    assert_allclose(np.sqrt(result.variances[:10]), reference["sdev_first10"], rtol=1e-9)
    assert_allclose(
        result.explained_variance_ratio[:10], reference["variance_ratio_first10"], rtol=1e-9
    )
    assert_same_but_for_signs(result.scores[:5, :3], reference["scores_first5_PC1to3"])


def test_prcomp_with_many_columns():
    assert_first_ten_as_prcomp(BUNDLED, FROM_R["digits"])


def test_prcomp_with_more_columns_than_rows():
    """Forty copies of each column, over √40, leave R's deviations and scores as they were."""
    expected = FROM_R["wine"]["prcomp_centered"]
    result = fit(np.tile(load_wine().data, 40) / np.sqrt(40), scale=Scale.NONE)
    assert_allclose(np.sqrt(result.variances), expected["sdev"], rtol=1e-9)
    assert_allclose(result.explained_variance_ratio, expected["variance_ratio"], rtol=1e-9)
    assert_same_but_for_signs(result.scores[:5], expected["scores_first5"])


@pytest.mark.parametrize("name", ["gasoline_nir", "golub_samples_as_rows"])
def test_prcomp_of_real_wide_tables(shared, name):
    assert_first_ten_as_prcomp(shared, FROM_R[name])
