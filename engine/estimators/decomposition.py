"""The decompositions other than PCA. Parameters that only tune a solver change nothing."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_non_negative

from engine.core.arrays import Floats
from engine.core.memory import require_memory
from engine.core.options import Options
from engine.core.progress import SILENT
from engine.core.threads import single_threaded_blas
from engine.data.centred import Centred, Groups
from engine.data.recipe import Recipe
from engine.estimators.base import (
    Invertible,
    Linear,
    Placing,
    Seed,
    estimator,
    first,
    only,
    positive,
    whole,
)
from engine.ica.fit import MAX_SOURCES, unmix
from engine.linalg.signs import signs_of
from engine.methods.decomposition.kernel_pca import exact_axes, signed
from engine.methods.decomposition.kernels import Kernel
from engine.methods.decomposition.pca import fit_pca
from engine.methods.method import Components, Sizes, standalone


@estimator
class ICA(Invertible):
    """Independent components, largest first, by Picard.

    `algorithm` is "parallel" or "fastica" for FastICA's solution, or else "infomax".
    """

    _method = "ica"

    n_components: int | None = first(None)
    algorithm: str = only("parallel", "fastica", "infomax")
    whiten: str = only("unit-variance", "arbitrary-variance")
    fun: str = only("logcosh")
    fun_args: dict[str, float] | None = only(None, {}, {"alpha": 1.0})
    max_iter: int = 1000
    tol: float = 1e-4
    w_init: None = only(None)
    whiten_solver: str = only("svd", "eigh")
    random_state: Seed = None

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        limit, n_rows = whole("max_iter", self.max_iter), data.shape[0]
        recipe = replace(recipe, k=min(recipe.k or MAX_SOURCES, MAX_SOURCES + 1))
        basis = fit_pca(data, recipe, SILENT).axes[:, : recipe.k]
        algorithm = "infomax" if self.algorithm == "infomax" else "fastica"
        found = unmix(data.project(basis, SILENT), None, algorithm, limit, recipe.seed)
        # The engine's variance is over n - 1, and scikit-learn's over n.
        gain = np.sqrt((n_rows if self.whiten == "unit-variance" else 1) / (n_rows - 1))
        mixing = basis @ found.mixing
        signs = signs_of(mixing)
        self.n_iter_ = max(found.iterations, 1)
        self.whitening_ = self._typed(
            self._widened(basis @ found.whitening.T).T / np.sqrt(n_rows - 1)
        )
        return Components(
            mixing * signs / gain,
            np.sum(mixing**2, axis=0),
            data.total_variance,
            True,
            notes=found.notes,
            weights=basis @ found.unmixing.T * signs * gain,
            converged=found.converged,
        )

    def _keep(self, found: Components, data: Centred) -> None:
        self._keep_components(self._widened(found.projection))
        self.mixing_ = self._typed(self._widened(found.axes))

    @property
    def _mixing(self) -> Floats:
        return self.mixing_.T


@estimator
class FastICA(ICA):
    """`ICA`, under scikit-learn's name."""


@estimator
class Varimax(Invertible):
    """The first principal components, rotated by varimax. `components_` are their unit axes."""

    _method = "varimax"

    n_components: int | None = first(None)

    def _keep(self, found: Components, data: Centred) -> None:
        self._keep_components(self._widened(found.axes))
        self.explained_variance_ = self._typed(found.variances)
        self.explained_variance_ratio_ = self._typed(found.variances / data.total_variance)

    @property
    def _weights(self) -> Floats:
        return np.linalg.pinv(self.components_.astype(np.float64), rcond=0)  # the axes are oblique


@estimator
class SparsePCA(Linear):
    """Unit axes in which the share `sparsity` of the entries is zero, by truncated power steps.

    It is not scikit-learn's penalised model, so it has no `alpha`.
    """

    _method = "sparse-pca"

    n_components: int | None = first(None)
    sparsity: float = 0.7
    alpha: None = only(None)
    n_jobs: int | None = None
    random_state: Seed = None

    def _options(self) -> Options:
        return {"sparsity": self.sparsity}

    def _keep(self, found: Components, data: Centred) -> None:
        self._keep_components(self._widened(found.projection))
        self.explained_variance_ratio_ = found.explained_variance_ratio


@estimator
class FactorAnalysis(Linear):
    """Maximum-likelihood factors. `components_` are loadings in the data's units."""

    _method = "fa"
    _least_columns = 3

    n_components: int | None = first(None)
    rotation: str | None = only(None, "varimax")
    tol: float = 1e-2
    max_iter: int = 1000
    copy: bool = True
    svd_method: str = only("randomized", "lapack")
    iterated_power: int = 3
    random_state: Seed = 0

    def _options(self) -> Options:
        return {"rotation": self.rotation or "none"}

    def _keep(self, found: Components, data: Centred) -> None:
        shrink = 1 - 1 / data.shape[0]  # scikit-learn's variances are over n
        (uniquenesses,) = found.per_column.values()
        self.n_iter_ = max(found.iterations or 0, 1)
        self._keep_components(self._widened(found.axes * np.sqrt(found.variances * shrink)))
        self.noise_variance_ = self._typed(self._widened(uniquenesses * data.spread**2 * shrink))

    @property
    def _weights(self) -> Floats:
        """Scores by regression: each factor's mean, given the row."""
        loadings = self.components_.astype(np.float64)
        weighted = loadings / np.where(self._varies, self.noise_variance_, 1)
        return np.linalg.solve(np.eye(len(loadings)) + weighted @ loadings.T, weighted).T


@estimator
class LDA(Linear):
    """Fisher's discriminants of the classes `y`, as a transformer.

    `shrinkage` is None for none, "auto", or a number up to 1.
    """

    _method = "lda"

    n_components: int | None = first(None)
    shrinkage: float | str | None = None

    def _options(self) -> Options:
        return {"shrinkage": None if self.shrinkage == "auto" else self.shrinkage or 0.0}

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        if y is None:
            raise ValueError("LDA requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        check_consistent_length(data.matrix.rows, labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        groups = Groups("y", tuple(map(str, self.classes_)), codes)
        return super()._solve(replace(data, groups=groups), recipe, y)

    def _keep(self, found: Components, data: Centred) -> None:
        # The engine's variance within classes is over n - n_classes, and scikit-learn's over n.
        gain = (1 - len(self.classes_) / data.shape[0]) ** -0.5
        self._keep_components(self._widened(found.projection) * gain)
        self.scalings_, self.xbar_ = self.components_.T, self.mean_
        self.explained_variance_ratio_ = found.explained_variance_ratio

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@estimator
class NMF(Placing):
    """Non-negative parts of unit length, largest first, from an NNDSVD start."""

    _method = "nmf"
    _fits_constants = True

    n_components: int | str | None = first("auto")
    init: str | None = only(None, "nndsvd", "nndsvda")
    solver: str = only("cd")
    beta_loss: str | float = only("frobenius", 2)
    tol: float = 1e-4
    max_iter: int = 2000
    random_state: Seed = None
    alpha_W: float = only(0.0)
    alpha_H: float | str = only("same", 0.0)
    l1_ratio: float = 0.0
    verbose: int = 0
    shuffle: bool = only(False)

    def inverse_transform(self, X: Any) -> Any:
        """(n_samples, n_features) the data as rebuilt from the amounts `X`."""
        return self._scores(X) @ self.components_

    def _wanted(self) -> int | None:
        return None if self.n_components == "auto" else super()._wanted()

    def _options(self) -> Options:
        return {"max_iterations": self.max_iter}

    def _checked(self, X: Any, fitting: bool = False) -> Any:
        values = super()._checked(X, fitting)
        check_non_negative(values, "NMF (input X)")
        return values

    def _keep(self, found: Components, data: Centred) -> None:
        super()._keep(found, data)
        assert found.scores is not None
        self.components_, self.n_components_ = self._typed(found.axes.T), len(found.variances)
        self.n_iter_ = found.iterations
        residuals = found.scores @ found.axes.T
        residuals -= data.matrix.source
        self.reconstruction_err_ = float(np.linalg.norm(residuals))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


@estimator
class KernelPCA(Placing):
    """Exact kernel PCA. To place new rows it must keep the fitted ones, so its pickle has them."""

    _method = "kernel-pca"
    _fits_constants = True

    n_components: int | None = first(None)
    kernel: str = only("linear", "rbf", "poly", "sigmoid")
    gamma: float | None = None
    degree: int = 3
    coef0: float = only(1)
    fit_inverse_transform: bool = only(False)
    eigen_solver: str = only("auto", "dense", "arpack", "randomized")
    tol: float = 0
    remove_zero_eig: bool = False
    random_state: Seed = None
    copy_X: bool = True
    n_jobs: int | None = None

    def _varying(self, data: Centred) -> Centred:
        """Kernels of dot products depend on the origin, which scikit-learn leaves where it is."""
        data = super()._varying(data)
        if self.kernel in ("linear", "rbf"):
            return data
        zeros: Floats = np.zeros(data.shape[1])
        return replace(data, moments=replace(data.moments, mean=zeros, mean_residue=zeros))

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        n_rows, n_columns = data.shape
        self.gamma_ = 1 / n_columns if self.gamma is None else positive("gamma", self.gamma)
        name = "polynomial" if self.kernel in ("linear", "poly") else self.kernel
        kernel = Kernel(name, self.gamma_**0.5, whole("degree", self.degree))
        if self.kernel == "linear":
            kernel = Kernel(name, 1.0, 1)  # centring takes out the constant term
        require_memory(4 * n_rows**2, "Kernel PCA", "Use fewer rows.")
        k = min(recipe.k or n_rows, n_rows)
        with single_threaded_blas():
            axes = exact_axes(data, kernel, k, SILENT)
        axes = signed(axes, signs_of(axes.scores))
        self.eigenvalues_ = np.sum(axes.scores**2, axis=0)
        self.eigenvectors_ = axes.scores / np.sqrt(self.eigenvalues_)
        details: Any = {"scores": axes.scores, "placer": axes.placer, "converged": axes.converged}
        return standalone(data, Sizes(1, k, k), **details)
