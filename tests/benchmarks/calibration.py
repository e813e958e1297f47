"""How often each claim of the app is right, on simulated data whose truth is known.

Run as `python -m tests.benchmarks.calibration [name ...]`, which prints the figures that
docs/calibration.md sums up. Each function of `PARTS` gives some of the rows.
"""

import sys
from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from engine.analysis.choosing_k import suggest_by
from engine.analysis.stability import Perturbation, Prober, quick_verdict
from tests.engine.tables import fit, series


class Row(NamedTuple):
    claim: str
    data: str
    tables: int
    target: str
    measured: str


PARTS: dict[str, Callable[[], Iterable[Row]]] = {}


def part(function):
    """Lists a function in `PARTS`, under its own name."""
    PARTS[function.__name__] = function
    return function


def share(outcomes):
    """'12 %' for the mean of some truth values or shares."""
    return f"{100 * np.mean(outcomes):.0f} %"


# Stability and K

SPIKES = np.array([64.0, 16, 16, 4])  # above a floor of equal eigenvalues
SPIKED_TABLES = (
    (30, 8, "unscaled"),
    (500, 50, "unscaled"),
    (200, 16, "standardised"),
    (60, 256, "standardised"),
    (200, 512, "standardised, quick"),
)
SERIES = {
    **{f"lag-1 correlation {lag_one}": lag_one for lag_one in (0, 0.3, 0.6, 0.9, 0.99)},
    "moving averages of 20": "smoothed",
    "random walks": "walk",
}
SERIES_SHAPES = ((100, 4), (100, 50), (600, 6), (1000, 20), (5000, 4), (2000, 50))


def spiked_table(n_rows, n_columns, how, heavy, seed):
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
        found = Prober(result, 6, seed).probe(Perturbation("resampling"))
    edges = {group[0] for group in found.groups}
    low, high = found.eigenvalue_intervals[:, :4]
    covered = (low <= spikes) & (spikes <= high)
    truth = loadings[:, 0] * np.sign(loadings[:, 0] @ result.axes[:, 0])
    low, high = found.loading_intervals(0)
    return [
        np.mean([edge in edges for edge in (1, 3)]),
        2 not in edges,
        covered.mean(),
        np.mean((low <= truth) & (truth <= high)),
    ]


@part
def independent_rows():
    for heavy in (False, True):
        shares = [
            np.mean([spiked_table(*table, heavy, seed) for seed in range(40)], axis=0)
            for table in SPIKED_TABLES
        ]
        found, tied, eigenvalues, loadings = (
            f"{share(each)} (worst shape {share(each.min())})" for each in np.transpose(shares)
        )
        data, n = f"independent rows, {'heavy' if heavy else 'Gaussian'} tails", 40 * len(shares)
        yield Row("Found: a real gap between axes", data, n, "most", found)
        yield Row("A tied pair stays together", data, n, "at least 90 %", tied)
        yield Row("Eigenvalue intervals cover", data, n, "95 %", eigenvalues)
        yield Row("PC1's loading intervals cover", data, n, "95 %", loadings)


@part
def unrelated_series():
    for name, kind in SERIES.items():
        claims = []
        for shape, seed in product(SERIES_SHAPES, range(20)):
            result = fit(series(kind, *shape, seed))
            ks = [bool(suggest_by(rule, result).k) for rule in ("parallel", "cross_validation")]
            claims.append([len(quick_verdict(result).groups) > 1, *ks])
        claim = "False finding: stable axis, parallel K, cross-validated K"
        measured = ", ".join(map(share, np.transpose(claims)))
        yield Row(claim, f"unrelated series, {name}", len(claims), "at most 10 %", measured)


@part
def planted_series():
    spectrum = np.array([16.0, 6, 1, 1, 1, 1, 1, 1])
    loadings = hadamard(8) * np.sqrt(spectrum / spectrum.sum())
    for lag_one, n_rows in ((0.6, 300), (0.9, 1000), (0.99, 5000)):
        found, kept, covered = [], [], []
        for seed in range(60):
            result = fit(series(lag_one, n_rows, 8, seed) @ loadings.T)
            stability = quick_verdict(result)
            edges = {group[0] for group in stability.groups}
            ks = [suggest_by(rule, result).k for rule in ("parallel", "cross_validation")]
            found.append([2 in edges, ks[0] == 2, ks[1] == 2])
            kept.append(max(edges) > 2)
            low, high = stability.eigenvalue_intervals[:, :2]
            truth = 8 * spectrum[:2] / spectrum.sum()
            covered.append((low <= truth) & (truth <= high))
        data = f"two planted axes, {n_rows:,} x 8, lag-1 correlation {lag_one}"
        claim = "Found: stable plane, parallel K = 2, cross-validated K = 2"
        yield Row(claim, data, len(found), "most", ", ".join(map(share, np.transpose(found))))
        yield Row("False finding: a further axis", data, len(kept), "at most 10 %", share(kept))
        yield Row("Eigenvalue intervals cover", data, len(covered), "95 %", share(covered))


# Gaps


@part
def gaps(n_tables=50):
    def simulated(seed, shape, strengths, missing):
        random = np.random.default_rng(seed)
        loadings = random.normal(size=(shape[1], len(strengths))) * strengths
        values = random.normal(size=(shape[0], len(strengths))) @ loadings.T
        values += random.normal(size=shape)
        values[random.random(shape) < missing] = np.nan
        covariance = loadings @ loadings.T + np.eye(shape[1])
        deviations = np.sqrt(covariance.diagonal())
        truth = np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))[::-1]
        return fit(values), truth[:3]

    def probed(result):
        return Prober(result, 3).probe(Perturbation("resampling"), 100)

    for missing in (0.3, 0.5):
        gappy = f"{100 * missing:.0f} % gaps"
        for name, shape, strengths in (
            ("3 factors", (200, 12), (1.4, 0.85, 0.55)),
            ("2 weak factors", (200, 12), (0.5, 0.35)),
            ("3 factors", (40, 120), (1.4, 0.85, 0.55)),
        ):
            covered = []
            for seed in range(n_tables):
                result, truth = simulated(seed, shape, strengths, missing)
                low, high = probed(result).eigenvalue_intervals
                covered.append((low <= truth) & (truth <= high))
            yield Row(
                "The 95 % intervals of PC1, PC2 and PC3 cover the truth",
                f"{name}, {shape[0]} × {shape[1]}, {gappy}",
                n_tables,
                "at least 85 %",
                ", ".join(map(share, np.transpose(covered))),
            )
        noises = [simulated(seed, (200, 12), (), missing)[0] for seed in range(n_tables)]
        for claim, found in (
            ("PC1 can be read alone", [probed(each).groups[0] == (0,) for each in noises]),
            (
                "Parallel analysis finds a component",
                [bool(suggest_by("parallel", each).k) for each in noises],
            ),
        ):
            yield Row(
                claim,
                f"Unrelated columns, 200 × 12, {gappy}",
                n_tables,
                "at most 10 %",
                share(found),
            )


# Outliers and clusters


@part
def outliers():
    from engine.analysis.new_rows import project
    from engine.analysis.outliers import find_outliers
    from tests.engine.analysis.outlier_tables import KINDS, ordinary, plant
    from tests.engine.tables import fit, table

    random, shapes = np.random.default_rng(0), [(40, 8), (40, 300), (140, 150), (1000, 20)]
    for kind in KINDS:
        rates = np.empty((len(shapes), 30, 2))
        for shape, index in np.ndindex(rates.shape[:2]):
            n_rows, n_columns = shapes[shape]
            values, _ = ordinary(kind, n_rows + 100, n_columns, random)
            result = fit(values[:n_rows])
            both = find_outliers(result), project(result, table(values[n_rows:]), 2)
            rates[shape, index] = [each.beyond.mean() for each in both]
        fitted, new = (", ".join(f"{100 * x:.1f}" for x in each) for each in rates.mean(axis=1).T)
        target = "1 to 2 %" if kind == "normal" else "at most 5 %"
        measured = f"{fitted} % (new rows: {new} %)"
        yield Row("An ordinary row is an outlier", kind.capitalize(), 120, target, measured)
    for name, n_planted in {
        "One row": 1,
        "Three rows together": 3,
        "A tenth of the rows": 0,
    }.items():
        for along in (True, False):
            caught = np.empty((len(shapes), 20))
            for shape, index in np.ndindex(caught.shape):
                n = n_planted or shapes[shape][0] // 10
                values = plant(
                    *ordinary("normal", *shapes[shape], random), n, along, n_planted, random
                )
                caught[shape, index] = find_outliers(fit(values)).beyond[:n].mean()
            data = f"{name}, {'along' if along else 'off'} the axes"
            yield Row(
                "A planted outlier is caught", data, 80, "most", ", ".join(map(share, caught))
            )


@part
def clusters():
    from engine.methods.cluster.clusters import NO_CLUSTERS
    from tests.engine.methods.cluster_tables import blob, planted
    from tests.engine.tables import fit

    random, shapes = np.random.default_rng(0), [(30, 3), (200, 2), (300, 10), (60, 100)] * 15
    makers = {
        "One round Gaussian": lambda shape: blob(*shape, False, random),
        "One elongated Gaussian": lambda shape: blob(*shape, True, random),
        "Three clusters, 6 deviations apart": lambda shape: planted(*shape, 3, random),
    }
    for name, make in makers.items():
        said = [
            NO_CLUSTERS in fit(make(shape), method=method).notes
            for shape in shapes
            for method in ("kmeans", "gmm")
        ]
        target = "at least 95 %" if name.startswith("One") else "at most 5 %"
        yield Row("There is no sign of clusters", name, len(said), target, share(said))


if __name__ == "__main__":
    print("| Claim | Simulated data | Tables | Target | Measured |\n" + "|---" * 5 + "|")
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
