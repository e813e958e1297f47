"""Four methods beside scikit-learn: `python -m tests.benchmarks.linear_methods [METHOD ...]`.

Both sides standardise, fit and compute scores. Where scikit-learn has several solvers, the quickest
on each input is the one compared.
"""

import gzip
import sys
from functools import cache, partial

import numpy as np
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA, FactorAnalysis, KernelPCA, SparsePCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from tests.benchmarks.pca import FASHION, fashion, simulated
from tests.benchmarks.timing import best_of, machine
from tests.engine.methods.test_lda import ACCURACY, labelled
from tests.engine.methods.test_sparse_pca import adjusted_shares

standardise = StandardScaler().fit_transform


@cache
def data(name):
    """Values with no constant column, and their groups."""
    if name in ("wine", "digits"):
        values, codes = (load_wine if name == "wine" else load_digits)(return_X_y=True)
    elif name == "wide":
        values, codes = simulated(100, 5000), np.arange(100) % 4
        values[:, :400] += np.eye(4)[codes].repeat(100, axis=1) * values[:, :400].std(axis=0)
    else:
        files = sorted(FASHION.glob("*-labels-*.gz"), reverse=True)
        labels = [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=8) for f in files]
        n_rows = int(name.removeprefix("fashion "))
        values, codes = fashion()[:n_rows], np.concatenate(labels)[:n_rows].astype(np.intp)
    return np.ascontiguousarray(values[:, values.std(axis=0) > 0]), codes


def ours(name, method, **settings):
    dataset = labelled(*data(name))
    return partial(reduce, dataset, Recipe(dataset.roles, method=method, **settings))


def race(name, own, peers):
    """Print the times; return our result and the quickest peer, fitted, with its scores."""
    values, codes = data(name)

    def run(peer):
        return peer, peer.fit_transform(standardise(values), codes)

    small = values.size < 200_000
    ((seconds, result),) = best_of(5 if small else 2, own)
    timed = best_of(3 if small else 1, *(partial(run, peer) for peer in peers))
    peer_seconds, (peer, scores) = min(timed, key=lambda each: each[0])
    times = f"{seconds:.4f} s against {peer_seconds:.4f} s, {peer_seconds / seconds:.1f}x"
    print(f"  {name} {values.shape}: {times}", flush=True)
    return result, peer, scores


def factor_analysis(name, k):
    values = data(name)[0]
    peers = [FactorAnalysis(k, rotation="varimax")]
    if values.size < 1_000_000:
        peers.append(FactorAnalysis(k, rotation="varimax", svd_method="lapack"))
    result, peer, _ = race(name, ours(name, "fa", k=k), peers)
    standard = standardise(values)

    def likelihood(loadings, noise):
        weighted = loadings / noise[:, None]
        inner, along = np.eye(k) + loadings.T @ weighted, standard @ weighted
        explained = np.sum(along.T * np.linalg.solve(inner, along.T)) / len(values)
        logs = np.linalg.slogdet(inner)[1] + np.log(2 * np.pi * noise).sum()
        return -(logs + np.sum(1 / noise) - explained) / 2

    own = likelihood(result.loadings, result.components.per_column["uniqueness"])
    theirs = likelihood(peer.components_.T, peer.noise_variance_)
    print(f"    K {k}; log-likelihood per row {own:.4f} against {theirs:.4f}")


def sparse_pca(name, k, alpha):
    """Ours is given the share of zeros that scikit-learn's penalty led to."""
    values = data(name)[0]
    peer = SparsePCA(k, alpha=alpha, method="cd", random_state=0)
    ((peer_seconds, _),) = best_of(1, lambda: peer.fit_transform(standardise(values)))
    n_columns, zeros = values.shape[1], np.mean(peer.components_ == 0)
    options = {"sparsity": np.ceil(zeros * n_columns) / n_columns}
    ((seconds, result),) = best_of(3, ours(name, "sparse-pca", k=k, options=options))
    standard = standardise(values)
    largest_first = np.argsort(-(standard @ peer.components_.T).var(axis=0))
    theirs = adjusted_shares(standard, peer.components_[largest_first].T).sum()
    print(
        f"  {name} {values.shape}: {seconds:.4f} s against {peer_seconds:.4f} s, "
        f"{peer_seconds / seconds:.1f}x\n    K {k}; zeros {np.mean(result.axes == 0):.3f} against "
        f"{zeros:.3f}; adjusted variance {result.explained_variance_ratio.sum():.4f} "
        f"against {theirs:.4f}",
        flush=True,
    )


def discriminants(name):
    solvers = ["svd"] if name == "wide" else ["svd", "eigen"]
    peers = [LinearDiscriminantAnalysis(each) for each in solvers]
    result, _, scores = race(name, ours(name, "lda"), peers)
    accuracy = result.components.metrics[ACCURACY]
    print(f"    agreement {agreement(result.scores, scores):.6f}; accuracy {accuracy:.3f}")


def kernel_pca(name):
    values = data(name)[0]
    own = ours(name, "kernel-pca")
    gamma = own().components.metrics["gamma"] / standardise(values).var(axis=0, ddof=1).sum()
    if len(values) > 20_000:  # the whole kernel would not fit in memory
        peers = [make_pipeline(Nystroem(gamma=gamma, n_components=1000, random_state=0), PCA(3))]
    else:
        solvers = ["arpack", "randomized"] + ["dense"] * (len(values) < 1000)
        peers = [KernelPCA(3, kernel="rbf", gamma=gamma, eigen_solver=each) for each in solvers]
    result, _, scores = race(name, own, peers)
    print(f"    agreement {agreement(result.scores, scores):.6f}")


def agreement(ours, theirs):
    """The lowest correlation between a component and the peer's."""
    k = ours.shape[1]
    return np.abs(np.diag(np.corrcoef(ours.T, theirs[:, :k].T), k)).min()


CASES = {
    "fa": (factor_analysis, [("wine", 3), ("digits", 10), ("wide", 5), ("fashion 10000", 10)]),
    "sparse-pca": (
        sparse_pca,
        [("wine", 3, 1), ("wine", 3, 3), ("digits", 5, 8), ("fashion 2000", 5, 12)],
    ),
    "lda": (discriminants, [("wine",), ("digits",), ("wide",), ("fashion 70000",)]),
    "kernel-pca": (
        kernel_pca,
        [("wine",), ("digits",), ("fashion 5000",), ("fashion 12000",), ("fashion 70000",)],
    ),
}

if __name__ == "__main__":
    print(machine())
    for method in sys.argv[1:] or CASES:
        print(method)
        measure, cases = CASES[method]
        for case in cases:
            measure(*case)
