import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF

from engine.core.errors import InputError
from engine.data.recipe import Scale
from engine.methods.decomposition.nmf import amounts_of
from tests.engine.tables import fit

pytestmark = pytest.mark.filterwarnings("error")
PARTS = np.kron(np.eye(3), [1.0, 2, 3, 2])


def sums_of_parts(n_rows=200, seed=0):
    random = np.random.default_rng(seed)
    amounts = random.exponential(size=(n_rows, 3)) * (random.random((n_rows, 3)) < 0.6)
    return amounts * [9, 3, 1] @ PARTS


def nmf(values, k=3, **settings):
    return fit(values, method="nmf", k=k, scale=Scale.NONE, **settings)


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_known_parts_are_found_largest_first(unit):
    values = sums_of_parts()
    result = nmf(values * unit)
    assert result.converged
    assert_allclose(result.axes.T, PARTS / np.linalg.norm(PARTS[0]), atol=1e-3)
    assert_allclose(result.scores @ result.axes.T / unit, values, atol=1e-2)
    held = (values**2).reshape(-1, 3, 4).sum(axis=(0, 2))
    assert_allclose(result.explained_variance_ratio, held / held.sum(), atol=1e-3)


def test_rebuilds_as_much_as_scikit_learn():
    """The starts differ, so for one K either may find the better local optimum."""
    digits, ratios = load_digits().data[:500], []
    digits = digits[:, digits.std(axis=0) > 0]
    for k in range(3, 11):
        peer = NMF(k, max_iter=5000, random_state=0).fit(digits)
        result = nmf(digits, k)
        error = np.sum((digits - result.scores @ result.axes.T) ** 2)
        ratios.append(error / peer.reconstruction_err_**2)
    assert np.mean(ratios) < 1.005
    assert max(ratios) < 1.03
    assert min(result.scores.min(), result.loadings.min()) >= 0
    totals = np.array([np.sum(digits**2), digits.var(axis=0).sum() * len(digits)])
    assert_allclose(list(result.components.metrics.values()), 100 * (1 - error / totals))


def test_new_rows_are_placed_by_non_negative_least_squares():
    values = np.random.default_rng(0).random((80, 9)) * np.arange(1, 10)
    result = fit(values, method="nmf", k=4)
    assert_allclose(result.transform(values, 4), result.scores, atol=1e-8)
    new = np.random.default_rng(1).normal(1, 3, (30, 9))
    expected = [nnls(result.axes, each)[0] for each in new / values.std(axis=0, ddof=1)]
    assert_allclose(result.transform(new, 4), expected, atol=1e-8)


def test_amounts_are_right_for_parts_that_are_nearly_alike():
    random = np.random.default_rng(0)
    axes, rows = 1 + 0.05 * random.random((14, 12)), random.random((300, 14))
    expected = [nnls(axes, each)[0] for each in rows]
    assert_allclose(amounts_of(axes, rows @ axes), expected, atol=1e-6)


def test_negative_cells_are_refused_by_their_columns():
    values = sums_of_parts()
    values[5, [2, 7]] = -1e-9
    with pytest.raises(InputError, match=r"negative values.* 2 columns: c2 and c7\."):
        nmf(values)


def test_a_gap_among_positive_values_needs_no_raising():
    rising = np.linspace(0, 10, 60)
    values = np.column_stack([rising, 2 * rising + 1, 3 * rising + 2, 10 - rising])
    values += 0.05 * np.random.default_rng(0).random(values.shape)
    values[0] = [12, 25, 38, np.nan]
    result = nmf(values, 2)
    assert result.measurements([0])[0, 3] == values[1:, 3].min()
    assert not any(note.startswith("Raised") for note in result.notes)


def test_the_iteration_limit_is_said():
    result = nmf(load_digits().data[:100], 5, options={"max_iterations": 2})
    assert not result.converged
    assert "did not converge in 2 iterations" in result.notes[-1]


@pytest.mark.parametrize(
    "values",
    [np.eye(5), np.eye(2), np.arange(9.0)[:, None], np.outer(np.arange(20), [1.0, 2, 3, 4])],
    ids=["identity", "two rows", "one column", "rank one"],
)
def test_simple_tables_are_rebuilt_exactly(values):
    result = nmf(values, 5)
    assert result.converged
    assert_allclose(result.scores @ result.axes.T, values, atol=1e-4)
