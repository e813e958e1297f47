import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine, make_circles
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import KernelCenterer, scale

from engine.core.progress import SILENT
from engine.data.recipe import Scale
from engine.methods.decomposition import kernel_pca
from engine.samples.shapes import concentric_rings
from tests.engine.tables import by_svd, correlated, fit

KERNELS = {"rbf": "rbf", "polynomial": "poly", "sigmoid": "sigmoid"}


def kernel_fit(values, k=None, **options):
    return fit(values, method="kernel-pca", k=k, options=options)


def parts(scores, codes):
    first, second = scores[codes == 0], scores[codes == 1]
    return (first.min(axis=0) > second.max(axis=0)) | (second.min(axis=0) > first.max(axis=0))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n_rows", [40, 600])
def test_agrees_with_scikit_learn_on_old_and_new_rows(kernel, n_rows):
    values, new = np.split(correlated(n_rows + 20, 6), [n_rows])
    options = {"kernel": kernel, "gamma": 0.7, "degree": 4}
    result = fit(values, method="kernel-pca", scale=Scale.NONE, options=options)
    mean, gamma = values.mean(axis=0), 0.7 / values.var(axis=0, ddof=1).sum()
    peer = KernelPCA(3, kernel=KERNELS[kernel], gamma=gamma, degree=4, eigen_solver="dense")
    assert_allclose(result.scores, peer.fit_transform(values - mean), atol=1e-5)
    assert_allclose(result.transform(new, 3), peer.transform(new - mean), atol=1e-5)
    assert result.has_explained_variance == (kernel != "sigmoid")
    if result.has_explained_variance:
        cells = pairwise_kernels(
            values - mean, metric=KERNELS[kernel], filter_params=True, gamma=gamma, degree=4
        )
        total = KernelCenterer().fit_transform(cells).trace()
        assert_allclose(result.explained_variance_ratio, peer.eigenvalues_ / total)


@pytest.mark.parametrize(("n_rows", "factor"), [(200, 0.3), (1000, 0.3), (600, 0.4), (600, 0.2)])
def test_the_automatic_gamma_parts_rings_that_pca_does_not(n_rows, factor):
    values, codes = make_circles(n_rows, factor=factor, noise=0.05, random_state=1)
    assert not parts(fit(values).scores, codes).any()
    assert parts(kernel_fit(values).scores, codes).any()


def test_the_first_component_parts_the_sample_rings():
    rings = concentric_rings(SILENT)
    assert parts(kernel_fit(rings.values).scores, rings.columns[-1].text.codes)[0]


def test_the_order_of_the_rows_does_not_matter():
    values = correlated(700, 4)
    assert_allclose(kernel_fit(values[::-1]).scores[::-1], kernel_fit(values).scores, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_landmarks_come_close_and_say_so(kernel):
    values = correlated(900, 8)
    exact, rough = (kernel_fit(values, kernel=kernel, landmarks=each) for each in (None, 300))
    assert np.diag(np.corrcoef(exact.scores.T, rough.scores.T), 3) ** 2 == pytest.approx(1, 0.01)
    assert_allclose(rough.explained_variance_ratio, exact.explained_variance_ratio, rtol=0.01)
    assert_allclose(rough.transform(values, 3), rough.scores, atol=1e-8)
    assert "300 landmark" in rough.notes[0]
    assert not any("landmark" in note for note in exact.notes)


def test_landmarks_do_not_miss_the_few_rows_that_rule_a_polynomial_kernel():
    values = correlated(900, 20)
    values[[5, 6, 7], [0, 1, 2]] = [60, 40, 30]
    exact, rough = (kernel_fit(values, kernel="polynomial", landmarks=each) for each in (None, 60))
    assert_allclose(rough.explained_variance_ratio, exact.explained_variance_ratio, rtol=0.01)


def test_large_data_takes_landmarks_by_itself(monkeypatch):
    monkeypatch.setattr(kernel_pca, "MAX_EXACT_ROWS", 300)
    monkeypatch.setattr(kernel_pca, "USUAL_LANDMARKS", 100)
    values, codes = make_circles(1000, factor=0.3, noise=0.05, random_state=0)
    result = kernel_fit(values)
    assert "100 landmark" in result.notes[0]
    assert parts(result.scores, codes).any()


@pytest.mark.parametrize("landmarks", [None, 50])
def test_degree_one_is_pca_and_stops_at_the_rank(landmarks):
    values = scale(load_wine().data[:, :4])
    result = kernel_fit(values, 7, kernel="polynomial", degree=1, landmarks=landmarks)
    variances, _, scores = by_svd(values)
    assert_allclose(np.abs(result.scores), np.abs(scores) / 2, atol=1e-8)
    assert_allclose(result.explained_variance_ratio, variances / 4)
    assert "only 4 components" in result.notes[-1]
    assert result.serves(result.recipe)


def test_repeated_rows_share_a_place():
    result = kernel_fit(np.repeat(correlated(3, 4), 100, axis=0))
    assert result.n_components == 2
    assert result.converged
    assert np.ptp(result.scores.reshape(3, 100, 2), axis=1).max() < 1e-9
