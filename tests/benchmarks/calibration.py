"""How often each claim of the app is right, on simulated data whose truth is known.

Run as `python -m tests.benchmarks.calibration [name ...]`, which prints the table of
docs/calibration.md. Each function of `PARTS` gives some of its rows.
"""

import sys
from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from engine.analysis.choosing_k import suggest_by
from engine.stability import quick_verdict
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

SERIES = {
    **{f"lag-1 correlation {lag_one}": lag_one for lag_one in (0, 0.3, 0.6, 0.9, 0.99)},
    "moving averages of 20": "smoothed",
    "random walks": "walk",
}
SERIES_SHAPES = ((100, 4), (100, 50), (600, 6), (1000, 20), (5000, 4), (2000, 50))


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


# Outliers and clusters


if __name__ == "__main__":
    print("| Claim | Simulated data | Tables | Target | Measured |\n" + "|---" * 5 + "|")
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
