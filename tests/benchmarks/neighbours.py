"""The neighbour search against scikit-learn: `python -m tests.benchmarks.neighbours [CASE ...]`."""

import sys
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from engine.core.progress import SILENT
from engine.methods.neighbors.nearest import nearest
from tests.benchmarks.pca import fashion
from tests.benchmarks.timing import best_of, longest_silence_s, machine

N_NEIGHBORS = 90
N_JUDGED = 2000


def simulated(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


CASES = {
    "fashion-20000": lambda: fashion()[:20_000],
    "fashion-70000": fashion,
    "noise-20000x100": partial(simulated, 20_000, 100),
    "noise-200000x3": partial(simulated, 200_000, 3),
}


def measure(values):
    points = (values - values.mean(axis=0)).astype(np.float32)
    judged = np.random.default_rng(1).choice(len(points), N_JUDGED, replace=False)
    peer = NearestNeighbors(n_neighbors=N_NEIGHBORS + 1, n_jobs=-1).fit(points)
    truth = peer.kneighbors(points[judged], return_distance=False)[:, 1:]
    for name, notes in [("exact", None), ("with notes", [])]:
        search = partial(nearest, points, N_NEIGHBORS, notes=notes)
        ((seconds, (rows, _)),) = best_of(1, partial(search, SILENT))
        recall = (rows[judged, :, None] == truth[:, None]).sum() / truth.size
        print(f"  {name}: {seconds:.2f} s, recall {recall:.4f}")
    print(f"  silent for at most {longest_silence_s(search):.2f} s")
    if len(points) * points.size < 1e12:
        print(f"  scikit-learn: {best_of(1, peer.kneighbors)[0][0]:.2f} s")


if __name__ == "__main__":
    nearest(np.eye(2, dtype=np.float32), 1, SILENT)
    for case in sys.argv[1:] or CASES:
        print(f"{case} ({machine()})", flush=True)
        measure(CASES[case]())
