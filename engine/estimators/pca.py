"""`PCA`, in memory or on Dask."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.estimators.base import (
    Invertible,
    Seed,
    estimator,
    first,
    float_type,
    only,
    project,
    whole,
)
from engine.estimators.chunked import Chunked, by_rows, is_dask
from engine.linalg.signs import signs_of
from engine.linalg.spectrum import full_spectrum
from engine.methods.decomposition.pca import components_of, fit_pca
from engine.methods.method import Components


@estimator
class PCA(Invertible):
    """Exact principal components of the centred data, which may be a Dask array.

    `n_components` is a count, a share of the variance below 1, or None for all. The route is chosen
    by the shape and is always exact, so the parameters that tune a solver change nothing.
    """

    _method = "pca"

    n_components: int | float | None = first(None)
    whiten: bool = only(False, True)
    copy: bool = True
    svd_solver: str = only("auto", "full", "covariance_eigh", "arpack", "randomized")
    tol: float = 0.0
    iterated_power: int | str = "auto"
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"
    random_state: Seed = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit `X` (n_samples, n_features), which is neither changed nor kept."""
        if not is_dask(X):
            return super().fit(X)
        self._begin()
        try:
            data = Chunked.of(X)
            validate_data(self, X, skip_check_array=True)
            self._recipe(data.shape)
            varying = self._varying(data)
            found = components_of(varying, full_spectrum(varying, SILENT), SILENT)
        except InputError as error:
            raise ValueError(str(error)) from None
        self._finish(found, varying)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit `X`, and give its scores (n_samples, n_components)."""
        return self.fit(X).transform(X) if is_dask(X) else super().fit_transform(X)

    def transform(self, X: Any) -> Any:
        """(n_samples, n_components) scores; lazy for a Dask array."""
        if not is_dask(X):
            return project(self._checked(X), self._moments, self._weights)
        check_is_fitted(self)
        rows = by_rows(X)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return rows.map_blocks(
            partial(project, moments=self._moments, weights=self._weights),
            chunks=(rows.chunks[0], (self.n_components_,)),
            meta=np.empty((0, 0), float_type(rows)),
        )

    def inverse_transform(self, X: Any) -> Any:
        """(n_samples, n_features) the data as rebuilt from the scores `X`; lazy for Dask."""
        if not is_dask(X):
            return super().inverse_transform(X)
        check_is_fitted(self)
        return X @ self._mixing + self.mean_

    def get_covariance(self) -> Floats:
        """(n_features, n_features) by the model of Tipping and Bishop (1999)."""
        check_is_fitted(self)
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        covariance: Floats = (self.components_.T * excess) @ self.components_
        covariance[np.diag_indices_from(covariance)] += self.noise_variance_
        return covariance

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`."""
        return np.linalg.inv(self.get_covariance())

    def score_samples(self, X: Any) -> Floats:
        """(n_samples,) each row's log-likelihood under that model."""
        centred = self._checked(X) - self._moments.mean
        assert_all_finite(centred, input_name="X")
        variances, n_left = self.explained_variance_, centred.shape[1] - self.n_components_
        if variances[-1] == 0 or (n_left and self.noise_variance_ == 0):
            return np.full(len(centred), -np.inf)  # a flat model has no density
        scores = centred @ self.components_.T
        total: Floats = np.sum(scores**2 / variances + np.log(2 * np.pi * variances), axis=1)
        if n_left:
            centred -= scores @ self.components_
            total += np.einsum("ij,ij->i", centred, centred) / self.noise_variance_
            total += n_left * np.log(2 * np.pi * self.noise_variance_)
        return -total / 2

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    @property
    def _share(self) -> float | None:
        wanted = self.n_components
        return float(wanted) if isinstance(wanted, float | np.floating) and 0 < wanted < 1 else None

    @property
    def _gains(self) -> Floats:
        """(k,) what the scores are multiplied by. With no variance there is nothing to whiten."""
        variances = self.explained_variance_
        if not self.whiten:
            return np.ones_like(variances)
        return 1 / np.sqrt(np.where(variances > 0, variances, np.inf))

    @property
    def _weights(self) -> Floats:
        return self.components_.T * self._gains

    @property
    def _mixing(self) -> Floats:
        if not self.whiten:
            return self.components_
        return self.components_ * np.sqrt(self.explained_variance_)[:, None]

    def _wanted(self) -> int | None:
        if self.n_components is None or self._share:
            return None
        most = min(self.n_samples_, self.n_features_in_)
        return whole("n_components, unless it is a share below 1,", self.n_components, 1, most)

    def _recipe(self, shape: tuple[int, int]) -> Recipe:
        self.n_samples_ = shape[0]
        recipe = super()._recipe(shape)
        return replace(recipe, k=None, variance_target=self._share) if self._share else recipe

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        return fit_pca(data, recipe, SILENT, spare_axes=self.n_components is None)

    def _count(self, found: Components) -> int:
        if self._share:
            return found.count_for(self._share) or len(found.variances)
        return self._wanted() or min(self.n_samples_, len(self._varies))

    def _keep(self, found: Components, data: Centred) -> None:
        k, n_rows = self._n_features_out, self.n_samples_
        axes = _completed(self._widened(found.axes[:, :k]), k)
        variances = np.pad(found.variances[:k], (0, max(k - len(found.variances), 0)))
        left = (
            found.variances[k:].sum() if found.complete else data.total_variance - variances.sum()
        )
        self._keep_components(axes)
        self.explained_variance_ = self._typed(variances)
        self.explained_variance_ratio_ = self._typed(variances / data.total_variance)
        self.singular_values_ = self._typed(np.sqrt(variances * (n_rows - 1)))
        self.noise_variance_ = float(max(left, 0) / max(min(n_rows, len(axes)) - k, 1))

    def _own_scores(self, values: Numbers, found: Components) -> Floats:
        if found.scores is None:
            return super()._own_scores(values, found)
        scores = found.scores[:, : self.n_components_]
        scores = np.pad(scores, ((0, 0), (0, self.n_components_ - scores.shape[1])))
        return self._typed(scores * self._gains)


def _completed(axes: Floats, k: int) -> Floats:
    """(n_columns, k) orthonormal. The engine gives no axis without variance, so any will do."""
    if axes.shape[1] == k:
        return (
            axes.copy(order="K") if axes.base is not None and axes.base.size > axes.size else axes
        )
    more = np.random.default_rng(0).standard_normal((len(axes), k - axes.shape[1]))
    for _ in range(2):  # the second round takes out what rounding left
        more = np.linalg.qr(more - axes @ (axes.T @ more)).Q
    return np.hstack([axes, more * signs_of(more)])
