"""UMAP, Isomap and LLE against their peers: `python -m tests.benchmarks.manifolds [CASE ...]`."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np

from engine.core.progress import SILENT, Progress
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from tests.benchmarks.pca import fashion
from tests.benchmarks.timing import best_of, machine
from tests.benchmarks.tsne import digits
from tests.engine.tables import table

N_JUDGED = 5000


def roll(n_rows):
    from sklearn.datasets import make_swiss_roll

    return make_swiss_roll(n_rows, noise=0.05, random_state=5)[0]


def ours(method, values, progress=SILENT):
    dataset = table(values)
    return reduce(dataset, Recipe(dataset.roles, Scale.NONE, method=method, k=2), progress)


def peer(method, values):
    """With its own defaults, but our neighbours and every core. A seed would slow umap-learn."""
    from sklearn.manifold import Isomap, LocallyLinearEmbedding

    if method == "umap":
        from umap import UMAP

        return UMAP().fit_transform(values)
    kind = Isomap if method == "isomap" else LocallyLinearEmbedding
    return kind(n_neighbors=12, n_jobs=-1).fit_transform(values)


def nearest_ten(values):
    """Of evenly spaced rows."""
    from sklearn.neighbors import NearestNeighbors

    judged = values[:: -(-len(values) // N_JUDGED)]
    return NearestNeighbors(n_neighbors=11).fit(values).kneighbors(judged)[1][:, 1:]


def recall(true, layout):
    return (true[:, :, None] == nearest_ten(layout)[:, None]).any(axis=2).mean()


def race(method, load, repeats=1, warm_rows=500):
    values = load()
    ours(method, values[:500])
    peer(method, values[:warm_rows])
    timed = best_of(max(repeats, 2), lambda: ours(method, values).scores)
    timed += best_of(repeats, partial(peer, method, values))
    true = nearest_ten(values)
    for name, (seconds, layout) in zip(("ours", "peer"), timed, strict=True):
        ratio = seconds / timed[0][0]
        print(f"  {name}: {seconds:.3f} s ({ratio:.1f}x), recall {recall(true, layout):.4f}")


def watch(method, load, runs=("first", "warm")):
    """Runs in a new process, and how they report."""
    values = load()
    for run in runs:
        reports = [(time.perf_counter(), False)]

        def listen(_fraction, _message, preview, reports=reports):
            reports.append((time.perf_counter(), preview is not None))

        result = ours(method, values, Progress(listen))
        moments, drafted = map(np.array, zip(*reports, strict=True))
        rate = 1 / np.diff(moments[drafted]).mean() if drafted.sum() > 1 else 0
        print(
            f"  {run}: {np.ptp(moments):.2f} s, silent for at most {np.diff(moments).max():.2f} s, "
            f"{rate:.0f} drafts a second"
        )
    print(f"  recall {recall(nearest_ten(values), result.scores):.4f} {result.notes}")


def with_nothing_compiled(case):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "tests.benchmarks.manifolds", case]
        subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)


CASES = {
    "umap-digits": partial(race, "umap", digits, 2),
    # umap-learn compiles its approximate search only from 4,096 rows.
    "umap-fashion": partial(race, "umap", lambda: fashion()[:20_000], warm_rows=4200),
    "umap-digits-cold": partial(with_nothing_compiled, "digits-twice"),
    "umap-70000-cold": partial(with_nothing_compiled, "70000-twice"),
    "isomap-digits": partial(race, "isomap", digits, 3),
    "isomap-roll": partial(race, "isomap", partial(roll, 5000)),
    "isomap-fashion": partial(race, "isomap", lambda: fashion()[:5000]),
    "isomap-70000": partial(watch, "isomap", fashion, ["first"]),
    "lle-digits": partial(race, "lle", digits, 3),
    "lle-roll": partial(race, "lle", partial(roll, 20_000), 2),
    "lle-fashion": partial(race, "lle", lambda: fashion()[:5000]),
    "lle-70000": partial(watch, "lle", fashion, ["first"]),
}
INNER = {
    "digits-twice": partial(watch, "umap", digits),
    "70000-twice": partial(watch, "umap", fashion),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    for case in sys.argv[1:] or CASES:
        if case in CASES:
            print(f"{case} ({machine()})", flush=True)
        (CASES | INNER)[case]()
