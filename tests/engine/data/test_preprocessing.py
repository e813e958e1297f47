import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.core.errors import InputError
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.recipe import Missing, Recipe, Scale
from engine.methods.pipeline import reduce
from tests.benchmarks.timing import peak_bytes
from tests.engine.tables import by_svd, correlated, fit, table

NAN = np.nan


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("constant", [[14.62], [0], [1e200], [0.3, 0.1 + 0.2], [7, NAN]])
def test_a_constant_column_is_left_out_by_name(scale, constant):
    values = correlated(1000, 4)
    values[:, 1] = np.resize(constant, 1000)
    result = fit(values, scale=scale, steps={"gaps": Missing.DROP})
    assert result.columns == ("c0", "c2", "c3")
    assert result.notes == ("Left out 1 constant column: c1.",)
    assert_allclose(result.variances, by_svd(values[:, [0, 2, 3]], scale == Scale.STANDARD)[0])


def test_a_column_that_differs_in_one_cell_is_kept():
    values = correlated(5000, 3)
    values[:, 1] = 1e-200
    values[1234, 1] = 2e-200
    assert fit(values).columns == ("c0", "c1", "c2")


def test_a_column_is_constant_once_its_odd_row_is_excluded():
    result = fit([[1, 0], [2, 0], [4, 9], [3, 0]], excluded=np.array([2]))
    assert result.notes == (
        "Left out 1 row that you excluded: 3.",
        "Left out 1 constant column: c1.",
    )


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (np.ones((10, 3)), {}, "constant"),
        ([[1, 2, 3]], {}, "only one row"),
        (np.empty((0, 3)), {}, "no rows"),
        (np.empty((3, 0)), {}, "No column is a measurement"),
        (np.full((4, 2), NAN), {}, "hold no values"),
        ([[1, 2], [NAN, 4], [5, -np.inf]], {}, "Row 3, column c1 is infinite"),
        (np.float32([[1, 2, 3], [4, 5, np.inf]]), {}, "Row 2, column c2 is infinite"),
        ([[1, 1e308], [2, -1e308], [4, 0]], {}, "Row 1, column c1 is too large"),
        ([[1, 1e-320], [2, 0], [4, 0]], {}, "c1 differ by less than"),
        ([[1, 1e200], [2, 0], [4, 0]], {"scale": Scale.NONE}, "c1 .* Standardise"),
        ([[1, NAN], [NAN, 2], [3, 4]], {"steps": {"gaps": Missing.DROP}}, "Fewer than two rows"),
        ([[1, 2], [3, 1]], {"excluded": np.array([0])}, "Fewer than two rows"),
        ([[1, 2], [3, 1]], {"excluded": np.array([2])}, "no row 3"),
    ],
)
def test_unusable_input_is_explained(values, settings, message):
    with pytest.raises(InputError, match=message):
        fit(values, **settings)


def test_text_cannot_be_measured():
    name = Column("name", Role.LABEL, "text", text=Categories(np.arange(2), ("a", "b")))
    with pytest.raises(InputError, match="Text cannot be a measurement: name"):
        reduce(Dataset("table", np.empty((2, 0)), (name,)), Recipe((Role.MEASUREMENT,)))


def test_an_infinite_cell_is_harmless_in_an_excluded_row():
    values = correlated(20, 3)
    values[4, 1] = np.inf
    result = fit(values, excluded=np.array([4]))
    assert_allclose(result.scores, by_svd(np.delete(values, 4, axis=0))[2])


def test_empty_rows_and_columns_are_left_out_and_rows_keep_their_numbers():
    values = correlated(12, 4)
    values[1] = values[:, 2] = values[7, 0] = NAN
    result = fit(values, steps={"gaps": Missing.DROP})
    kept = [0, 2, 3, 4, 5, 6, 8, 9, 10, 11]
    assert_array_equal(result.rows, kept)
    assert_allclose(result.scores, by_svd(values[kept][:, [0, 1, 3]])[2])
    assert result.notes == (
        "Left out 1 column with no values: c2.",
        "Left out 1 row with no values: 2.",
        "Left out 1 row with gaps: 8.",
    )


@pytest.mark.parametrize("order", "CF")
def test_skipping_rows_and_columns_copies_no_large_input(order):
    dataset = table(np.asarray(correlated(150_000, 100), order=order))
    roles = (*dataset.roles[:40], Role.LABEL, *dataset.roles[41:])
    recipe = Recipe(roles, excluded=np.arange(0, 150_000, 97))
    assert peak_bytes(lambda: reduce(dataset, recipe)) < dataset.values.nbytes / 4
    kept = np.delete(np.delete(dataset.values, 40, axis=1), recipe.excluded, axis=0)
    expected = np.linalg.eigvalsh(np.corrcoef(kept.T))[::-1]
    assert_allclose(reduce(dataset, recipe).variances, expected, rtol=1e-9)
