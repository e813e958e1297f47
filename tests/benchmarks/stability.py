"""The stability engine's speed. Run as `python -m tests.benchmarks.stability [speed|large]`."""

import sys
import time

import numpy as np

from engine.analysis.stability import Perturbation, Prober, quick_verdict
from engine.core.progress import Progress
from tests.benchmarks.timing import best_of, machine
from tests.engine.tables import correlated, fit

RESAMPLING = Perturbation("resampling")
N_AXES = 10
REPLICATES = 200


def plain_loop(values, scale, replicates):
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    random = np.random.default_rng(0)
    for _ in range(replicates):
        sample = values[random.integers(len(values), size=len(values))]
        PCA(N_AXES).fit(StandardScaler().fit_transform(sample) if scale == "standard" else sample)


def bootstrap(values, scale):
    found = Prober(fit(values, scale=scale), N_AXES).probe(RESAMPLING, REPLICATES)
    return found.axis_angles_deg, found.groups, found.loading_intervals(0)


def first_preview_s(prober, size):
    class Seen(Exception):
        pass

    def listen(_fraction, _message, preview):
        if preview is not None:
            preview.verdict(3), preview.axis_angles_deg, preview.subspace_angles_deg(3)
            raise Seen

    start = time.perf_counter()
    try:
        prober.probe(Perturbation("noise", size), progress=Progress(listen))
    except Seen:
        return time.perf_counter() - start


def speed():
    print("| Data | Scale | Eigenlens | scikit-learn loop | Ratio |\n|---|---|---|---|---|")
    for shape, repeats, looped in (((5000, 100), 3, 100), ((400, 10_304), 1, 15)):
        values = correlated(*shape, rank=20)
        for scale in ("standard", "none"):
            plain_loop(values, scale, 1)
            (ours, _), (theirs, _) = best_of(
                repeats,
                lambda values=values, scale=scale: bootstrap(values, scale),
                lambda values=values, scale=scale, n=looped: plain_loop(values, scale, n),
            )
            theirs *= REPLICATES / looped
            print(
                f"| {shape[0]:,} x {shape[1]:,} | {scale} | {ours:.2f} s | {theirs:.2f} s "
                f"| {theirs / ours:.1f}x |"
            )
    prober = Prober(fit(correlated(5000, 100, rank=20)), N_AXES)
    waits = [first_preview_s(prober, size) for size in np.geomspace(1e-8, 1, 100)]
    print(
        f"First preview: median {1e3 * np.median(waits):.0f} ms, {1 / np.mean(waits):.0f} a second"
    )


def large():
    print("| Data | Quick verdict | Resampling | Noise |\n|---|---|---|---|")
    for shape in ((5000, 100), (400, 10_304), (1_000_000, 100), (10_000, 5000)):
        random = np.random.default_rng(0)
        values = random.standard_normal(shape, np.float32)
        values += random.standard_normal((shape[0], 5), np.float32) @ values[:5]
        result = fit(values, k=3)
        timed = best_of(
            1,
            lambda result=result: quick_verdict(result).verdict(3),
            lambda result=result: Prober(result, N_AXES).probe(RESAMPLING),
            lambda result=result: Prober(result, N_AXES).probe(Perturbation("noise")),
        )
        cells = " | ".join(f"{seconds:.2f} s" for seconds, _ in timed)
        print(f"| {shape[0]:,} x {shape[1]:,} | {cells} |")


if __name__ == "__main__":
    print(machine())
    parts = {"speed": speed, "large": large}
    for name in sys.argv[1:] or parts:
        parts[name]()
