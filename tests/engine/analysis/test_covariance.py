import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.analysis.covariance import covariance
from engine.core.errors import InputError
from engine.data.recipe import Scale
from tests.engine.tables import correlated, fit


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("most", [5, 1000])
@pytest.mark.parametrize("shape", [(60, 9), (9, 60)])
def test_it_matches_numpy_on_the_fitted_rows(shape, most, scale):
    values = correlated(*shape) * np.arange(1, shape[1] + 1) + 1e3
    result = fit(values, scale=scale, excluded=np.array([0]))
    for correlation, peer in ((True, np.corrcoef), (False, np.cov)):
        matrix, positions = covariance(result, correlation, most=most)
        assert (len(positions), positions[-1]) == (min(most, shape[1]), shape[1] - 1)
        assert_allclose(matrix, peer(values[1:, positions].T), atol=1e-9)


def test_a_covariance_past_the_range_of_floats_is_explained():
    with pytest.raises(InputError, match="c1 is too large"):
        covariance(fit(correlated(9, 2) * [1, 1e200]), correlation=False)
