"""`reduce` beside scikit-learn: `python -m tests.benchmarks.pca [CASE ...]`.

Both sides standardise float64 data, fit and compute scores. The error is the largest relative
difference from the eigenvalues that LAPACK gives for an explicitly standardised copy.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from tests.benchmarks.timing import best_of, longest_silence_s, machine, peak_bytes
from tests.engine.tables import table

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def simulated(n_rows, n_columns, n_signals=100):
    """Signals whose deviations fall as 1 / rank, in noise, with column offsets and units."""
    random = np.random.default_rng(0)
    values = random.standard_normal((n_rows, n_columns))
    mixing = random.standard_normal((n_signals, n_columns)) * 3 / np.c_[1 : n_signals + 1]
    values += random.standard_normal((n_rows, n_signals)) @ mixing
    values += random.uniform(-10, 10, n_columns)
    values *= random.uniform(0.1, 100, n_columns)
    return values


def fashion():
    files = sorted(FASHION.glob("*-images-*.gz"), reverse=True)
    pixels = [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=16) for f in files]
    return np.concatenate(pixels).reshape(-1, 784).astype(np.float64)


# name: (data, K, scikit-learn's solver, repeats)
CASES = {
    "tall": (lambda: simulated(1_000_000, 100), 10, "auto", 3),
    "fashion": (fashion, 50, "auto", 3),
    "fashion-real": (lambda: fashion() / 255, 50, "auto", 3),  # no longer whole numbers
    "wide": (lambda: simulated(400, 10_304), None, "auto", 5),
    "large": (lambda: simulated(10_000, 5_000), 50, "arpack", 2),
    "square": (lambda: simulated(3_000, 3_000), 20, "arpack", 2),
    "very-wide": (lambda: simulated(200, 100_000), None, "auto", 2),
    "noise": (lambda: simulated(6_000, 3_000, n_signals=0), 50, "arpack", 1),
}


def exact_variances(values):
    scaled = StandardScaler().fit_transform(values)
    products = scaled.T @ scaled if len(scaled) > scaled.shape[1] else scaled @ scaled.T
    return np.linalg.eigvalsh(products)[::-1] / len(scaled)


def compare(name):
    make, k, solver, repeats = CASES[name]
    values = make()
    dataset = table(values)
    recipe = Recipe(dataset.roles, k=k or min(values.shape))
    peer = make_pipeline(StandardScaler(), PCA(k, svd_solver=solver, random_state=0))
    (our_s, result), (peer_s, _) = best_of(
        repeats, lambda: reduce(dataset, recipe), lambda: peer.fit_transform(values)
    )
    kept = result.k_for(recipe)
    exact = exact_variances(values)[:kept]
    # StandardScaler divides by n where we divide by n - 1.
    peer_variances = peer[-1].explained_variance_[:kept] * (1 - 1 / len(values))
    errors = [
        np.abs(found / exact - 1).max() for found in (result.variances[:kept], peer_variances)
    ]
    memory = peak_bytes(lambda: reduce(dataset, recipe)) / values.nbytes
    silence_s = longest_silence_s(lambda progress: reduce(dataset, recipe, progress))
    print(
        f"{name:<13}{values.shape[0]:>9,} x {values.shape[1]:<7,} K={kept:<4}"
        f"{our_s:7.3f} s against {peer_s:6.3f} s: {peer_s / our_s:4.1f}x  "
        f"error {errors[0]:.0e} against {errors[1]:.0e}  extra memory {memory:.0%}  "
        f"longest silence {1000 * silence_s:.0f} ms",
        flush=True,
    )


if __name__ == "__main__":
    print(machine())
    for case in sys.argv[1:] or CASES:
        if case.startswith("fashion") and not FASHION.is_dir():
            print(f"{case} skipped: {FASHION} is absent")
        else:
            compare(case)
