"""The maps. All but `SOM` lay out only the rows that they were fitted to."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from engine.core.arrays import Floats, Numbers
from engine.core.options import Options
from engine.core.progress import SILENT
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.estimators.base import Estimator, Placing, Seed, estimator, first, only, positive, whole
from engine.methods.manifold import tsne
from engine.methods.manifold.graph_methods import fit_umap
from engine.methods.method import Components, Sizes

MAX_LANDMARKS = 5000


class _Layout(Estimator):
    def _keep(self, found: Components, data: Centred) -> None:
        assert found.scores is not None
        self.embedding_ = self._typed(found.scores)

    def _own_scores(self, values: Numbers, found: Components) -> Floats:
        return self.embedding_


@estimator
class TSNE(_Layout):
    """Barnes-Hut t-SNE in up to three dimensions. It always takes `max_iter` steps."""

    _method = "tsne"

    n_components: int = first(2)
    perplexity: float = 30.0
    early_exaggeration: float = tsne.EXAGGERATION
    learning_rate: float | str = "auto"
    max_iter: int = 625
    n_iter_without_progress: int = 300
    min_grad_norm: float = 1e-7
    metric: str = only("euclidean", "l2")
    metric_params: None = only(None)
    init: Any = "pca"
    verbose: int = 0
    random_state: Seed = None
    method: str = only("barnes_hut")
    angle: float = only(0.5)
    n_jobs: int | None = None

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        k, rate = whole("n_components", self.n_components, 1, 3), self.learning_rate
        descent = tsne.Descent(
            k,
            positive("perplexity", self.perplexity),
            whole("max_iter", self.max_iter, 250),
            positive("early_exaggeration", self.early_exaggeration),
            None if rate == "auto" else 4 * positive("learning_rate", rate),
            self._start((data.shape[0], k), recipe.seed),
        )
        if descent.perplexity * tsne.NEIGHBORS_PER_PERPLEXITY > data.shape[0] - 1:
            warnings.warn("The perplexity was lowered to a third of the rows.", stacklevel=4)
        found = tsne.embed(data, recipe, descent, SILENT)
        (self.kl_divergence_,) = found.metrics.values()
        self.n_iter_ = descent.n_steps
        return found

    def _start(self, shape: tuple[int, int], seed: int) -> Floats | None:
        if isinstance(self.init, str):
            if self.init == "pca":
                return None
            if self.init == "random":
                return np.random.default_rng(seed).normal(0, tsne.START_DEVIATION, shape)
        elif np.shape(self.init) == shape:
            return np.asarray(check_array(self.init))
        raise ValueError(f"init must be 'pca', 'random' or an array of shape {shape}.")


@estimator
class UMAP(_Layout):
    """UMAP in up to three dimensions, with umap-learn's parameter names."""

    _method = "umap"

    n_neighbors: int = first(15)
    n_components: int = 2
    metric: str = only("euclidean", "l2")
    min_dist: float = 0.1
    spread: float = only(1.0)
    n_epochs: None = only(None)
    learning_rate: float = only(1.0)
    init: str = only("spectral")
    low_memory: bool = True
    random_state: Seed = None
    n_jobs: int | None = -1
    verbose: bool = False

    def _solve(self, data: Centred, recipe: Recipe, y: Any) -> Components:
        k = whole("n_components", self.n_components, 1, 3)
        if y is not None:  # no error, as a Pipeline passes it to every step
            warnings.warn("This UMAP is not supervised: y was not used.", stacklevel=4)
        return fit_umap(data, recipe, SILENT, sizes=Sizes(k, k, k))

    def _options(self) -> Options:
        return {"neighbours": self.n_neighbors, "min_distance": self.min_dist}


@estimator
class Isomap(_Layout):
    """Isomap. It is exact for up to `n_landmarks` rows; fewer landmarks are much faster."""

    _method = "isomap"

    n_neighbors: int = 5
    n_components: int = 2
    n_landmarks: int = MAX_LANDMARKS
    radius: None = only(None)
    eigen_solver: str = only("auto", "arpack", "dense")
    path_method: str = only("auto", "FW", "D")
    neighbors_algorithm: str = only("auto", "brute", "kd_tree", "ball_tree")
    metric: str = only("minkowski", "euclidean", "l2")
    p: float = only(2)
    n_jobs: int | None = None

    def _options(self) -> Options:
        return {"neighbours": self.n_neighbors, "landmarks": self.n_landmarks}


@estimator
class LocallyLinearEmbedding(_Layout):
    """Standard LLE, with components of unit length."""

    _method = "lle"

    n_neighbors: int = 5
    n_components: int = 2
    n_landmarks: int | None = None
    reg: float = only(1e-3)
    eigen_solver: str = only("auto", "arpack", "dense")
    tol: float = 1e-6
    max_iter: int = 100
    method: str = only("standard")
    neighbors_algorithm: str = only("auto", "brute", "kd_tree", "ball_tree")
    random_state: Seed = None
    n_jobs: int | None = None

    def _options(self) -> Options:
        return {"neighbours": self.n_neighbors, "landmarks": self.n_landmarks}

    def _keep(self, found: Components, data: Centred) -> None:
        assert found.scores is not None
        super()._keep(
            replace(found, scores=found.scores / np.linalg.norm(found.scores, axis=0)), data
        )


@estimator
class SOM(Placing):
    """A self-organising map of `grid_side` squared units. Scores are places on it, from 1."""

    _method = "som"

    grid_side: int | None = first(None)
    random_state: Seed = None

    def _options(self) -> Options:
        return {"grid_side": self.grid_side}
