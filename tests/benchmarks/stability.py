"""The stability engine's speed, and how often it is right on simulated data of known spectra.

Run as `python -m tests.benchmarks.stability [speed|large|simulation]`.
"""

import sys
import time

import numpy as np
from scipy.linalg import hadamard

from engine.progress import Progress
from engine.stability import Perturbation, Prober, quick_verdict
from tests.benchmarks.timing import best_of, machine
from tests.engine.tables import correlated, fit

RESAMPLING = Perturbation("resampling")
N_AXES = 10
REPLICATES = 200
DATA_SETS = 200
SPIKES = np.array([64.0, 16, 16, 4])  # above a floor of equal eigenvalues
SCENARIOS = [
    (30, 8, "unscaled"),
    (100, 8, "unscaled"),
    (1000, 8, "unscaled"),
    (500, 50, "unscaled"),
    (60, 300, "unscaled"),
    (200, 16, "standardised"),
    (60, 256, "standardised"),
    (30_000, 16, "standardised, quick"),
    (200, 512, "standardised, quick"),
]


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


def trial(n_rows, n_columns, how, heavy, seed):
    """Whether the verdict was right about each edge, and the share of intervals that covered."""
    random = np.random.default_rng(seed)
    spikes = SPIKES * max(1, n_columns / n_rows) ** 2
    spectrum = np.append(spikes, np.ones(n_columns - len(spikes)))
    if how == "unscaled":
        axes = np.linalg.qr(random.normal(size=(n_columns, n_columns))).Q
    else:  # with these axes every column has variance 1, so the spectrum is the correlation's
        axes, spectrum = hadamard(n_columns) / np.sqrt(n_columns), spectrum / spectrum.mean()
    loadings, spikes = axes * np.sqrt(spectrum), spectrum[: len(spikes)]
    shape = (n_rows, n_columns)
    sources = random.standard_t(5, shape) * np.sqrt(3 / 5) if heavy else random.normal(size=shape)
    result = fit(sources @ loadings.T, scale="none" if how == "unscaled" else "standard")
    if how.endswith("quick"):
        found = quick_verdict(result)
    else:
        found = Prober(result, 6, seed).probe(RESAMPLING, REPLICATES)
    edges = {group[0] for group in found.groups}
    low, high = found.eigenvalue_intervals[:, :4]
    covered = (low <= spikes) & (spikes <= high)
    truth = loadings[:, 0] * np.sign(loadings[:, 0] @ result.axes[:, 0])
    low, high = found.loading_intervals(0)
    return [
        np.mean([edge in edges for edge in (1, 3)]),
        2 not in edges,
        5 not in edges,
        covered[[0, 3]].mean(),
        covered[[1, 2]].mean(),
        np.mean((low <= truth) & (truth <= high)),
    ]


def simulation():
    print(
        "| Data | Tails | Real gaps found | Tied pair kept | Floor kept | Distinct eigenvalues "
        "| Tied eigenvalues | PC1's loadings |\n" + "|---" * 8 + "|"
    )
    for n_rows, n_columns, how in SCENARIOS:
        for heavy in (False, True):
            trials = [trial(n_rows, n_columns, how, heavy, seed) for seed in range(DATA_SETS)]
            cells = " | ".join(f"{100 * share:.0f} %" for share in np.mean(trials, axis=0))
            tails = "heavy" if heavy else "Gaussian"
            print(f"| {n_rows:,} x {n_columns}, {how} | {tails} | {cells} |", flush=True)


if __name__ == "__main__":
    print(machine())
    parts = {"speed": speed, "large": large, "simulation": simulation}
    for name in sys.argv[1:] or parts:
        parts[name]()
