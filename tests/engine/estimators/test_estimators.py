"""The estimators against scikit-learn's contract, and against its numbers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, decomposition, manifold
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import eigenlens
from eigenlens import LDA, NMF, PCA, TSNE, FactorAnalysis, FastICA, KernelPCA
from engine.estimators.base import Estimator
from engine.methods.registry import METHODS

OURS = [
    each
    for each in map(eigenlens.__getattr__, eigenlens.__all__)
    if isinstance(each, type) and issubclass(each, Estimator)
]
IRIS, SPECIES = datasets.load_iris(return_X_y=True)
WINE, GRAPES = datasets.load_wine(return_X_y=True)
FAILING = {
    # These fit two columns, in which no factor can be told from noise.
    FactorAnalysis: {
        *("check_estimators_overwrite_params", "check_estimators_fit_returns_self"),
        *("check_readonly_memmap_input", "check_fit_idempotent"),
        *("check_fit_check_is_fitted", "check_n_features_in"),
    },
}


def table(n_rows, n_columns):
    random = np.random.default_rng(0)
    rank = min(n_rows, n_columns)
    scores = random.laplace(size=(n_rows, rank)) / np.arange(1, rank + 1)
    return scores @ random.normal(size=(rank, n_columns)) + 3


def assert_same_but_for_signs(ours, theirs, tolerance):
    signs = np.sign(np.sum(ours * theirs, axis=0))
    assert_allclose(ours * signs, theirs, atol=tolerance * np.abs(theirs).max())


def test_every_method_has_an_estimator():
    assert {each._method for each in OURS} | {"kmeans", "gmm"} == set(METHODS)
    assert {"KMeans", "GaussianMixture"} <= set(eigenlens.__all__)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("own", OURS)
def test_scikit_learns_checks(own):
    checks = check_estimator(own(), on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in checks if each["status"] == "failed"
    }
    assert len(checks) > 30
    assert set(failed) == FAILING.get(own, set()), failed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("own", OURS)
def test_frames_keep_their_index_and_pickles_hold_no_data(own):
    frame = pd.DataFrame(np.abs(table(300, 40)), index=np.arange(300) + 7).add_prefix("v")
    frame["v3"] = 5.0
    before = frame.copy()
    model = own() if own is eigenlens.SOM else own(n_components=2)
    scores = model.set_output(transform="pandas").fit_transform(frame, np.arange(300) % 3)
    assert list(scores) == [f"{own.__name__.lower()}{each}" for each in range(2)]
    assert scores.index.equals(frame.index) and frame.equals(before)
    stored = pickle.dumps(model)
    assert len(stored) < frame.size * 8 / 2 or own is KernelPCA
    if hasattr(model, "transform"):
        assert_allclose(
            pickle.loads(stored).transform(frame), scores, atol=1e-6 * scores.abs().max(axis=None)
        )
    if hasattr(model, "components_") and own is not NMF:
        assert model.components_.shape == (2, 40) and not model.components_[:, 3].any()


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("k", [1, 5, 0.95, None])
@pytest.mark.parametrize("shape", [(200, 12), (15, 60), (13, 12)])
def test_pca_matches(shape, k, whiten):
    values = table(*shape)
    ours, theirs = PCA(k, whiten=whiten), decomposition.PCA(k, whiten=whiten, svd_solver="full")
    scores, wanted = ours.fit_transform(values), theirs.fit_transform(values)
    real = theirs.explained_variance_ > 1e-20
    assert_allclose(scores[:, real], wanted[:, real], atol=1e-8)
    assert_allclose(ours.transform(values), scores, atol=1e-8)
    assert_allclose(ours.components_[real], theirs.components_[real], atol=1e-8)
    assert_allclose(ours.components_ @ ours.components_.T, np.eye(len(real)), atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(wanted), atol=1e-8)
    for name in (
        *("explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"),
        *("noise_variance_", "n_components_", "n_samples_"),
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    if real.all() and not whiten:
        assert_allclose(ours.score_samples(values + 1), theirs.score_samples(values + 1), 1e-6)
        assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)


def test_pca_of_integers_with_constant_columns_gives_every_component():
    digits = datasets.load_digits().data
    ours, theirs = PCA().fit(digits.astype(np.uint8)), decomposition.PCA().fit(digits)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, atol=1e-9)
    assert_allclose(ours.inverse_transform(ours.transform(digits + 1)), digits + 1, atol=1e-9)


def test_pca_of_a_large_square_table_finds_the_first_few():
    values = table(1600, 1550)
    ours = PCA(4, svd_solver="randomized", random_state=np.random.RandomState(0)).fit(values)
    theirs = decomposition.PCA(4, svd_solver="arpack").fit(values)
    assert_allclose(ours.components_, theirs.components_, atol=1e-5)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, 1e-6)


def test_scores_follow_a_sign_that_the_user_turned():
    model = PCA(2).fit(IRIS)
    scores = model.transform(IRIS)
    model.components_[1] *= -1
    assert_allclose(model.transform(IRIS), scores * [1, -1])


def test_a_fit_that_fails_leaves_no_half_of_a_model():
    model = FastICA(2).fit(IRIS).set_params(n_components=9)
    with pytest.raises(ValueError, match="can give 4"):
        model.fit(IRIS + 100)
    with pytest.raises(ValueError, match="not fitted"):
        model.transform(IRIS)


def test_varimax_rebuilds_what_pca_does():
    rotated, principal = eigenlens.Varimax(3), PCA(3)
    scores = rotated.fit_transform(WINE)
    assert_allclose(np.cov(scores.T), np.diag(rotated.explained_variance_), atol=1e-6)
    wanted = principal.inverse_transform(principal.fit_transform(WINE))
    assert_allclose(rotated.inverse_transform(scores), wanted)


def test_a_grid_search_scores_as_with_scikit_learn():
    def searched(own):
        steps = make_pipeline(StandardScaler(), own(), LogisticRegression())
        search = GridSearchCV(steps, {"pca__n_components": [1, 3, 0.9]}, cv=3).fit(WINE, GRAPES)
        return search.cv_results_["mean_test_score"]

    assert_allclose(searched(PCA), searched(decomposition.PCA))


@pytest.mark.parametrize("whiten", ["unit-variance", "arbitrary-variance"])
def test_ica_finds_the_same_sources(whiten):
    random = np.random.default_rng(1)
    mixed = random.laplace(size=(3000, 3)) @ random.normal(size=(3, 5))
    ours = FastICA(3, whiten=whiten, random_state=0)
    sources = ours.fit_transform(mixed)
    wanted = decomposition.FastICA(3, whiten=whiten, random_state=0, tol=1e-10).fit_transform(mixed)
    assert_same_but_for_signs(sources, wanted[:, np.abs(sources.T @ wanted).argmax(axis=1)], 1e-3)
    assert_allclose(sources.std(axis=0), wanted.std(axis=0), 1e-6)
    assert_allclose(sources @ ours.mixing_.T + ours.mean_, mixed, atol=1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
def test_kernel_pca_matches(kernel):
    settings = {"n_components": 2, "kernel": kernel, "gamma": 0.01 if kernel == "sigmoid" else None}
    ours, theirs = KernelPCA(**settings).fit(IRIS), decomposition.KernelPCA(**settings).fit(IRIS)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, 1e-6)
    assert_same_but_for_signs(ours.transform(IRIS + 0.1), theirs.transform(IRIS + 0.1), 1e-5)


def test_lda_factors_and_parts_match():
    wanted = LinearDiscriminantAnalysis().fit_transform(WINE, GRAPES)
    assert_same_but_for_signs(LDA().fit_transform(WINE, GRAPES), wanted, 1e-7)
    scaled = StandardScaler().fit_transform(WINE)
    ours, theirs = FactorAnalysis(2), decomposition.FactorAnalysis(2, tol=1e-9, svd_method="lapack")
    assert_same_but_for_signs(ours.fit_transform(scaled), theirs.fit_transform(scaled), 1e-3)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, atol=1e-3)
    parts = NMF(2)
    error = np.linalg.norm(parts.inverse_transform(parts.fit_transform(IRIS)) - IRIS)
    assert error == pytest.approx(parts.reconstruction_err_)
    assert error <= 1.01 * decomposition.NMF(2, max_iter=2000).fit(IRIS).reconstruction_err_


@pytest.mark.parametrize("name", ["Isomap", "LocallyLinearEmbedding"])
def test_sheets_unroll_alike(name):
    roll = datasets.make_swiss_roll(600, random_state=0)[0]
    ours, theirs = (getattr(each, name)(n_neighbors=12) for each in (eigenlens, manifold))
    assert_same_but_for_signs(ours.fit_transform(roll), theirs.fit_transform(roll), 1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {"init": "pca", "learning_rate": "auto", "n_jobs": -1, "perplexity": 20.0},
        {"init": "random", "learning_rate": 200, "early_exaggeration": 4, "max_iter": 1000},
        {"n_components": 1},
    ],
)
def test_tsne_keeps_neighbours_as_well(settings):
    digits = datasets.load_digits().data[:300]
    ours, theirs = (own(random_state=0, **settings) for own in (TSNE, manifold.TSNE))
    kept = [manifold.trustworthiness(digits, each.fit_transform(digits)) for each in (ours, theirs)]
    assert kept[0] > kept[1] - 0.01
    assert ours.kl_divergence_ < 1.15 * theirs.kl_divergence_


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (PCA("mle"), "whole number from 1 to 4"),
        (PCA(5), "from 1 to 4"),
        (PCA(svd_solver="quick"), "cannot honour svd_solver"),
        (FastICA(fun="cube"), "cannot honour fun='cube'"),
        (FastICA(w_init=np.eye(4)), "cannot honour w_init"),
        (FastICA(5), "can give 4"),
        (TSNE(metric="cosine"), "cannot honour metric"),
        (TSNE(4), "from 1 to 3"),
        (NMF(alpha_W=0.1), "cannot honour alpha_W"),
        (eigenlens.SparsePCA(alpha=1), "cannot honour alpha"),
        (eigenlens.UMAP(n_neighbors=1), "from 3 to 200"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(IRIS)
