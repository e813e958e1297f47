"""What the estimators share: checks of parameters and data, the fit, and the projection."""

import warnings
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import SILENT
from engine.data.centred import Centred
from engine.data.matrix import Matrix
from engine.data.moments import EPSILON, Moments, measure
from engine.data.recipe import Recipe
from engine.methods.method import Components
from engine.methods.registry import METHODS

Class = TypeVar("Class", bound=type)
Seed = int | np.random.RandomState | None


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(own: Class) -> Class:
    """The annotated attributes become parameters; only `n_components` can come by position.

    Pickles name the class as `eigenlens` does, so they outlast a move and suit any install.
    """
    made: Any = dataclass(eq=False, repr=False, kw_only=True)(own)
    made.__module__ = "eigenlens"
    return own


def first(default: Any) -> Any:
    """The parameter that may be given by position."""
    return field(default=default, kw_only=False)


def only(*values: object) -> Any:
    """A parameter of which just these values can be honoured. The first is the default."""
    return field(default=values[0], metadata={"only": values})


def whole(name: str, value: Any, least: int = 1, most: float = np.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        limits = f"from {least} to {most}" if most < np.inf else f"of at least {least}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def positive(name: str, value: Any) -> float:
    if not isinstance(value, int | float | np.number) or not 0 < value < np.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def matrix_of(values: Numbers) -> Matrix:
    return Matrix(values, np.arange(values.shape[0]), np.arange(values.shape[1]))


def float_type(values: Any) -> type[np.floating[Any]]:
    """Sums are in float64, but float32 data get float32 results, as in scikit-learn."""
    return np.float32 if values.dtype == np.float32 else np.float64


def project(values: Numbers, moments: Moments, weights: Floats) -> Floats:
    """(n_rows, k) centred `values` times `weights` (n_columns, k)."""
    with np.errstate(invalid="ignore"):
        scores = Centred(matrix_of(values), moments, np.ones(len(weights))).project(weights, SILENT)
        if not np.isfinite(scores.sum()):  # any gap shows here, which spares a pass over the data
            assert_all_finite(values, input_name="X")
    return scores.astype(float_type(values), copy=False)


@estimator
class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits the engine's method `_method`. `notes_` tell what the fit left out or approximated.

    The engine sees only the columns that vary; `_widened` puts the constant ones back in place.
    """

    _method: ClassVar[str]
    _fits_constants: ClassVar[bool] = False
    _least_columns: ClassVar[int] = 1

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit `X` (n_samples, n_features), which is neither changed nor kept."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit `X`, and give its scores (n_samples, n_components)."""
        values, found = self._fit(X, y)
        return self._own_scores(values, found)

    def _options(self) -> Options:
        """The engine's options, from the parameters."""
        return {}

    def _wanted(self) -> int | None:
        """How many components there must be. With None, as many as the method can give."""
        wanted = getattr(self, "n_components", None)
        return None if wanted is None else whole("n_components", wanted)

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        return METHODS[self._method].fit(data, recipe, SILENT, None)

    def _keep(self, found: Components, data: Centred) -> None:
        """Set the fitted attributes."""

    def _own_scores(self, values: Numbers, found: Components) -> Floats:
        assert found.scores is not None
        return found.scores.astype(float_type(values))

    def _fit(self, X: Any, y: Any) -> tuple[Numbers, Components]:
        self._begin()
        values = self._checked(X, fitting=True)
        matrix = matrix_of(values)
        moments = measure(matrix, METHODS[self._method].wants_correlation(matrix), SILENT)
        if not np.isfinite(moments.deviation).all():
            assert_all_finite(values, estimator_name=type(self).__name__, input_name="X")
        recipe = self._recipe(matrix.shape)
        try:
            data = self._varying(Centred(matrix, moments, np.ones(matrix.shape[1])))
            found = self._solve(data, recipe, y)
        except InputError as error:
            raise ValueError(str(error)) from None
        self._finish(found, data)
        return values, found

    def _begin(self) -> None:
        """Check the parameters. A fit that fails must not leave half of the last one in use."""
        self.__dict__.pop("notes_", None)
        for each in fields(self):
            value, allowed = getattr(self, each.name), each.metadata.get("only")
            if allowed and (isinstance(value, np.ndarray) or value not in allowed):
                raise ValueError(
                    f"Eigenlens's {type(self).__name__} cannot honour {each.name}={value!r}. "
                    f"It takes only {' or '.join(map(repr, allowed))}."
                )

    def _checked(self, X: Any, fitting: bool = False) -> Numbers:
        """An array of numbers, with no copy of one that is so already, and no look at its cells."""
        if not fitting:
            check_is_fitted(self)
        kept = X.dtype if isinstance(X, np.ndarray) and X.dtype.kind in "iu" else np.float64
        values: Numbers = validate_data(
            self,
            X,
            reset=fitting,
            dtype=[np.float64, np.float32, kept],
            ensure_all_finite=False,
            ensure_min_samples=2 if fitting else 1,
            ensure_min_features=self._least_columns if fitting else 1,
        )
        return values

    def _recipe(self, shape: tuple[int, int]) -> Recipe:
        """With no `random_state` the seed is 0, so that every fit can be repeated."""
        state = getattr(self, "random_state", None)
        if isinstance(state, np.random.RandomState):
            state = check_random_state(state).randint(2**31)
        seed = whole("random_state", 0 if state is None else state, 0)
        given = self._options().items()
        options = {
            key: each.item() if isinstance(each, np.generic) else each for key, each in given
        }
        return Recipe(roles=(), options=options, seed=seed, k=self._wanted() or max(shape))

    def _varying(self, data: Centred) -> Centred:
        """Note the moments of all columns, and leave out those that are constant."""
        moments = data.moments
        if not np.isfinite(moments.deviation).all():
            raise ValueError("The variance of X is too large to compute. Change its units.")
        varies = moments.deviation > EPSILON * np.abs(moments.mean)
        if not varies.any():
            raise ValueError("Every column of X is constant, so there is nothing to fit.")
        self._moments = replace(moments, correlation=None)
        self._varies = varies | self._fits_constants
        self._type = float_type(data.matrix.source)
        if self._fits_constants and moments.correlation is not None:
            np.nan_to_num(moments.correlation, copy=False)
        kept = self._varies
        matrix, names = (
            data.matrix.keeping_columns(kept),
            tuple(f"x{each}" for each in np.flatnonzero(kept)),
        )
        return replace(
            data, matrix=matrix, moments=moments.keeping(kept), scale=data.scale[kept], names=names
        )

    def _finish(self, found: Components, data: Centred) -> None:
        self._n_features_out = self._count(found)
        self._keep(found, data)
        self.notes_ = tuple(map(str, found.notes))
        if not found.converged:
            warnings.warn(" ".join(found.notes), ConvergenceWarning, stacklevel=4)

    def _count(self, found: Components) -> int:
        n_found, wanted = len(found.variances), self._wanted()
        if wanted not in (None, n_found):
            raise ValueError(
                f"n_components={wanted} is not possible: {type(self).__name__} can give "
                f"{n_found} for these data."
            )
        return n_found

    def _widened(self, rows: Floats) -> Floats:
        """`rows` (n_varying, ...) with zeros for the constant columns."""
        if self._varies.all():
            return rows
        wide = np.zeros((len(self._varies), *rows.shape[1:]))
        wide[self._varies] = rows
        return wide

    def _typed(self, values: Floats) -> Floats:
        return values.astype(self._type, copy=False)

    def _scores(self, X: Any) -> Floats:
        """Checked scores, for `inverse_transform`."""
        check_is_fitted(self)
        scores: Floats = check_array(X, dtype=[np.float64, np.float32])
        if scores.shape[1] != self._n_features_out:
            raise ValueError(f"X has {scores.shape[1]} columns, not {self._n_features_out}.")
        return scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "notes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Linear(Estimator):
    """Scores follow `components_` (k, n_features), so a user may turn the sign of one."""

    @property
    def _weights(self) -> Floats:
        """(n_features, k) what the centred data are multiplied by."""
        return np.asarray(self.components_.T)

    def transform(self, X: Any) -> Any:
        """(n_samples, n_components) scores."""
        return project(self._checked(X), self._moments, self._weights)

    def _own_scores(self, values: Numbers, found: Components) -> Floats:
        return project(values, self._moments, self._weights)

    def _keep_components(self, columns: Floats) -> None:
        """`columns` is (n_features, k)."""
        self.components_ = self._typed(columns.T)
        self.mean_ = self._typed(self._moments.mean)
        self.n_components_ = columns.shape[1]


class Invertible(Linear):
    """Scores times `_mixing` (k, n_features) rebuild the centred data."""

    @property
    def _mixing(self) -> Floats:
        return self.components_

    def inverse_transform(self, X: Any) -> Any:
        """(n_samples, n_features) the data as rebuilt from the scores `X`."""
        scores = self._scores(X)
        rebuilt = scores @ self._mixing.astype(scores.dtype, copy=False)
        rebuilt += self.mean_
        return rebuilt


class Placing(Estimator):
    """Scores of new rows come from the method's own `Placer`."""

    def transform(self, X: Any) -> Any:
        """(n_samples, n_components) scores."""
        values = self._checked(X)
        assert_all_finite(values, input_name="X")
        centred = np.subtract(values[:, self._varies], self._origin, dtype=np.float64)
        return self._placer.place(centred).astype(float_type(values), copy=False)

    def _keep(self, found: Components, data: Centred) -> None:
        assert found.placer is not None
        self._placer, self._origin = found.placer, data.moments.mean
