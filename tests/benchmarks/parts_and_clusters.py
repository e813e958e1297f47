"""k-means, the mixture, NMF and the map against their peers.

`python -m tests.benchmarks.parts_and_clusters [METHOD ...] [small|large]`. Our times are of the
whole of `reduce`, principal components included; the peers are given prepared arrays.
"""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.mixture import GaussianMixture

from engine.core.progress import SILENT
from engine.data.recipe import Recipe, Scale
from engine.methods.cluster import kmeans, mixture_em
from engine.methods.manifold import som
from engine.methods.pipeline import reduce
from tests.benchmarks.pca import fashion
from tests.benchmarks.timing import best_of, longest_silence_s, machine
from tests.engine.tables import table

MNIST = Path(__file__).resolve().parents[3] / "shared" / "data" / "images" / "mnist_5k.csv.gz"
N_GROUPS = 10
SLOW_PEER_ROWS = 20_000
MIN_MINISOM_STEPS = 10_000


@cache
def values_for(size):
    if size == "large":
        return fashion()
    values = np.loadtxt(MNIST, delimiter=",")[:, :-1]
    return np.ascontiguousarray(values[:, values.std(axis=0) > 0])


def ours(values, method, progress=SILENT, **settings):
    dataset = table(values)
    return reduce(dataset, Recipe(dataset.roles, Scale.NONE, method=method, **settings), progress)


def race(values, method, peer, **settings):
    """Our figures, and the peer's model."""
    repeats = 2 if len(values) < 10_000 and method in ("kmeans", "nmf") else 1
    ours(values[:200], method)  # loads the libraries
    silences = []

    def watched():
        results = []
        silences.append(
            longest_silence_s(lambda told: results.append(ours(values, method, told, **settings)))
        )
        return results[0]

    (own_s, result), (peer_s, model) = best_of(repeats, watched, peer)
    print(
        f"{method}, {values.shape}: {own_s:.2f} s against {peer_s:.2f} s, {peer_s / own_s:.2f}x; "
        f"longest silence {max(silences):.2f} s"
    )
    return list(result.components.metrics.values()), model


def by_kmeans(values):
    peer = KMeans(N_GROUPS, n_init=kmeans.starts_for(values.size, kmeans.MAX_STARTS))
    peer.set_params(random_state=0)
    figures, _ = race(values, "kmeans", lambda: peer.fit(values), options={"clusters": N_GROUPS})
    between = 100 * (1 - peer.inertia_ / len(values) / values.var(axis=0).sum())
    print(f"  variance between clusters {figures[0]:.2f} % against {between:.2f} %")


def by_mixture(values):
    values = values[:SLOW_PEER_ROWS]
    n_starts = kmeans.starts_for(len(values) * 30**2 * N_GROUPS, mixture_em.MAX_STARTS)
    peer = GaussianMixture(
        N_GROUPS, tol=mixture_em.TOLERANCE, max_iter=500, n_init=n_starts, random_state=0
    )
    figures, _ = race(
        values,
        "gmm",
        lambda: peer.fit(PCA(30, svd_solver="covariance_eigh").fit_transform(values)),
        options={"clusters": N_GROUPS},
    )
    print(f"  log-likelihood per row {figures[1]:.3f} against {peer.lower_bound_:.3f}")


def by_nmf(values):
    figures, peer = race(values, "nmf", lambda: NMF(10, random_state=0).fit(values), k=10)
    rebuilt = 100 * (1 - peer.reconstruction_err_**2 / np.vdot(values, values))
    print(f"  sum of squares rebuilt {figures[0]:.3f} % against {rebuilt:.3f} %")


def train_minisom(values):
    """MiniSom's radius falls to a third of `sigma`, so 3 ends about where ours does."""
    side = som.usual_side(len(values))
    peer = MiniSom(side, side, values.shape[1], sigma=3, random_seed=0)
    peer.pca_weights_init(values)
    peer.train(values, max(MIN_MINISOM_STEPS, len(values)), random_order=True)
    return peer


def by_som(values):
    values = values[-SLOW_PEER_ROWS:] / 255
    values -= values.mean(axis=0)
    figures, peer = race(values, "som", lambda: train_minisom(values))
    print(
        f"  quantisation error {figures[0]:.3f} against {peer.quantization_error(values):.3f}; "
        f"topographic {figures[1]:.1f} % against {100 * peer.topographic_error(values):.1f} %"
    )


CASES = {"kmeans": by_kmeans, "gmm": by_mixture, "nmf": by_nmf, "som": by_som}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    for size in [each for each in ("small", "large") if each in sys.argv] or ("small", "large"):
        for name in [each for each in CASES if each in sys.argv] or CASES:
            CASES[name](values_for(size))
