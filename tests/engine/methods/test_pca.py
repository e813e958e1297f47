import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.core import threads as parallel
from engine.core.errors import InputError
from engine.data import matrix
from engine.data.recipe import Scale
from engine.methods.decomposition import pca
from tests.engine.tables import by_svd, correlated, fit, with_deviations


@pytest.fixture(params=["covariance", "gram", "krylov tall", "krylov wide"])
def shape(request, monkeypatch):
    """A shape for each route, with limits lowered so that small data take it in many slabs."""
    monkeypatch.setattr(matrix, "MAX_SLAB_CELLS", 40_000)
    monkeypatch.setattr(matrix, "CACHE_CELLS", 4_000)
    monkeypatch.setattr(parallel, "thread_count", lambda: 3)
    if "krylov" in request.param:
        monkeypatch.setattr(pca, "SMALL_SIDE", 0)
        monkeypatch.setattr(pca, "full_spectrum", None)
        return (700, 640) if "tall" in request.param else (640, 700)
    return (1500, 40) if request.param == "covariance" else (40, 1500)


def assert_same_fit(result, expected, tolerance=1e-7):
    variances, axes, scores = expected
    assert_allclose(result.variances[:8], variances[:8], rtol=tolerance)
    assert_allclose(result.axes[:, :8], axes[:, :8], atol=tolerance)
    assert_allclose(result.scores[:, :8], scores[:, :8], atol=tolerance * np.abs(scores).max())
    assert result.total_variance == pytest.approx(variances.sum(), rel=tolerance)


def decaying(shape):
    return with_deviations(*shape, 0.8 ** np.arange(35)) + correlated(*shape, noise=1) / 1e4


@pytest.mark.parametrize("scale", Scale)
def test_every_route_agrees_with_the_svd_in_value_and_sign(shape, scale):
    values = decaying(shape) + 0.01
    assert_same_fit(fit(values, scale=scale), by_svd(values, scale == Scale.STANDARD), 1e-9)


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize(
    ("dtype", "offset"), [("f8", 1e8), ("f4", 1e4), (">i8", 2e15), ("u1", 128)]
)
def test_offsets_and_dtypes_change_nothing(shape, scale, dtype, offset):
    values = decaying(shape)
    values = (values * 100 / np.abs(values).max() + offset).astype(dtype)
    expected = by_svd(values.astype(np.float64) - offset, scale == Scale.STANDARD)
    assert_same_fit(fit(values, scale=scale), expected)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e8), (np.float32, 1e4)])
def test_three_columns_far_from_zero(dtype, offset):
    values = np.random.default_rng(0).normal(size=(1000, 3)) * [3, 2, 1]
    result = fit((values + offset).astype(dtype), scale=Scale.NONE)
    assert_allclose(
        result.variances, by_svd(values, False)[0], rtol=100 * np.spacing(dtype(offset))
    )


def test_standardising_takes_any_units(shape):
    values = decaying(shape)
    units = np.resize([1e-200, 1, 1e200, 1e-155, 1e155], shape[1])
    assert_same_fit(fit(values * units), by_svd(values))


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_unscaled_data_keep_extreme_units(shape, unit):
    values = decaying(shape)
    variances, axes, scores = by_svd(values, False)
    assert_same_fit(
        fit(values * unit, scale=Scale.NONE), (variances * unit**2, axes, scores * unit)
    )


def test_small_components_survive_ill_conditioning(shape):
    deviations = np.geomspace(1, 1e-8, 15)
    result = fit(with_deviations(*shape, deviations), scale=Scale.NONE)
    assert_allclose(result.variances, deviations**2, rtol=1e-8)
    assert_allclose(result.axes.T @ result.axes, np.eye(15), atol=1e-12)
    assert_allclose(result.scores.std(axis=0, ddof=1), deviations, rtol=1e-8)


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f8", 1e8), ("f4", 0), ("f4", 100)])
def test_rounding_is_not_a_component(shape, dtype, offset):
    result = fit((correlated(*shape, rank=2, noise=0) + offset).astype(dtype))
    assert (result.n_components, result.complete) == (2, True)
    assert "only 2 components" in result.notes[-1]


def test_the_first_of_equally_large_entries_is_positive(shape):
    values = decaying(shape)
    values[:, 0] *= 100
    values[:, -1] = -values[:, 0]
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(shape[0])
        assert fit(values[order], scale=Scale.NONE).axes[0, 0] > 0.5


@pytest.mark.parametrize("seed", range(20))
def test_two_standardised_columns_have_steady_signs(seed):
    assert (fit(correlated(30, 2, seed=seed) * [3.7, 0.01]).axes[0] > 0).all()


def test_row_and_column_order_and_memory_layout_change_nothing(shape):
    values = decaying(shape)
    rows, columns = (np.random.default_rng(1).permutation(size) for size in shape)
    variances, axes, scores = by_svd(values)
    shuffled = np.asfortranarray(values[rows][:, columns])
    assert_same_fit(fit(shuffled), (variances, axes[columns], scores[rows]))


def test_the_same_input_gives_the_same_bits(shape):
    assert_array_equal(fit(decaying(shape)).scores, fit(decaying(shape)).scores)


@pytest.fixture
def krylov(monkeypatch):
    monkeypatch.setattr(pca, "SMALL_SIDE", 0)


def test_krylov_finds_more_copies_of_an_eigenvalue_than_a_block_holds(krylov):
    deviations = np.r_[np.full(36, 2.0), np.linspace(1, 0.5, 60)]
    result = fit(with_deviations(900, 800, deviations), scale=Scale.NONE, k=40)
    assert_allclose(result.variances[:40], deviations[:40] ** 2, rtol=1e-9)


def test_a_flat_spectrum_is_still_exact(krylov):
    values = np.random.default_rng(0).normal(size=(500, 400))
    assert_same_fit(fit(values), by_svd(values))


def test_too_many_components_of_a_huge_table_are_refused(krylov, monkeypatch):
    monkeypatch.setattr(pca, "LARGEST_FULL_SIDE", 100)
    with pytest.raises(InputError, match="at most 25 components"):
        fit(correlated(500, 400), k=26)


@pytest.mark.parametrize("levels", [256, 3000, 100_000])
@pytest.mark.parametrize("last_cell", [1, 0.001])
def test_whole_numbers_lose_nothing_to_their_float32_shortcut(levels, last_cell):
    values = np.random.default_rng(0).integers(levels, size=(2000, 300)).astype(float)
    values[-1, -1] = last_cell
    expected = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]
    assert_allclose(fit(values).variances, expected, rtol=1e-12)


def test_three_rows_on_a_line():
    result = fit([[1, 1, 1], [2, 2, 2], [3, 3, 3]], scale=Scale.NONE)
    assert_allclose(result.scores, np.sqrt(3) * np.c_[[-1, 0, 1]], atol=1e-14)


@pytest.mark.parametrize("size", [(2, 1), (2, 2), (2, 9), (3, 3), (9, 1)])
def test_the_smallest_tables(size):
    values = correlated(*size)
    result = fit(values)
    assert result.n_components == min(size[0] - 1, size[1])
    assert_allclose(result.inverse(result.scores), values, atol=1e-13)
