"""One import changed, on simulated data: `python -m tests.benchmarks.estimators [NAME ...]`."""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn import decomposition, manifold

import eigenlens
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from tests.benchmarks.timing import best_of, machine
from tests.engine.tables import table

CASES = (
    ("PCA", (200_000, 100), np.float64, {"n_components": 10}),
    ("PCA", (200_000, 100), np.float32, {"n_components": 10}),
    ("PCA", (50_000, 784), np.float64, {"n_components": 50, "svd_solver": "randomized"}),
    ("PCA", (5_000, 784), np.float64, {"n_components": 0.95}),
    ("PCA", (500, 20_000), np.float64, {"n_components": 10}),
    ("PCA", (4_000, 4_000), np.float64, {"n_components": 10}),
    ("PCA", (150, 4), np.float64, {"n_components": 2}),
    ("FastICA", (100_000, 20), np.float64, {"n_components": 20, "random_state": 0}),
    ("FactorAnalysis", (20_000, 100), np.float64, {"n_components": 5}),
    ("KernelPCA", (3_000, 30), np.float64, {"n_components": 3, "kernel": "rbf"}),
    ("Isomap", (2_000, 10), np.float64, {"n_neighbors": 12}),
    ("TSNE", (3_000, 30), np.float64, {"init": "pca", "n_jobs": -1, "max_iter": 1000}),
)


def simulated(shape, dtype):
    random, rank = np.random.default_rng(0), min(*shape, 50)
    sources = random.laplace(size=(shape[0], rank)) / np.arange(1, rank + 1) ** 0.5
    values = sources @ random.normal(size=(rank, shape[1])) + 0.1 * random.normal(size=shape)
    return values.astype(dtype)


def fitted(own, settings, values):
    return own(**settings).fit_transform(values)


def main(names):
    warnings.simplefilter("ignore")
    print(machine())
    print("| `fit_transform` | Input | Eigenlens, s | scikit-learn, s | Speed-up | Engine, s |")
    print("|---|---|---|---|---|---|")
    for name, shape, dtype, settings in CASES:
        if names and name not in names:
            continue
        values, theirs = simulated(shape, dtype), getattr(decomposition, name, None)
        pair = getattr(eigenlens, name), theirs or getattr(manifold, name)
        calls = [partial(fitted, own, settings, values) for own in pair]
        if name == "PCA" and isinstance(k := settings["n_components"], int):
            dataset = table(values)
            calls.append(partial(reduce, dataset, Recipe(dataset.roles, Scale.NONE, k=k)))
        ours, peer, *engine = (each for each, _ in best_of(2 if name == "TSNE" else 3, *calls))
        given = ", ".join(f"{key}={value!r}" for key, value in settings.items())
        cells = f"`{name}({given})`", f"{shape[0]:,} × {shape[1]:,} {values.dtype}"
        figures = f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}"
        print("", *cells, *figures, f"{engine[0]:.3g}" if engine else "", "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
