"""t-SNE against openTSNE and scikit-learn: `python -m tests.benchmarks.tsne [CASE ...]`."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

from engine.core.progress import Progress
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from tests.benchmarks.pca import fashion
from tests.benchmarks.timing import best_of, longest_silence_s, machine
from tests.engine.methods.maps import divergence, recall, reference_affinities
from tests.engine.tables import table


def digits():
    from sklearn.datasets import load_digits

    return load_digits().data


def ours(values, k=2, progress=None):
    dataset = table(values)
    recipe = Recipe(dataset.roles, Scale.NONE, method="tsne", k=k)
    return reduce(dataset, recipe, progress or Progress())


def open_tsne(values, k):
    from openTSNE import TSNE

    return np.array(TSNE(k, n_jobs=os.cpu_count(), random_state=0).fit(values))


def scikit_learn(values, k):
    from sklearn.manifold import TSNE

    return TSNE(k, n_jobs=os.cpu_count(), random_state=0).fit_transform(values)


def race(values, peers, repeats=1, k=2):
    ours(values[:200])
    timed = best_of(3, lambda: ours(values, k).scores)
    timed += best_of(repeats, *(partial(peer, values, k) for peer in peers))
    wanted, neighbors = reference_affinities(values)
    for name, (seconds, layout) in zip(["ours", *(p.__name__ for p in peers)], timed, strict=True):
        print(
            f"  {name}: {seconds:.2f} s ({seconds / timed[0][0]:.1f}x), "
            f"KL {divergence(wanted, layout):.4f}, recall {recall(neighbors, layout):.4f}"
        )


def twice(values):
    """The first and second run of a process, and how the second reports."""
    for run in ("first", "warm"):
        drafts, results, started = [], [], time.perf_counter()

        def watched(progress, drafts=drafts, results=results):
            def listen(fraction, _, preview):
                progress(fraction)
                drafts.extend([time.perf_counter()] * (preview is not None))

            results.append(ours(values, progress=Progress(listen)))

        silence = longest_silence_s(watched)
        print(
            f"  {run}: {time.perf_counter() - started:.2f} s, silent for at most {silence:.2f} s, "
            f"{1 / np.diff(drafts).mean():.0f} drafts a second, "
            f"{dict(results[0].components.metrics)} {results[0].notes}"
        )


def with_nothing_compiled(case):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "tests.benchmarks.tsne", case]
        subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)


CASES = {
    "digits": lambda: race(digits(), [open_tsne, scikit_learn]),
    "20000": lambda: race(fashion()[:20_000], [open_tsne]),
    "20000-3d": lambda: race(fashion()[:20_000], [], k=3),
    "digits-cold": lambda: with_nothing_compiled("digits-twice"),
    "70000-cold": lambda: with_nothing_compiled("70000-twice"),
}
INNER = {"digits-twice": lambda: twice(digits()), "70000-twice": lambda: twice(fashion())}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        if case in CASES:
            print(f"{case} ({machine()})", flush=True)
        (CASES | INNER)[case]()
